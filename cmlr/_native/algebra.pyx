"""The solver's own arithmetic on coefficients, fused to spare memory traffic."""
import numpy as np

from libc.float cimport DBL_EPSILON, FLT_EPSILON
from libc.math cimport INFINITY, fabs, sin, sqrt
from libc.string cimport memset

from . cimport blas
from .kernels cimport real, size
from .storage cimport Buffer

cdef enum:
    BLOCK = 1024  # numbers that stay in the level 1 cache while a history is added to them


def add_ridge(
    const real[:, ::1] theta, const double[::1] ridge, const real[:, :] gradient,
    real[:, ::1] total_out,
):
    """Write gradient + ridge * theta, with a ridge per row. Return the penalty's value."""
    cdef size j, k, m = theta.shape[1]
    cdef Buffer scratch = Buffer(m * sizeof(double))
    cdef double *sums = <double *>memset(scratch.data, 0, m * sizeof(double))
    cdef const real *source
    cdef real pull, strength
    with nogil:
        for j in range(theta.shape[0]):
            source, strength = &gradient[j, 0], <real>ridge[j]
            for k in range(m):
                pull = strength * theta[j, k]
                total_out[j, k] = source[k] + pull
                sums[k] += pull * theta[j, k]
    return row_sum(sums, m) / 2


def accumulate(real[:, :] total, const real[:, :] part):
    """total += part, for contiguous rows with gaps between them, on which NumPy is slow."""
    cdef size j, k
    cdef real *sums
    cdef const real *more
    with nogil:
        for j in range(total.shape[0]):
            sums, more = &total[j, 0], &part[j, 0]
            for k in range(total.shape[1]):
                sums[k] += more[k]


def row_norms(const real[:, ::1] x, double power):
    """Each row's norm, of power 1, 2 or infinity. NumPy is slow along so short an axis."""
    cdef size j, k, m = x.shape[1]
    cdef double norm
    cdef double[::1] view
    view = norms = np.empty(x.shape[0])
    with nogil:
        for j in range(x.shape[0]):
            norm = 0
            if power == 1:
                for k in range(m):
                    norm += fabs(x[j, k])
            elif power == 2:
                for k in range(m):
                    norm += <double>x[j, k] * x[j, k]
            else:
                for k in range(m):
                    norm = max(norm, fabs(x[j, k]))
            view[j] = sqrt(norm) if power == 2 else norm
    return norms


def invert_diagonal(
    const real[:, :] first, const real[:, :] second, const real[::1] per_total,
    const double[::1] ridge, double floor, real[:, ::1] inverse_out, real[:, ::1] mean_out,
):
    """From the moments, write each class's mean features and the inverse of its centred diagonal.

    `per_total` is one over the intercept's moments, or zero if there is nothing to centre with.
    """
    cdef size j, k
    cdef const real *sums
    cdef const real *squares
    # A centred square below this share of the plain one is rounding noise.
    cdef real noise = 100 * (FLT_EPSILON if real is float else DBL_EPSILON), extra, mean
    with nogil:
        for j in range(first.shape[0]):
            sums, squares, extra = &first[j, 0], &second[j, 0], <real>(ridge[j] + floor)
            for k in range(first.shape[1]):
                mean = sums[k] * per_total[k]
                mean_out[j, k] = mean
                inverse_out[j, k] = 1 / (squares[k] * (1 + noise) - mean * sums[k] + extra)


def solve_diagonal(
    const real[:, ::1] inverse, const real[:, ::1] mean, const real[:, ::1] x,
    const real[::1] pull, real[:, ::1] out,
):
    """Write inverse * (x - mean * pull), and return the sums of its columns times `mean`."""
    cdef size j, k
    cdef real value
    sums = np.zeros_like(pull)
    cdef real[::1] moved = sums
    with nogil:
        for j in range(x.shape[0]):
            for k in range(x.shape[1]):
                value = inverse[j, k] * (x[j, k] - mean[j, k] * pull[k])
                out[j, k] = value
                moved[k] += mean[j, k] * value
    return sums


def inverse_square(
    const real[:, ::1] inverse, const real[:, ::1] mean, const real[:, ::1] x, const real[::1] pull
):
    """The sum of inverse * (x - mean * pull)^2."""
    cdef size j, k
    cdef real value
    cdef real[::1] sums = np.zeros_like(pull)
    with nogil:
        for j in range(x.shape[0]):
            for k in range(x.shape[1]):
                value = x[j, k] - mean[j, k] * pull[k]
                sums[k] += inverse[j, k] * value * value
    return row_sum(&sums[0], sums.shape[0])


