"""Every BLAS and LAPACK call, on row-major matrices.

Their sizes are 32-bit. The limits on columns and classes, and the tiles, keep them in range.
"""
from scipy.linalg cimport cython_blas, cython_lapack

from .kernels cimport real


cdef inline void add_multiple(int count, double factor, const double *x, double *y) noexcept nogil:
    cdef int step = 1
    cython_blas.daxpy(&count, &factor, <double *>x, &step, y, &step)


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


cdef inline bint cholesky(int order, real *a) noexcept nogil:
    """Overwrite the upper triangle of a with u, where a = u' u. Return whether that worked."""
    cdef int failure
    if real is float:
        cython_lapack.spotrf(b"L", &order, a, &order, &failure)
    else:
        cython_lapack.dpotrf(b"L", &order, a, &order, &failure)
    return not failure


cdef inline void cholesky_solve(int order, const real *u, real *x) noexcept nogil:
    """Overwrite x with the solution z of u' u z = x."""
    cdef int step = 1
    if real is float:
        cython_blas.strsv(b"L", b"N", b"N", &order, <real *>u, &order, x, &step)
        cython_blas.strsv(b"L", b"T", b"N", &order, <real *>u, &order, x, &step)
    else:
        cython_blas.dtrsv(b"L", b"N", b"N", &order, <real *>u, &order, x, &step)
        cython_blas.dtrsv(b"L", b"T", b"N", &order, <real *>u, &order, x, &step)
