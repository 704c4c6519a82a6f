cimport cython

from .buffer cimport Buffer, Indices
from .kernels cimport real, size
from .pool cimport Task, ThreadPool


# A matrix as the kernels see it. Rows are `width` numbers apart, and their padding is zero.
cdef struct View:
    void *data
    size n_rows, n_columns, width
    bint is_float32


@cython.final
cdef class Matrix(Buffer):
    cdef ThreadPool pool
    cdef View view

    cdef int resize(self, size n_rows, size n_columns, bint is_float32) except -1 nogil
    cdef int zeros(self, size n_rows, size n_columns, bint is_float32) except -1 nogil
    cdef int zeros_like(self, Matrix other) except -1 nogil
    cdef int convert(self, Matrix other, bint is_float32) except -1 nogil
    cdef int copy(self, Matrix other) except -1 nogil
    cdef int transpose(self, Matrix other, bint is_float32) except -1 nogil
    cdef int take_rows(self, Matrix other, Indices rows) except -1 nogil
    cdef void put_rows(self, Matrix other, Indices rows) noexcept nogil
    cdef int set_sum(self, Matrix a, double factor, Matrix b) except -1 nogil
    cdef int scale(self, double factor) except -1 nogil
    cdef int centre_rows(self) except -1 nogil
    cdef double dot(self, Matrix other) except? -1 nogil
    cdef void swap(self, Matrix other) noexcept nogil
    cdef size n_pieces(self) noexcept nogil
    cdef double by_rows(self, Task task, void *context) except? -1 nogil

    cdef inline bint is_like(self, Matrix other) noexcept nogil:
        return are_alike(self.view, other.view)

    cdef inline double *row(self, size j) noexcept nogil:
        """Of a float64 matrix."""
        return <double *>address(self.view, j)

    cdef inline double get(self, size j, size k) noexcept nogil:
        return (<float *>address(self.view, j))[k] if self.view.is_float32 else self.row(j)[k]

    cdef inline void set(self, size j, size k, double value) noexcept nogil:
        if self.view.is_float32:
            (<float *>address(self.view, j))[k] = <float>value
        else:
            self.row(j)[k] = value


cdef inline bint are_alike(View a, View b) noexcept nogil:
    """Of two matrices for the same classes."""
    return a.n_rows == b.n_rows and a.is_float32 == b.is_float32


cdef inline size row_bytes(View view) noexcept nogil:
    return view.width * (sizeof(float) if view.is_float32 else sizeof(double))


cdef inline char *address(View view, size j) noexcept nogil:
    return <char *>view.data + j * row_bytes(view)


cdef inline real sum_of(size count, const real *x) noexcept nogil:
    cdef real[4] sums = [0, 0, 0, 0]  # apart, so that they share a vector
    cdef size k, lane
    for k in range(count // 4):
        for lane in range(4):
            sums[lane] += x[4 * k + lane]
    for k in range(count - count % 4, count):
        sums[0] += x[k]
    return (sums[0] + sums[2]) + (sums[1] + sums[3])


cdef inline double sum_of_squares(size count, const real *x) noexcept nogil:
    cdef real[4] sums = [0, 0, 0, 0]  # apart, so that they share a vector
    cdef size k, lane
    for k in range(count // 4):
        for lane in range(4):
            sums[lane] += x[4 * k + lane] * x[4 * k + lane]
    for k in range(count - count % 4, count):
        sums[0] += x[k] * x[k]
    return (sums[0] + sums[2]) + (sums[1] + sums[3])


cdef array_of(View view)
cdef void add_into(View total, View part) noexcept nogil
