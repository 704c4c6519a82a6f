"""Every BLAS call, on row-major matrices whose rows are `stride` numbers apart.

Their sizes are 32-bit. The limits on columns and classes, the tiles and the pieces keep them so.
"""
cimport scipy.linalg.cython_blas as cython_blas  # the package would bring in LAPACK too

from .kernels cimport real


cdef inline double dot(int count, const real *x, const real *y) noexcept nogil:
    cdef int step = 1
    if real is float:
        return cython_blas.sdot(&count, <real *>x, &step, <real *>y, &step)
    else:
        return cython_blas.ddot(&count, <real *>x, &step, <real *>y, &step)


cdef inline void add_multiple(int count, real factor, const real *x, real *y) noexcept nogil:
    cdef int step = 1
    if real is float:
        cython_blas.saxpy(&count, &factor, <real *>x, &step, y, &step)
    else:
        cython_blas.daxpy(&count, &factor, <real *>x, &step, y, &step)


cdef inline int position_of_largest(int count, const double *x) noexcept nogil:
    cdef int step = 1
    return cython_blas.idamax(&count, <double *>x, &step) - 1


cdef inline void rotate(int count, double *x, double *y, double cosine, double sine) noexcept nogil:
    cdef int step = 1
    cython_blas.drot(&count, x, &step, y, &step, &cosine, &sine)


cdef inline void add_vector_product(
    int order, const double *a, const double *x, double *y
) noexcept nogil:
    """y += a x, for a square a."""
    cdef double one = 1
    cdef int step = 1
    cython_blas.dgemv(b"T", &order, &order, &one, <double *>a, &order, <double *>x, &step, &one, y,
                      &step)


cdef inline void add_matrix_product(
    bint transposed, int n_rows, int depth, int width, const real *a, const real *b, real *c
) noexcept nogil:
    """c (n_rows, width) += a b, or a' b if `transposed`, for b (depth, width)."""
    cdef real one = 1
    cdef char *plain = b"N"
    cdef char *layout = b"T" if transposed else b"N"
    cdef int a_step = n_rows if transposed else depth
    if real is float:
        cython_blas.sgemm(plain, layout, &width, &n_rows, &depth, &one, <real *>b, &width,
                          <real *>a, &a_step, &one, c, &width)
    else:
        cython_blas.dgemm(plain, layout, &width, &n_rows, &depth, &one, <real *>b, &width,
                          <real *>a, &a_step, &one, c, &width)


cdef inline void add_gram(int n_rows, int order, real *a, real *c) noexcept nogil:
    """The upper triangle of c (order, order) += a' a, for a (n_rows, order)."""
    cdef real one = 1
    if real is float:
        cython_blas.ssyrk(b"L", b"N", &order, &n_rows, &one, a, &order, &one, c, &order)
    else:
        cython_blas.dsyrk(b"L", b"N", &order, &n_rows, &one, a, &order, &one, c, &order)


cdef inline void subtract_gram(int n_rows, int order, real *a, real *c, int stride) noexcept nogil:
    """The upper triangle of c (order, order) -= a' a, for a (n_rows, order)."""
    cdef real one = 1, minus = -1
    if real is float:
        cython_blas.ssyrk(b"L", b"N", &order, &n_rows, &minus, a, &stride, &one, c, &stride)
    else:
        cython_blas.dsyrk(b"L", b"N", &order, &n_rows, &minus, a, &stride, &one, c, &stride)


cdef inline void subtract_product(
    int depth, int n_rows, int width, real *a, real *b, real *c, int stride
) noexcept nogil:
    """c (n_rows, width) -= a' b, for b (depth, width)."""
    cdef real one = 1, minus = -1
    if real is float:
        cython_blas.sgemm(b"N", b"T", &width, &n_rows, &depth, &minus, b, &stride, a, &stride,
                          &one, c, &stride)
    else:
        cython_blas.dgemm(b"N", b"T", &width, &n_rows, &depth, &minus, b, &stride, a, &stride,
                          &one, c, &stride)


cdef inline void solve_transposed(
    int order, int width, real *u, real *b, int stride
) noexcept nogil:
    """Overwrite b (order, width) with the solution z of u' z = b, for an upper triangle u."""
    cdef real one = 1
    if real is float:
        cython_blas.strsm(b"R", b"L", b"T", b"N", &width, &order, &one, u, &stride, b, &stride)
    else:
        cython_blas.dtrsm(b"R", b"L", b"T", b"N", &width, &order, &one, u, &stride, b, &stride)


cdef inline void solve_triangular(
    bint transposed, int order, const real *u, int stride, real *x
) noexcept nogil:
    """Overwrite x with the solution z of u z = x, or u' z = x, for an upper triangle u."""
    cdef int step = 1
    cdef char *layout = b"N" if transposed else b"T"
    if real is float:
        cython_blas.strsv(b"L", layout, b"N", &order, <real *>u, &stride, x, &step)
    else:
        cython_blas.dtrsv(b"L", layout, b"N", &order, <real *>u, &stride, x, &step)