def combine(
    const real[::1] x, real scale, const real[::1] factors, const real[:, :] history, real[::1] out
):
    """Write scale * x + factors @ history, whose rows are contiguous. `out` may be x."""
    cdef size block, start, end, i, j
    cdef const real *row
    cdef real factor
    with nogil:
        for block in range((x.shape[0] + BLOCK - 1) // BLOCK):
            start, end = block * BLOCK, min((block + 1) * BLOCK, x.shape[0])
            for j in range(start, end):
                out[j] = scale * x[j]
            for i in range(history.shape[0]):
                row, factor = &history[i, 0], factors[i]
                for j in range(start, end):
                    out[j] += factor * row[j]


def turn_downhill(real[:, ::1] step, const real[:, ::1] gradient, bint is_symmetric):
    """Negate `step`, and return the slope along it.

    A symmetric optimum sums to zero over the classes, so the step is made to do that too.
    """
    cdef size j, k, m = step.shape[1]
    cdef Buffer scratch = Buffer(m * sizeof(real))
    cdef real *sums = <real *>memset(scratch.data, 0, m * sizeof(real))
    cdef real mean = 0
    with nogil:
        for j in range(step.shape[0]):
            if is_symmetric:
                mean = row_sum(&step[j, 0], m) / m
            for k in range(m):
                step[j, k] = mean - step[j, k]
                sums[k] += step[j, k] * gradient[j, k]
    return row_sum(sums, m)


cdef inline real row_sum(const real *row, size count) noexcept nogil:
    cdef real[4] strands = [0, 0, 0, 0]  # independent sums, so that the additions overlap
    cdef size group, k
    for group in range(count // 4):
        for k in range(4):
            strands[k] += row[4 * group + k]
    for k in range(count - count % 4, count):
        strands[0] += row[k]
    return (strands[0] + strands[1]) + (strands[2] + strands[3])


def add_ridge_curvature(
    real[:, :, ::1] matrices, const double[::1] ridge, double floor, bint is_symmetric,
    real[:, ::1] diagonal_out,
):
    """Add to the diagonals of a Hessian's blocks, and write what they were, in theta's shape.

    No step shifts all classes alike, so any curvature will do where `is_symmetric` leaves none.
    """
    cdef size order = diagonal_out.shape[0], m = diagonal_out.shape[1], n = matrices.shape[1]
    cdef size j, a, b, at
    cdef real least
    for j in range(order):
        least = INFINITY
        for a in range(m):
            at = a * order + j
            diagonal_out[j, a] = matrices[at // n, at % n, at % n]
            matrices[at // n, at % n, at % n] += <real>(ridge[j] + floor)
            least = min(least, diagonal_out[j, a])
        for a in range(m if is_symmetric and matrices.shape[0] == 1 else 0):
            for b in range(a, m):
                matrices[0, a * order + j, b * order + j] += least / m


def factorise(real[:, ::1] matrix):
    """Overwrite the upper triangle with its Cholesky factor, damped as little as rounding allows.

    Return the share of the flattest direction's curvature that is owed to the damping.
    """
    cdef size n = matrix.shape[0], i
    cdef Buffer scratch = Buffer(3 * n * sizeof(real))
    cdef real *diagonal = <real *>scratch.data
    cdef real *probe = diagonal + n
    cdef real *image = probe + n
    cdef double damping = 8 * (FLT_EPSILON if real is float else DBL_EPSILON)
    cdef double stretched = 0, curved = 0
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
        # One step of inverse iteration finds a flat direction if it is much flatter than the rest.
        for i in range(n):
            image[i] = probe[i] = <real>(sqrt(diagonal[i]) * sin(i * i + 1))
        blas.cholesky_solve(n, &matrix[0, 0], image)
        for i in range(n):
            stretched += <double>diagonal[i] * image[i] * image[i]
            curved += <double>probe[i] * image[i]
    return damping * stretched / curved


def mirrored(matrices):
    """Complete symmetric float64 matrices from their upper triangles, in place."""
    cdef double[:, ::1] matrix
    for matrix in matrices:
        mirror(matrix, True)
    return matrices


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
