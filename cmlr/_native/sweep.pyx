"""The walk that every sum shares: tile by tile, features times coefficients.

Coefficient matrices here are (n_columns + 1, width): the last row belongs to the intercept, and
the classes are padded to whole vectors.
"""
import numpy as np

cimport cython
from libc.stdint cimport uintptr_t
from libc.string cimport memcpy, memset

from . cimport blas, kernels
from .storage cimport target_for

cdef enum:
    ALIGNMENT = 64
    # BLAS beats the micro-kernel from this width on, or from half of it with coefficients of this
    # many bytes, given tiles that repay its packing.
    BLAS_WIDTH = 128
    BLAS_BYTES = 160 * 1024
    BLAS_HEIGHT = 192


cdef aligned(size n_rows, size width, bint is_float32, void **data_out):
    cdef size item = 4 if is_float32 else 8
    cdef unsigned char[::1] view
    view = block = np.empty(n_rows * width * item + ALIGNMENT, np.uint8)
    cdef size skip = -<uintptr_t>&view[0] % ALIGNMENT
    data_out[0] = &view[skip]
    return np.ndarray((n_rows, width), np.float32 if is_float32 else np.float64, block, skip)


@cython.final
cdef class Weights:
    """Coefficients theta, packed for the kernels.

    Without a last row, theta has no intercept. With a column too few, class 0 scores zero.
    """

    def __init__(self, theta, size n_columns, size n_classes):
        self.n_columns, self.n_classes = n_columns, n_classes
        self.is_float32 = theta.itemsize == 4
        self.target = target_for(n_classes, self.is_float32)
        self.width = kernels.cmlr_width(self.target, n_classes, self.is_float32)
        self.packed = aligned(n_columns + 1, self.width, self.is_float32, &self.data)
        if self.is_float32:
            pack[float](theta, self, <float *>self.data)
        else:
            pack[double](theta, self, <double *>self.data)

    def __reduce__(self):
        theta = self.packed[:, :self.n_classes].copy()
        return Weights, (theta, self.n_columns, self.n_classes)

    def zeros(self):
        """A matrix of the packed shape, to add to."""
        cdef void *data
        out = aligned(self.n_columns + 1, self.width, self.is_float32, &data)
        with nogil:
            memset(data, 0, (self.n_columns + 1) * self.width * (4 if self.is_float32 else 8))
        return out


cdef void pack(const real[:, ::1] theta, Weights weights, real *out) noexcept:
    cdef size j, width = weights.width, first = weights.n_classes - theta.shape[1]
    with nogil:
        for j in range(weights.n_columns + 1):
            memset(out + j * width, 0, width * sizeof(real))
            if j < theta.shape[0]:
                memcpy(out + j * width + first, &theta[j, 0], theta.shape[1] * sizeof(real))


@cython.final
cdef class Sweep:
    """One thread's walk over a batch. The current tile holds `n_rows` rows from `first_row`."""

    def __init__(self, batch, Weights weights):
        self.weights, self.target = weights, weights.target
        self.n_classes, self.width = weights.n_classes, weights.width
        self.uses_blas = self.width >= BLAS_WIDTH // (1 + (weights.packed.nbytes > BLAS_BYTES))
        least_height = BLAS_HEIGHT if self.uses_blas else 48
        self.reader = Reader(batch.design, weights.is_float32, self.width, least_height)
        self.row_weight = batch.weight
        self.has_offset = batch.offset is not None
        self.offset = batch.offset
        self.has_codes = batch.target.ndim == 1
        if self.has_codes:
            self.codes = batch.target
        else:
            self.shares = batch.target
        self.ones = self.per_row()
        cdef size i
        for i in range(self.reader.height):
            if weights.is_float32:
                (<float *>self.ones)[i] = 1
            else:
                (<double *>self.ones)[i] = 1

    cdef void *per_row(self) except NULL:
        """Zeroed scratch with an entry for each row of a tile."""
        cdef void *data = self.reader.allocate(self.reader.height, sizeof(double))
        return memset(data, 0, self.reader.height * sizeof(double) + ALIGNMENT)

    cdef void *per_score(self) except NULL:
        """Scratch for a tile's scores."""
        return self.reader.allocate(
            self.reader.height * self.width, 4 if self.weights.is_float32 else 8
        )

    cdef bint advance(self) noexcept nogil:
        """Move to the next tile, if there is one."""
        self.first_row += self.n_rows
        if self.first_row == self.reader.n_rows:
            return False
        self.tile = self.reader.read(self.first_row)
        self.n_rows = self.tile.pattern.n_rows
        return True


cdef void multiply_tile(Sweep sweep, const real *values, const real *b, real *out) noexcept nogil:
    """out (n_rows, width) = [x, 1] b, where x is the tile with these values."""
    cdef size n = sweep.n_rows, d = sweep.tile.n_columns, width = sweep.width
    kernels.repeat_row(sweep.target, n, width, b + d * width, out)
    if sweep.tile.pattern.indptr:
        kernels.add_sparse_product(sweep.target, sweep.tile.pattern, values, width, b, out)
    elif sweep.uses_blas and d:
        blas.add_matrix_product(False, n, d, width, values, b, out)
    else:
        kernels.add_product(sweep.target, n, d, width, values, d, 1, b, out)


cdef void add_transposed(Sweep sweep, const real *values, const real *b, real *c) noexcept nogil:
    """c (n_columns + 1, width) += [x, 1]' b, where x is the tile with these values."""
    cdef size n = sweep.n_rows, d = sweep.tile.n_columns, width = sweep.width
    kernels.add_product(sweep.target, 1, n, width, <const real *>sweep.ones, 0, 1, b, c + d * width)
    if sweep.tile.pattern.indptr:
        kernels.add_sparse_transposed(sweep.target, sweep.tile.pattern, values, width, b, c)
    elif sweep.uses_blas and d:
        blas.add_matrix_product(True, d, n, width, values, b, c)
    else:
        kernels.add_product(sweep.target, d, n, width, values, 1, d, b, c)


cdef bint shifted_scores(Sweep sweep, real *scores_out) noexcept nogil:
    """Write the tile's scores, less each row's greatest. Return whether all are finite."""
    cdef size i, k
    multiply_tile(
        sweep, <const real *>sweep.tile.values, <const real *>sweep.weights.data, scores_out
    )
    if sweep.has_offset:
        for i in range(sweep.n_rows):
            for k in range(sweep.n_classes):
                scores_out[i * sweep.width + k] += <real>sweep.offset[sweep.first_row + i, k]
    return kernels.subtract_max(
        sweep.target, sweep.n_rows, sweep.n_classes, sweep.width, scores_out
    )
