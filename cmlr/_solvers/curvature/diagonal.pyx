"""The Jacobi preconditioner, for columns that each class centres on the rows that it is unsure of.

Centring by the curvature-weighted mean parts each coefficient from its intercept, exactly. It is a
change of variables that moves only the intercepts: the centred one is b_k + sum_j mean_jk theta_jk.
"""
cimport cython
from libc.float cimport DBL_EPSILON, FLT_EPSILON
from libc.string cimport memcpy

from ..._runtime.arena cimport take_zeros
from ..._runtime.kernels cimport least_curvature, real
from ..._runtime.matrix cimport View, address, row_bytes
from ..._runtime.pool cimport Piece

cdef double NOISE = 100  # rounding errors of a square; less is not left once it is centred


cdef struct Operands:
    View inverse, mean, x, out
    const double *ridge
    size order
    double *sums  # `width` for each piece


@cython.final
cdef class Diagonal:
    """`least_share` is the least share of its diagonal that a coefficient keeps once centred."""

    def __init__(self, Objective objective):
        self.objective, self.partial_sums = objective, Vector()
        self.moments, self.spare = Matrix(objective.pool), Matrix(objective.pool)
        self.inverse, self.mean = Matrix(objective.pool), Matrix(objective.pool)

    cpdef int rebuild(self, Matrix theta, double blend) except -1 nogil:
        cdef size piece
        self.objective.moments(theta, blend, self.moments)
        self.inverse.zeros_like(theta)
        self.mean.zeros_like(theta)
        self.partial_sums.fill(theta.n_pieces(), 1)
        cdef Operands operands = Operands(
            self.inverse.view, self.mean.view, self.moments.view, self.moments.view,
            self.objective.penalty.ridge.at, self.objective.shape.order, self.partial_sums.at,
        )
        theta.by_rows(invert_piece, &operands)
        self.least_share = 1
        for piece in range(self.partial_sums.length):
            self.least_share = min(self.least_share, self.partial_sums.at[piece])
        return 0

    cdef void leave_out(self, CoefficientSubset subset) noexcept nogil:
        """Dense blocks take these coefficients over."""
        cdef size member
        for member in range(subset.count):
            self.inverse.set(subset.rows.at[member], subset.vectors.at[member], 0)
            self.mean.set(subset.rows.at[member], subset.vectors.at[member], 0)

    cdef int match(self, Matrix x) except -1 nogil:
        """Take on the precision of x."""
        if self.inverse.view.is_float32 != x.view.is_float32:
            self.spare.convert(self.inverse, x.view.is_float32)
            self.spare.swap(self.inverse)
            self.spare.convert(self.mean, x.view.is_float32)
            self.spare.swap(self.mean)
        return 0

    cpdef int solve(self, Matrix x, Matrix out, Vector moved_out) except -1 nogil:
        """Solve for the centred variables. The plain intercepts are less by `moved_out`."""
        cdef size width = x.view.width, piece, k
        self.match(x)
        out.resize(x.view.n_rows, x.view.n_columns, x.view.is_float32)
        self.partial_sums.resize(x.n_pieces() * width)
        cdef Operands operands = Operands(
            self.inverse.view, self.mean.view, x.view, out.view, NULL, 0, self.partial_sums.at
        )
        x.by_rows(solve_piece, &operands)
        moved_out.fill(x.view.n_columns, 0)
        for piece in range(x.n_pieces()):
            for k in range(moved_out.length):
                moved_out.at[k] += self.partial_sums.at[piece * width + k]
        return 0

    cdef double inverse_square(self, Matrix x, Matrix step) except? -1 nogil:
        """x' D^-1 x, over the coefficients that the step moves."""
        self.match(x)
        cdef Operands operands = Operands(
            self.inverse.view, self.mean.view, x.view, step.view, NULL, 0, NULL
        )
        return x.by_rows(square_piece, &operands)


cdef double invert_piece(void *context, Piece piece) noexcept nogil:
    cdef Operands *on = <Operands *>context
    if on.x.is_float32:
        invert(on, piece, <float *>take_zeros(piece.arena, 2 * row_bytes(on.x)))
    else:
        invert(on, piece, <double *>take_zeros(piece.arena, 2 * row_bytes(on.x)))
    return 0


