"""Newton steps of the proximal subproblem on its active set, where the penalty is smooth."""
cimport cython
from libc.math cimport INFINITY

from .._native.matrix cimport sum_of_squares
from .._penalties.penalty cimport clip

cdef size LEAST_DROPS = 8, DROPS_PER_FACTOR = 10  # so many drops cost about one factorisation
cdef size MAX_HALVINGS = 6


@cython.final
cdef class Face:
    """It moves the members' values `x`, and keeps the quadratic's gradient `slope` in step."""

    def __init__(self, DenseHessian dense, Vector x, Vector slope):
        self.dense, self.penalty, self.members = dense, dense.penalty, dense.members
        self.x, self.slope, self.moved = x, slope, Matrix(dense.penalty.team)
        self.violation, self.newton, self.low, self.high = Vector(), Vector(), Vector(), Vector()
        self.trial, self.move, self.bend = Vector(), Vector(), Vector()

    cdef double step(self, Matrix theta, double stretch) except? -1 nogil:
        """Return the decrease, and say whether the face `is_solved`. theta holds x."""
        self.stretch = stretch
        self.dense.factorise_face(theta)
        self.find_violation(theta)
        self.moved.copy(theta)
        return self.walk(theta) if self.penalty.group_size == 1 else self.search(theta)

    cdef int find_violation(self, Matrix theta) except -1 nogil:
        """The subproblem's gradient, and how far each member may go."""
        cdef size member, j, k
        cdef double x, of_norm
        self.violation.resize(self.x.length)
        self.low.resize(self.x.length)
        self.high.resize(self.x.length)
        for member in range(self.x.length):
            j, k, x = self.members.rows.at[member], self.members.vectors.at[member], self.x.at[member]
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

    cdef double walk(self, Matrix theta) except? -1 nogil:
        """For a penalty that is linear on the face: the active-set method for quadratic programs
        (Nocedal and Wright, section 16.5). A member that meets its limit is dropped there."""
        cdef size block
        self.trial.copy(self.x)
        self.newton.resize(self.x.length)
        self.is_solved = True
        for block in range(self.dense.blocks.count):
            self.is_solved &= self.walk_block(block)
        cdef double decrease = self.try_trial(theta)
        self.is_solved |= not decrease
        return decrease

    cdef bint walk_block(self, size block) except -1 nogil:
        """Return whether it reached the minimum of what is left of its face."""
        cdef size first = self.dense.blocks.starts.at[block], member, blocker, _
        cdef size stop = self.dense.blocks.starts.at[block + 1]
        cdef double length, end, blocked_at = 0, step
        for _ in range(LEAST_DROPS + (stop - first) // DROPS_PER_FACTOR):
            for member in range(first, stop):
                self.newton.at[member] = -self.violation.at[member] / self.stretch
            self.dense.factor.solve_block(block, self.newton.at)
            length, blocker = 1, -1
            for member in range(first, stop):
                step = self.newton.at[member]
                end = self.high.at[member] if step > 0 else self.low.at[member]
                if step and (end - self.trial.at[member]) / step < length:
                    length, blocker, blocked_at = (end - self.trial.at[member]) / step, member, end
            for member in range(first, stop):
                self.violation.at[member] = (1 - length) * self.violation.at[member]
                self.trial.at[member] = clip(
                    self.trial.at[member] + length * self.newton.at[member], self.low.at[member],
                    self.high.at[member],
                )
            if blocker < 0:
                return True
            self.trial.at[blocker] = blocked_at
            self.dense.factor.remove(blocker)
            self.penalty.team.poll()
        return False

    cdef double search(self, Matrix theta) except? -1 nogil:
        """For groups: backtrack along the Newton step, with those that pass zero left there."""
        cdef double first_stop = 1, length = 1, decrease = 0, end
        cdef size rank, member, k, halvings
        self.newton.copy(self.violation)
        self.dense.factor.solve(self.newton)
        self.newton.scale(-1 / self.stretch)
        self.trial.resize(self.x.length)
        for member in range(self.x.length):
            end = self.high.at[member] if self.newton.at[member] > 0 else self.low.at[member]
            if self.newton.at[member]:
                first_stop = min(first_stop, (end - self.x.at[member]) / self.newton.at[member])
        for rank in range(self.members.used_rows.length):
            first_stop = min(first_stop, self.way_to_zero(theta, rank))
        for halvings in range(MAX_HALVINGS + 1):
            for rank in range(self.members.used_rows.length):
                end = self.way_to_zero(theta, rank)
                for k in range(self.penalty.n_vectors):
                    member = self.members.find(rank, k)
                    self.trial.at[member] = clip(
                        0 if length >= end else self.x.at[member] + length * self.newton.at[member],
                        self.low.at[member], self.high.at[member],
                    )
            decrease = self.try_trial(theta)
            if decrease:
                break
            length = first_stop if length > first_stop and halvings > 1 else length / 2
        self.is_solved = not decrease or (length == 1 and first_stop == 1)
        return decrease

    cdef double way_to_zero(self, Matrix theta, size rank) noexcept nogil:
        """The share of the Newton step at which a group's length would be zero, to first order."""
        cdef size j = self.members.used_rows.at[rank], k
        cdef double inward = 0
        for k in range(self.penalty.n_vectors):
            inward -= theta.row(j)[k] * self.newton.at[self.members.find(rank, k)]
        if inward > 0 and self.penalty.lasso.at[j]:
            return sum_of_squares(self.penalty.n_vectors, theta.row(j)) / inward
        return INFINITY

    cdef double try_trial(self, Matrix theta) except? -1 nogil:
        """Move to the trial if it is lower, and return by how much."""
        cdef size rank, j
        self.move.copy(self.trial)
        self.move.add(-1, self.x)
        self.dense.blocks.multiply(self.move, self.bend)
        cdef double rise = self.move.dot(self.slope) + self.stretch * self.move.dot(self.bend) / 2
        self.members.scatter(self.trial, self.moved)
        for rank in range(self.members.used_rows.length):
            j = self.members.used_rows.at[rank]
            rise += self.penalty.lasso.at[j] * self.penalty.norm_change(theta, self.moved, j)
        if not rise < 0:
            return 0
        self.x.copy(self.trial)
        self.slope.add(self.stretch, self.bend)
        return -rise
