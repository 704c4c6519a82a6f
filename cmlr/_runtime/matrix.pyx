"""Coefficients and all that is shaped like them, in the kernels' layout and in either precision.

A matrix has a row for each column of X and a last one for the intercept. Its columns belong to the
classes, and are padded to whole vectors. Large ones share their arithmetic among the pool.
"""
import numpy as np

cimport cython
from libc.stdint cimport uintptr_t
from libc.string cimport memcpy, memset

from . cimport blas
from .address cimport address_of
from .kernels cimport item_size, padded
from .pool cimport Piece, count_pieces

cdef double PER_BYTE = 0.1  # nanoseconds to stream a matrix through an operation

cdef enum:
    SIDE = 64  # of a square that stays in the level 1 cache while it is transposed

ctypedef fused other_real:
    float
    double


cdef struct Operands:
    View out, a, b
    double factor


@cython.final
cdef class Matrix(Buffer):
    def __init__(self, ThreadPool pool not None, array=None):
        self.pool = pool
        if array is not None:
            self.assign(array)

    def assign(self, array):
        """Take on the shape, precision and values of a 2-D array."""
        cdef bint is_float32 = array.dtype == np.float32
        array = np.require(array, np.float32 if is_float32 else np.float64, ("C", "A"))
        self.resize(array.shape[0], array.shape[1], is_float32)
        cdef Operands operands = Operands(self.view, packed(array), self.view, 0)
        with nogil:
            self.by_rows(convert_piece, &operands)

    def to_array(self):
        return array_of(self.view)

    @property
    def __array_interface__(self):
        """The values in place, until the matrix is next written."""
        return interface_of(self.view)

    cdef int resize(self, size n_rows, size n_columns, bint is_float32) except -1 nogil:
        """The values are undefined afterwards, unless nothing changed."""
        cdef size width = padded(self.pool.target, n_columns, is_float32)
        self.reserve(n_rows * width * item_size(is_float32), 0)
        self.view = View(self.memory.data, n_rows, n_columns, width, is_float32)
        return 0

    cdef int zeros(self, size n_rows, size n_columns, bint is_float32) except -1 nogil:
        self.resize(n_rows, n_columns, is_float32)
        self.by_rows(zero_piece, &self.view)
        return 0

    cdef int zeros_like(self, Matrix other) except -1 nogil:
        return self.zeros(other.view.n_rows, other.view.n_columns, other.view.is_float32)

    cdef int convert(self, Matrix other, bint is_float32) except -1 nogil:
        """Become a copy of another matrix, in this precision."""
        self.resize(other.view.n_rows, other.view.n_columns, is_float32)
        cdef Operands operands = Operands(self.view, other.view, other.view, 0)
        self.by_rows(convert_piece, &operands)
        return 0

    cdef int copy(self, Matrix other) except -1 nogil:
        return self.convert(other, other.view.is_float32)

    cdef int transpose(self, Matrix other, bint is_float32) except -1 nogil:
        """Become the transpose of another matrix, in this precision."""
        self.resize(other.view.n_columns, other.view.n_rows, is_float32)
        cdef Operands operands = Operands(self.view, other.view, other.view, 0)
        self.by_rows(transpose_piece, &operands)
        return 0

    cdef int take_rows(self, Matrix other, Indices rows) except -1 nogil:
        """self = other[rows]"""
        cdef size j
        self.resize(rows.length, other.view.n_columns, other.view.is_float32)
        for j in range(rows.length):
            memcpy(address(self.view, j), address(other.view, rows.at[j]), row_bytes(self.view))
        return 0

    cdef void put_rows(self, Matrix other, Indices rows) noexcept nogil:
        """self[rows] = other, in one precision."""
        cdef size j
        for j in range(rows.length):
            memcpy(address(self.view, rows.at[j]), address(other.view, j), row_bytes(self.view))

    cdef int set_sum(self, Matrix a, double factor, Matrix b) except -1 nogil:
        """self = a + factor * b, in their one precision. Either may be this matrix."""
        self.resize(a.view.n_rows, a.view.n_columns, a.view.is_float32)
        cdef Operands operands = Operands(self.view, a.view, b.view, factor)
        self.by_rows(sum_piece, &operands)
        return 0

    cdef int scale(self, double factor) except -1 nogil:
        cdef Operands operands = Operands(self.view, self.view, self.view, factor)
        self.by_rows(scale_piece, &operands)
        return 0

    cdef int centre_rows(self) except -1 nogil:
        self.by_rows(centre_piece, &self.view)
        return 0

    cdef double dot(self, Matrix other) except? -1 nogil:
        cdef Operands operands = Operands(self.view, self.view, other.view, 0)
        return self.by_rows(dot_piece, &operands)

    cdef void swap(self, Matrix other) noexcept nogil:
        self.memory, other.memory = other.memory, self.memory
        self.view, other.view = other.view, self.view

    cdef size n_pieces(self) noexcept nogil:
        return count_pieces(self.view.n_rows, PER_BYTE * self.view.n_rows * row_bytes(self.view), 0)

    cdef double by_rows(self, Task task, void *context) except? -1 nogil:
        """The sum of a task over pieces of the rows, for work that costs little per number."""
        return self.pool.run(task, context, self.view.n_rows, self.n_pieces())


cdef dict interface_of(View view):
    return {
        "version": 3,
        "data": (<uintptr_t>view.data, False),
        "typestr": np.dtype(np.float32 if view.is_float32 else np.float64).str,
        "shape": (view.n_rows, view.n_columns),
        "strides": (row_bytes(view), item_size(view.is_float32)),
    }


cdef View packed(array) except *:
    """Of a contiguous, aligned array of floats."""
    cdef bint is_float32 = array.itemsize == sizeof(float)
    cdef void *data = <void *>address_of(array)
    return View(data, array.shape[0], array.shape[1], array.shape[1], is_float32)