cdef inline void invert(Operands *on, Piece piece, real *per_total) noexcept nogil:
    cdef size n_rows = on.mean.n_rows, n_vectors = on.mean.n_columns, j, k
    cdef real noise = <real>(NOISE * (FLT_EPSILON if real is float else DBL_EPSILON))
    cdef real floor = <real>least_curvature(real is float), extra
    cdef real *most_inflation = &per_total[on.mean.width]
    cdef real *first
    cdef real *second
    cdef real *mean
    cdef real *inverse
    if not per_total:
        return
    if on.order == n_rows:
        for k in range(n_vectors):
            per_total[k] = 1 / ((<real *>address(on.x, n_rows - 1))[k] + floor)
    for j in range(piece.start, min(piece.stop, n_rows - 1)):
        first, second = <real *>address(on.x, j), <real *>address(on.x, n_rows + j)
        mean, inverse = <real *>address(on.mean, j), <real *>address(on.inverse, j)
        extra = <real>on.ridge[j] + floor
        for k in range(n_vectors):
            mean[k] = first[k] * per_total[k]
            inverse[k] = second[k] - mean[k] * first[k]
            inverse[k] = 1 / (max(inverse[k], noise * second[k]) + extra)
        for k in range(n_vectors):
            most_inflation[k] = max(most_inflation[k], inverse[k] * second[k])
    if piece.stop == n_rows:
        memcpy(address(on.inverse, n_rows - 1), per_total, row_bytes(on.inverse))
    for k in range(n_vectors):
        on.sums[piece.index] = min(on.sums[piece.index], 1 / <double>most_inflation[k])


cdef double solve_piece(void *context, Piece piece) noexcept nogil:
    cdef Operands *on = <Operands *>context
    if on.x.is_float32:
        solve_rows(on, piece, <float *>take_zeros(piece.arena, row_bytes(on.x)))
    else:
        solve_rows(on, piece, <double *>take_zeros(piece.arena, row_bytes(on.x)))
    return 0


cdef inline void solve_rows(Operands *on, Piece piece, real *moved) noexcept nogil:
    cdef size width = on.x.width, j, k
    cdef const real *x = <real *>on.x.data
    cdef const real *by_intercept = <real *>address(on.x, on.x.n_rows - 1)
    cdef const real *inverse = <real *>on.inverse.data
    cdef const real *mean = <real *>on.mean.data
    cdef real *out = <real *>on.out.data
    if not moved:
        return
    for j in range(piece.start, piece.stop):
        for k in range(width):
            out[j * width + k] = inverse[j * width + k] * (
                x[j * width + k] - mean[j * width + k] * by_intercept[k]
            )
        for k in range(width):
            moved[k] += mean[j * width + k] * out[j * width + k]
    for k in range(width):
        on.sums[piece.index * width + k] = moved[k]


cdef double square_piece(void *context, Piece piece) noexcept nogil:
    cdef Operands *on = <Operands *>context
    if on.x.is_float32:
        return square_rows(on, piece, <float *>take_zeros(piece.arena, row_bytes(on.x)))
    return square_rows(on, piece, <double *>take_zeros(piece.arena, row_bytes(on.x)))


cdef inline double square_rows(Operands *on, Piece piece, real *sums) noexcept nogil:
    cdef size width = on.x.width, j, k
    cdef const real *x = <real *>on.x.data
    cdef const real *by_intercept = <real *>address(on.x, on.x.n_rows - 1)
    cdef const real *inverse = <real *>on.inverse.data
    cdef const real *mean = <real *>on.mean.data
    cdef const real *step = <real *>on.out.data
    cdef real centred
    cdef double total = 0
    if not sums:
        return 0
    for j in range(piece.start, piece.stop):
        for k in range(width):
            centred = x[j * width + k] - mean[j * width + k] * by_intercept[k]
            centred *= step[j * width + k] != 0
            sums[k] += inverse[j * width + k] * centred * centred
    for k in range(width):
        total += sums[k]
    return total
