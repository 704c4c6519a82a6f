"""From the solver's theta to the user's coefficients. `_data/units.py` describes the units."""
import numpy as np

cimport cython
from libc.float cimport DBL_EPSILON, FLT_EPSILON, FLT_MAX
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int32_t

from .._data.storage cimport data_of
from .._runtime.address cimport address_of
from .._runtime.kernels cimport real, size
from .._runtime.pool cimport Piece, ThreadPool, count_pieces

from .._solvers.solution import Stop

cdef tuple CUT_SHORT = (Stop.MAX_ITER, Stop.STALLED)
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


@cython.final
cdef class Delivery:
    cdef object units, request, dtype
    cdef ThreadPool pool
    cdef double tol
    cdef Converting job
    cdef bint has_absent, has_bounds, is_centred

    def __init__(self, units, request, dtype, double tol, ThreadPool pool):
        self.units, self.request, self.tol, self.pool = units, request, tol, pool
        self.dtype, self.job.is_float32 = np.dtype(dtype), dtype is np.float32
        self.job.shift = <const double *>data_of(units.shift, "f8")
        self.job.scale = <const double *>data_of(units.scale, "f8")
        self.job.reach = <const double *>data_of(units.reach, "f8")
        self.has_absent, self.has_bounds = not units.is_present.all(), request.bounds is not None
        self.is_centred = len(units.is_present) > 2

    def deliver(self, solution, rounded_value):
        """The user's coefficients for the solution's columns, with the gap and the verdict that
        hold once they are rounded. `rounded_value(solution)` is asked if a bound will not do."""
        cdef double value = solution.value, gap = solution.gap, error
        coef, intercept, error = self.rounded(solution.theta, solution.columns)
        stop = solution.stop
        if gap == INFINITY or not value:
            return coef, intercept, gap, stop
        # Rounding adds a step whose square costs at most `square`, and whose slope the gap limits.
        cdef double square = error * error / 2 / value, rise = square + 2 * sqrt(square * gap)
        cdef bint is_clipped = self.has_bounds and self.job.is_float32
        if is_clipped or not rise <= max(self.tol - gap, gap / 100):
            rise = max(rounded_value(solution) / value - 1, 0)
        gap += rise * (1 + gap)
        if gap > self.tol:
            stop = Stop.ROUNDING if stop is Stop.CONVERGED else stop
        elif stop in CUT_SHORT:
            stop = Stop.CONVERGED
        return coef, intercept, gap, stop

    cpdef tuple rounded(self, theta, columns):
        """From a float64 theta: coef (n_vectors, n_columns), the intercepts, and the most that
        their rounding changes any score."""
        cdef size n_columns = len(theta) - 1, n_vectors = theta.shape[1], k
        cdef Converting job = self.job
        coef, sums = np.empty((n_vectors, n_columns), self.dtype), np.zeros(2 * n_vectors)
        job.n_columns, job.n_vectors = n_columns, n_vectors
        job.theta = <const double *>data_of(theta, "f8")
        job.columns, job.coef = <const int32_t *>data_of(columns, "i4"), <void *>address_of(coef)
        job.moved = <double *>address_of(sums)
        job.sizes = job.moved + n_vectors
        cdef size n_pieces = count_pieces(n_vectors, PER_COEFFICIENT * n_columns * n_vectors, 0)
        with nogil:
            self.pool.run(convert_piece, &job, n_vectors, n_pieces)
        cdef const double *fitted = &job.theta[n_columns * n_vectors]
        cdef double greatest = 0, total = 0
        for k in range(n_vectors):
            # From the rounded coefficients, so that the intercept makes up for their rounding.
            job.moved[k] = fitted[k] - job.moved[k]
            total += job.moved[k]
            greatest = max(greatest, job.sizes[k] + fabs(fitted[k]))
        if self.is_centred:
            for k in range(n_vectors):
                job.moved[k] -= total / n_vectors
        cdef double error = 2 * (FLT_EPSILON if job.is_float32 else DBL_EPSILON) * greatest
        if not fabs(total) + 2 * greatest < (FLT_MAX if job.is_float32 else INFINITY):
            raise ValueError(f"The coefficients overflow {self.dtype}. Rescale X.")
        intercept = sums[:n_vectors].astype(self.dtype)
        if self.has_absent:
            coef, intercept = self.units.with_absent(coef, intercept)
        return self.request.clip(coef, columns) if self.has_bounds else coef, intercept, error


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