cdef array_of(View view):
    """A copy without the padding, which differs between processors."""
    array = np.empty((view.n_rows, view.n_columns), np.float32 if view.is_float32 else np.float64)
    cdef Operands operands = Operands(packed(array), view, view, 0)
    convert_piece(&operands, Piece(0, 0, view.n_rows, NULL))
    return array


cdef void add_into(View total, View part) noexcept nogil:
    """total += part, on the calling thread."""
    cdef Operands operands = Operands(total, total, part, 1)
    sum_piece(&operands, Piece(0, 0, total.n_rows, NULL))


cdef double zero_piece(void *context, Piece piece) noexcept nogil:
    cdef View view = (<View *>context)[0]
    memset(address(view, piece.start), 0, (piece.stop - piece.start) * row_bytes(view))
    return 0


cdef double convert_piece(void *context, Piece piece) noexcept nogil:
    cdef Operands *on = <Operands *>context
    cdef char *out = address(on.out, piece.start)
    cdef char *a = address(on.a, piece.start)
    cdef size n_rows = piece.stop - piece.start
    if on.out.is_float32 and on.a.is_float32:
        convert_rows(n_rows, <float *>a, on.a.width, <float *>out, on.out.width)
    elif not (on.out.is_float32 or on.a.is_float32):
        convert_rows(n_rows, <double *>a, on.a.width, <double *>out, on.out.width)
    elif on.out.is_float32:
        convert_rows(n_rows, <double *>a, on.a.width, <float *>out, on.out.width)
    else:
        convert_rows(n_rows, <float *>a, on.a.width, <double *>out, on.out.width)
    return 0


cdef inline void convert_rows(
    size n_rows, const real *a, size a_width, other_real *out, size width
) noexcept nogil:
    cdef size j, k
    if a_width == width:
        for k in range(n_rows * width):
            out[k] = <other_real>a[k]
        return
    for j in range(n_rows):
        for k in range(min(a_width, width)):
            out[j * width + k] = <other_real>a[j * a_width + k]
        for k in range(a_width, width):
            out[j * width + k] = 0


cdef double transpose_piece(void *context, Piece piece) noexcept nogil:
    cdef Operands *on = <Operands *>context
    if on.a.is_float32 and on.out.is_float32:
        transpose_rows(on, piece, <float *>on.a.data, <float *>on.out.data)
    elif on.a.is_float32:
        transpose_rows(on, piece, <float *>on.a.data, <double *>on.out.data)
    elif on.out.is_float32:
        transpose_rows(on, piece, <double *>on.a.data, <float *>on.out.data)
    else:
        transpose_rows(on, piece, <double *>on.a.data, <double *>on.out.data)
    return 0


cdef inline void transpose_rows(
    Operands *on, Piece piece, const real *a, other_real *out
) noexcept nogil:
    """Square by square, so that both sides use the whole of each cache line."""
    cdef size a_width = on.a.width, width = on.out.width, n = on.out.n_columns
    cdef size band, square, first, j, k
    for band in range((piece.stop - piece.start + SIDE - 1) // SIDE):
        first = piece.start + band * SIDE
        for square in range((n + SIDE - 1) // SIDE):
            for j in range(first, min(first + SIDE, piece.stop)):
                for k in range(square * SIDE, min((square + 1) * SIDE, n)):
                    out[j * width + k] = <other_real>a[k * a_width + j]
    for j in range(piece.start, piece.stop):
        for k in range(n, width):
            out[j * width + k] = 0


cdef double sum_piece(void *context, Piece piece) noexcept nogil:
    cdef Operands *on = <Operands *>context
    if on.out.is_float32:
        sum_range(piece.start * on.out.width, piece.stop * on.out.width, <float *>on.a.data,
                  <float>on.factor, <float *>on.b.data, <float *>on.out.data)
    else:
        sum_range(piece.start * on.out.width, piece.stop * on.out.width, <double *>on.a.data,
                  on.factor, <double *>on.b.data, <double *>on.out.data)
    return 0


cdef inline void sum_range(
    size start, size stop, const real *a, real factor, const real *b, real *out
) noexcept nogil:
    cdef size i
    for i in range(start, stop):
        out[i] = a[i] + factor * b[i]


cdef double scale_piece(void *context, Piece piece) noexcept nogil:
    cdef Operands on = (<Operands *>context)[0]
    cdef size i
    if on.out.is_float32:
        for i in range(piece.start * on.out.width, piece.stop * on.out.width):
            (<float *>on.out.data)[i] *= <float>on.factor
    else:
        for i in range(piece.start * on.out.width, piece.stop * on.out.width):
            (<double *>on.out.data)[i] *= on.factor
    return 0


cdef double centre_piece(void *context, Piece piece) noexcept nogil:
    cdef View view = (<View *>context)[0]
    cdef size j
    for j in range(piece.start, piece.stop):
        if view.is_float32:
            centre(view.n_columns, <float *>address(view, j))
        else:
            centre(view.n_columns, <double *>address(view, j))
    return 0


cdef inline void centre(size count, real *row) noexcept nogil:
    cdef real mean = sum_of(count, row) / count
    cdef size k
    for k in range(count):
        row[k] -= mean


cdef double dot_piece(void *context, Piece piece) noexcept nogil:
    cdef Operands *on = <Operands *>context
    cdef char *a = address(on.a, piece.start)
    cdef char *b = address(on.b, piece.start)
    cdef size count = (piece.stop - piece.start) * on.a.width
    if on.a.is_float32:
        return blas.dot(count, <float *>a, <float *>b)
    return blas.dot(count, <double *>a, <double *>b)
