"""From the solver's theta to the user's coefficients. `_data/units.py` describes the units."""
import numpy as np

from libc.float cimport DBL_EPSILON, FLT_EPSILON, FLT_MAX
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t

from .._data.storage cimport data_of
from .._runtime.kernels cimport real, size
from .._runtime.pool cimport Piece, ThreadPool, count_pieces

cdef double PER_COEFFICIENT = 2  # nanoseconds
cdef enum:
    BAND = 256  # rows of theta that stay in cache while they are transposed


cdef struct Converting:
    const double *theta
    const int32_t *columns  # of X, for the rows of theta; or NULL for all
    const double *shift
    const double *scale
    const double *reach
    size n_columns, n_vectors
    bint is_float32
    void *coef
    double *moved  # for each vector: coef . shift
    double *sizes  # and the sum of the sizes of the terms that rounding changes


cdef struct Listing:
    size n_vectors, n_columns
    const int32_t *columns
    int32_t *rows_out
    int32_t *columns_out


def to_user(units, theta, columns, dtype, ThreadPool pool):
    """coef (n_vectors, n_columns), the float64 intercepts, and the most that rounding both to
    `dtype` changes any score. That is infinite if they overflow."""
    cdef size n_columns = len(theta) - 1, n_vectors = theta.shape[1], k
    coef, intercept = np.empty((n_vectors, n_columns), dtype), np.zeros(n_vectors)
    sizes = np.zeros(n_vectors)
    cdef bint is_float32 = coef.itemsize == sizeof(float)
    cdef Converting job = Converting(
        <const double *>data_of(theta, "f8"), <const int32_t *>data_of(columns, "i4"),
        <const double *>data_of(units.shift, "f8"), <const double *>data_of(units.scale, "f8"),
        <const double *>data_of(units.reach, "f8"), n_columns, n_vectors, is_float32,
        <void *>data_of(coef, "f4" if is_float32 else "f8"), <double *>data_of(intercept, "f8"),
        <double *>data_of(sizes, "f8"),
    )
    cdef size n_pieces = count_pieces(n_vectors, PER_COEFFICIENT * n_columns * n_vectors, 0)
    with nogil:
        pool.run(convert_piece, &job, n_vectors, n_pieces)
    cdef const double *fitted = &job.theta[n_columns * n_vectors]
    cdef double greatest = 0, total = 0
    for k in range(n_vectors):
        # From the rounded coefficients, so that the intercept makes up for their rounding.
        job.moved[k] = fitted[k] - job.moved[k]
        total += job.moved[k]
        greatest = max(greatest, job.sizes[k] + fabs(fitted[k]))
    if len(units.is_present) > 2:
        for k in range(n_vectors):
            job.moved[k] -= total / n_vectors
    cdef double error = 2 * (FLT_EPSILON if is_float32 else DBL_EPSILON) * greatest
    cdef bint fits = fabs(total) + 2 * greatest < (FLT_MAX if is_float32 else INFINITY)
    return coef, intercept, error if fits else INFINITY


def non_zeros(coef, columns):
    """Of the coefficients for some columns of X, or for all: the values, and their rows above
    their columns in X."""
    cdef size count = np.count_nonzero(coef)
    values, positions = np.empty(count, coef.dtype), np.empty((2, count), np.int32)
    cdef int32_t *rows = <int32_t *>data_of(positions, "i4")
    cdef Listing job = Listing(
        coef.shape[0], coef.shape[1], <const int32_t *>data_of(columns, "i4"), rows, rows + count
    )
    if coef.itemsize == sizeof(float):
        list_non_zeros(job, <float *>data_of(coef, "f4"), <float *>data_of(values, "f4"))
    else:
        list_non_zeros(job, <double *>data_of(coef, "f8"), <double *>data_of(values, "f8"))
    return values, positions


cdef inline void list_non_zeros(Listing job, const real *coef, real *values_out) noexcept nogil:
    cdef size count = 0, k, j
    for j in range(job.n_columns):
        for k in range(job.n_vectors):
            if coef[k * job.n_columns + j]:
                values_out[count], job.rows_out[count] = coef[k * job.n_columns + j], k
                job.columns_out[count] = job.columns[j] if job.columns else j
                count += 1


cdef double convert_piece(void *context, Piece piece) noexcept nogil:
    cdef Converting *job = <Converting *>context
    if job.is_float32:
        convert(job, piece, <float *>job.coef)
    else:
        convert(job, piece, <double *>job.coef)
    return 0


cdef inline void convert(Converting *job, Piece piece, real *coef) noexcept nogil:
    cdef size d = job.n_columns, band, k, at, j
    cdef double theta, moved, sizes
    cdef real value
    for band in range((d + BAND - 1) // BAND):
        for k in range(piece.start, piece.stop):
            moved = sizes = 0
            for at in range(band * BAND, min((band + 1) * BAND, d)):
                j, theta = job.columns[at] if job.columns else at, job.theta[at * job.n_vectors + k]
                coef[k * d + at] = value = <real>(theta * job.scale[j])
                moved += value * job.shift[j]  # NaN after an overflow, even with no shift
                sizes += fabs(value * job.shift[j])
                if real is float:  # in float64, only the intercepts are rounded
                    sizes += fabs(theta) * job.reach[j]
            job.moved[k] += moved
            job.sizes[k] += sizes
