"""Matrices of one shape, end to end, so that a single pass over memory serves them all."""
cimport cython
from libc.string cimport memcpy

from . cimport blas
from .kernels cimport real
from .matrix cimport address, are_alike, row_bytes
from .pool cimport Piece

cdef enum:
    BAND = 2048  # numbers of one operand that stay in the level 1 cache while the stack goes by


cdef struct Operands:
    char *stack
    size count
    View x, out
    double scale
    double *numbers  # the factors, or each piece's dot products


@cython.final
cdef class Stack(Buffer):
    def __init__(self):
        self.partial_sums = Vector()

    cdef int reset(self, Matrix like, size depth) except -1 nogil:
        self.like, self.depth = like.view, depth
        return self.reserve(depth * like.view.n_rows * row_bytes(like.view), 0)

    cdef bint holds_the_like_of(self, Matrix matrix) noexcept nogil:
        return are_alike(self.like, matrix.view)

    cdef int store(self, size slot, Matrix matrix) except -1 nogil:
        cdef View out = self.like
        out.data = self.memory.data + slot * out.n_rows * row_bytes(out)
        cdef Operands operands = Operands(NULL, 0, matrix.view, out, 0, NULL)
        matrix.by_rows(store_piece, &operands)
        return 0

    cdef int dots(self, size count, Matrix x, Vector out) except -1 nogil:
        """The inner products of x with the first `count` slots."""
        cdef size piece, slot
        self.partial_sums.fill(x.n_pieces() * count, 0)
        cdef Operands operands = Operands(
            self.memory.data, count, x.view, x.view, 0, self.partial_sums.at
        )
        x.by_rows(dots_piece, &operands)
        out.fill(count, 0)
        for piece in range(x.n_pieces()):
            for slot in range(count):
                out.at[slot] += self.partial_sums.at[piece * count + slot]
        return 0

    cdef int combine(self, Vector factors, double scale, Matrix x, Matrix out) except -1 nogil:
        """out = scale * x + the first slots times their factors. `out` may be x."""
        out.resize(x.view.n_rows, x.view.n_columns, x.view.is_float32)
        cdef Operands operands = Operands(
            self.memory.data, factors.length, x.view, out.view, scale, factors.at
        )
        x.by_rows(combine_piece, &operands)
        return 0


cdef double store_piece(void *context, Piece piece) noexcept nogil:
    cdef Operands *on = <Operands *>context
    cdef size n_bytes = (piece.stop - piece.start) * row_bytes(on.x)
    memcpy(address(on.out, piece.start), address(on.x, piece.start), n_bytes)
    return 0


cdef double dots_piece(void *context, Piece piece) noexcept nogil:
    cdef Operands *on = <Operands *>context
    if on.x.is_float32:
        add_dots(on, piece, <float *>on.x.data)
    else:
        add_dots(on, piece, <double *>on.x.data)
    return 0


cdef inline void add_dots(Operands *on, Piece piece, const real *x) noexcept nogil:
    cdef size start = piece.start * on.x.width, stop = piece.stop * on.x.width, slot
    cdef size stride = on.x.n_rows * on.x.width
    while start < stop:
        for slot in range(on.count):
            on.numbers[piece.index * on.count + slot] += blas.dot(
                min(BAND, stop - start), <real *>on.stack + slot * stride + start, x + start
            )
        start += BAND


cdef double combine_piece(void *context, Piece piece) noexcept nogil:
    cdef Operands *on = <Operands *>context
    if on.x.is_float32:
        combine_range(on, piece, <float *>on.x.data, <float *>on.out.data)
    else:
        combine_range(on, piece, <double *>on.x.data, <double *>on.out.data)
    return 0


cdef inline void combine_range(Operands *on, Piece piece, const real *x, real *out) noexcept nogil:
    cdef size start = piece.start * on.x.width, stop = piece.stop * on.x.width, count, slot, i
    cdef size stride = on.x.n_rows * on.x.width
    cdef real scale = <real>on.scale
    while start < stop:
        count = min(BAND, stop - start)
        if x != out or scale != 1:
            for i in range(start, start + count):
                out[i] = scale * x[i]
        for slot in range(on.count):
            blas.add_multiple(
                count, <real>on.numbers[slot], <real *>on.stack + slot * stride + start, out + start
            )
        start += BAND
