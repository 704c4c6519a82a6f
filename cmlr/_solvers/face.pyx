"""Newton steps of the proximal subproblem on its active set, where the penalty is smooth."""
cimport cython
from libc.math cimport INFINITY

from .._runtime.matrix cimport sum_of_squares
from .._penalties.penalty cimport clip

cdef size MAX_TRIALS = 8  # a step that must be cut further is left to coordinate descent


@cython.final
cdef class Face:
    """It moves the members' values `x`, and keeps the quadratic's gradient `slope` in step."""

    def __init__(self, DenseHessian dense, Vector x, Vector slope):
        self.dense, self.penalty, self.subset = dense, dense.penalty, dense.subset
        self.x, self.slope, self.moved = x, slope, Matrix(dense.penalty.pool)
        self.violation, self.newton, self.low, self.high = Vector(), Vector(), Vector(), Vector()
        self.trial, self.move, self.bend = Vector(), Vector(), Vector()

    cdef double step(self, Matrix theta, double stretch) except? -1 nogil:
        """Return the decrease, and say whether the face `is_solved`. theta holds x."""
        self.stretch = stretch
        self.dense.factorise_face(theta)
        self.find_violation(theta)
        self.moved.copy(theta)
        self.walk()
        self.is_solved = True
        return self.try_trial(theta) if self.penalty.group_size == 1 else self.backtrack(theta)

    cdef int find_violation(self, Matrix theta) except -1 nogil:
        """The subproblem's gradient, and how far each member may go."""
        cdef size member, j, k
        cdef double x, of_norm
        self.violation.resize(self.x.length)
        self.low.resize(self.x.length)
        self.high.resize(self.x.length)
        for member in range(self.x.length):
            j, k = self.subset.rows.at[member], self.subset.vectors.at[member]
            x = self.x.at[member]
            if self.penalty.group_size == 1:
                of_norm = self.penalty.lasso.at[j] * ((x > 0) - (x < 0))
                self.low.at[member] = self.penalty.limit(j, k, x, False)
                self.high.at[member] = self.penalty.limit(j, k, x, True)
            else:
                of_norm = self.penalty.curvature(theta, j) * x
                self.low.at[member] = self.penalty.low(j)[k]
                self.high.at[member] = self.penalty.high(j)[k]
            self.violation.at[member] = self.slope.at[member] + of_norm
        return 0

    cdef int walk(self) except -1 nogil:
        """Find the `trial` by the active-set method for quadratic programs (Nocedal and Wright,
        section 16.5). A member that meets its limit is dropped there."""
        cdef size block
        self.trial.copy(self.x)
        self.newton.resize(self.x.length)
        for block in range(self.dense.blocks.count):
            while self.walk_block(block):
                self.penalty.pool.poll()
        return 0

    cdef bint walk_block(self, size block) noexcept nogil:
        """Go towards the minimum on the face. Return whether a member had to be dropped first."""
        cdef size first = self.dense.blocks.starts.at[block], member, blocker = -1
        cdef size stop = self.dense.blocks.starts.at[block + 1]
        cdef double *trial = self.trial.at
        cdef double *newton = self.newton.at
        cdef double *violation = self.violation.at
        cdef double length = 1, end, blocked_at = 0
        for member in range(first, stop):
            newton[member] = -violation[member] / self.stretch
        self.dense.factor.solve_block(block, newton)
        for member in range(first, stop):
            end = self.high.at[member] if newton[member] > 0 else self.low.at[member]
            if newton[member] and (end - trial[member]) / newton[member] < length:
                length, blocker, blocked_at = (end - trial[member]) / newton[member], member, end
        for member in range(first, stop):
            violation[member] *= 1 - length
            trial[member] += length * newton[member]
            trial[member] = clip(trial[member], self.low.at[member], self.high.at[member])
        if blocker >= 0:
            trial[blocker] = blocked_at
            self.dense.factor.remove(blocker)
        return blocker >= 0

    cdef double backtrack(self, Matrix theta) except? -1 nogil:
        """The norms of groups are not quadratic, so the trial may be too far. Groups that would
        pass zero on the way stay there."""
        cdef double first_zero = 1, length = 1, decrease = 0, zero_at, x
        cdef size rank, member, k, _
        self.newton.copy(self.trial)
        self.newton.add(-1, self.x)
        for _ in range(MAX_TRIALS):
            for rank in range(self.subset.used_rows.length):
                zero_at = self.way_to_zero(theta, rank)
                first_zero = min(first_zero, zero_at)
                if length < 1 or zero_at <= 1:
                    for k in range(self.penalty.n_vectors):
                        member = self.subset.find(rank, k)
                        x = self.x.at[member] + length * self.newton.at[member]
                        self.trial.at[member] = clip(
                            0 if length >= zero_at else x, self.low.at[member], self.high.at[member]
                        )
            decrease = self.try_trial(theta)
            if decrease:
                break
            length = first_zero if length > first_zero else length / 3
        self.is_solved = not decrease or length == first_zero == 1
        return decrease

    cdef double way_to_zero(self, Matrix theta, size rank) noexcept nogil:
        """The share of the Newton step at which a group's length would be zero, to first order."""
        cdef size j = self.subset.used_rows.at[rank], k
        cdef double inward = 0
        for k in range(self.penalty.n_vectors):
            inward -= theta.row(j)[k] * self.newton.at[self.subset.find(rank, k)]
        if inward > 0 and self.penalty.lasso.at[j]:
            return sum_of_squares(self.penalty.n_vectors, theta.row(j)) / inward
        return INFINITY

    cdef double try_trial(self, Matrix theta) except? -1 nogil:
        """Move to the trial if it is lower, and return by how much."""
        self.move.copy(self.trial)
        self.move.add(-1, self.x)
        self.dense.blocks.multiply(self.move, self.bend)
        cdef double rise = self.move.dot(self.slope) + self.stretch * self.move.dot(self.bend) / 2
        self.subset.scatter(self.trial, self.moved)
        rise += self.penalty.rise(theta, self.moved)
        if not rise < 0:
            return 0
        self.x.copy(self.trial)
        self.slope.add(self.stretch, self.bend)
        return -rise
