"""The solver's own arithmetic on coefficients (n_rows, n_vectors), fused to spare memory traffic."""
import numpy as np

from libc.float cimport DBL_EPSILON, FLT_EPSILON

from . cimport blas
from .kernels cimport real, size


def add_ridge(
    const real[:, ::1] theta, const double[::1] ridge, const real[:, :] gradient,
    real[:, ::1] total_out,
):
    """Write gradient + ridge * theta, with a ridge per row. Return the penalty's value."""
    cdef size j, k, m = theta.shape[1]
    cdef double[::1] sums = np.zeros(m)
    cdef const real *source
    cdef real pull, strength
    with nogil:
        for j in range(theta.shape[0]):
            source, strength = &gradient[j, 0], <real>ridge[j]
            for k in range(m):
                pull = strength * theta[j, k]
                total_out[j, k] = source[k] + pull
                sums[k] += pull * theta[j, k]
    return sum(sums) / 2


def invert_diagonal(
    const real[:, :] first, const real[:, :] second, const double[::1] ridge, double floor,
    real[:, ::1] inverse_out, real[:, ::1] mean_out,
):
    """From the moments, write each class's mean features and the inverse of its centred diagonal.

    With no rows in `mean_out` there is no intercept, and nothing is centred.
    """
    cdef size j, k, d = mean_out.shape[0], m = first.shape[1]
    cdef const real *total = &second[d, 0]
    cdef const real *sums
    cdef const real *squares
    # A centred square below this share of the plain one is rounding noise.
    cdef real noise = 100 * (FLT_EPSILON if real is float else DBL_EPSILON), extra, mean
    with nogil:
        for j in range(first.shape[0]):
            sums, squares, extra = &first[j, 0], &second[j, 0], <real>(ridge[j] + floor)
            if j >= d:
                for k in range(m):
                    inverse_out[j, k] = 1 / (squares[k] + extra)
                continue
            for k in range(m):
                mean = sums[k] / (total[k] + <real>floor)
                mean_out[j, k] = mean
                inverse_out[j, k] = 1 / (squares[k] * (1 + noise) - mean * sums[k] + extra)


def solve_diagonal(
    const real[:, ::1] inverse, const real[:, ::1] mean, const real[:, ::1] x, real[:, ::1] out
):
    """Apply an `inverse` diagonal that holds for features centred on each class's `mean`.

    Rows of x past those of `mean` belong to the intercept.
    """
    cdef size j, k, d = mean.shape[0], m = x.shape[1]
    cdef real value
    with nogil:
        for j in range(d, x.shape[0]):
            for k in range(m):
                out[j, k] = inverse[j, k] * x[j, k]
        for j in range(d):
            for k in range(m):
                value = inverse[j, k] * (x[j, k] - mean[j, k] * x[d, k])
                out[j, k] = value
                out[d, k] -= mean[j, k] * value


def factorise(real[:, ::1] matrix):
    """Overwrite the upper triangle with its Cholesky factor, damped as little as rounding allows.

    Return the largest share of a pivot that is owed to the damping.
    """
    cdef size n = matrix.shape[0], i
    cdef double[::1] diagonal = np.empty(n)
    cdef double damping = 32 * (FLT_EPSILON if real is float else DBL_EPSILON), share = 0
    with nogil:
        for i in range(n):
            diagonal[i] = matrix[i, i]
        mirror(matrix, True)  # the lower triangle is spare, and keeps a copy
        while True:
            for i in range(n):
                matrix[i, i] = <real>(diagonal[i] * (1 + damping))
            if blas.cholesky(n, &matrix[0, 0]) or damping > n:
                break
            mirror(matrix, False)
            damping *= 30
        for i in range(n):
            share = max(share, damping * diagonal[i] / (<double>matrix[i, i] * matrix[i, i]))
    return share


cdef void mirror(real[:, ::1] matrix, bint downwards) noexcept nogil:
    cdef size band, i, j, n = matrix.shape[0]
    for band in range(0, n, 16):  # a band of rows at a time keeps the strided side in cache
        for j in range(band, n):
            for i in range(band, min(band + 16, j)):
                if downwards:
                    matrix[j, i] = matrix[i, j]
                else:
                    matrix[i, j] = matrix[j, i]


def solve_factorised(const real[:, :, ::1] factors, real[:, ::1] x):
    """Overwrite each row of x with its solution under the matching factor."""
    cdef size b
    with nogil:
        for b in range(factors.shape[0]):
            blas.cholesky_solve(factors.shape[1], &factors[b, 0, 0], &x[b, 0])
