"""A Newton step of the proximal subproblem on its active set, where the penalty is smooth.

It is the active-set method for quadratic programs (Nocedal and Wright, section 16.5): go towards
the minimum on the face, and at an edge drop what has met it. One factor serves all the drops.
That matters where the Hessian is singular, since each flat direction ends only at an edge.
"""
cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from ..._penalties.face cimport Edge

cdef size MAX_CUTS = 8  # each to a third; a step that must be cut further is left to the sweeps


@cython.final
cdef class ActiveSet:
    """It moves the subset's values `x`, and keeps the quadratic's gradient `slope` in step.
    `work` counts rough nanoseconds."""

    def __init__(self, DenseHessian dense, Vector x, Vector slope):
        self.dense, self.face, self.x, self.slope = dense, dense.face, x, slope
        self.residual, self.newton, self.trial = Vector(), Vector(), Vector()
        self.first_leg, self.move, self.bend = Vector(), Vector(), Vector()
        self.moved = Matrix(dense.objective.pool)

    cdef double step(self, Matrix theta, double stretch) except? -1 nogil:
        """Return the decrease, and say whether the face `is_solved`. theta holds x."""
        cdef double short_rise = 0
        cdef size _
        self.stretch = stretch
        self.dense.restrict_to(theta)
        self.face.describe(theta)
        self.walk()
        self.moved.copy(theta)
        # The walk's model of a curved penalty is only quadratic, so its end may be worse than a
        # share of its first leg, which ends where a group would vanish.
        if not self.face.penalty.is_separable:
            for _ in range(MAX_CUTS):
                short_rise = self.rise_to(theta, self.first_leg)
                if short_rise < 0:
                    break
                self.first_leg.scale(1.0 / 3)
                self.first_leg.add(2.0 / 3, self.x)
        cdef double rise = self.rise_to(theta, self.trial)
        self.is_solved = not short_rise < min(rise, 0)
        if not self.is_solved:
            self.trial.copy(self.first_leg)
            rise = self.rise_to(theta, self.trial)
        if not rise < 0:
            return 0
        self.x.copy(self.trial)
        self.slope.add(stretch, self.bend)
        return -rise

    cdef double rise_to(self, Matrix theta, Vector end) except? -1 nogil:
        """Of the subproblem. The move there times the Hessian is left in `bend`."""
        self.move.copy(end)
        self.move.add(-1, self.x)
        self.dense.blocks.multiply(self.move, self.bend)
        self.face.subset.scatter(end, self.moved)
        cdef double rise = self.move.dot(self.slope) + self.stretch * self.move.dot(self.bend) / 2
        return rise + self.face.penalty.rise(theta, self.moved)

    cdef int walk(self) except -1 nogil:
        """Find the `trial`. There the model's gradient on the active set is the `residual`."""
        cdef size member, block, s
        cdef const int32_t *starts
        cdef Edge edge
        self.trial.copy(self.x)
        self.residual.copy(self.slope)
        self.residual.add(1, self.face.slope)
        self.newton.resize(self.x.length)
        for block in range(self.dense.blocks.count):
            self.solve_block(block)
        self.first_leg.length = 0
        while True:
            edge = self.face.nearest_edge(self.trial, self.newton)
            self.trial.add(min(edge.room, 1), self.newton)
            self.face.land(self.trial, Edge(INFINITY, -1, -1, 0))
            if not (self.first_leg.length or (edge.room < 1 and edge.member >= 0)):
                self.first_leg.copy(self.trial)
            if not edge.room < 1:
                return 0
            self.newton.scale(1 - edge.room)
            self.residual.scale(1 - edge.room)
            if edge.member >= 0:
                self.dense.factor.remove(edge.member)
                self.solve_block(self.dense.blocks.block_of(edge.member))
            else:  # what is left of the group goes to zero at once
                starts = &self.face.unit_starts.at[edge.unit]
                for s in range(starts[0], starts[1]):
                    member = self.face.unit_members.at[s]
                    self.dense.blocks.add_column(
                        member, -self.stretch * self.trial.at[member], self.residual
                    )
                    if self.dense.factor.has(member):
                        self.dense.factor.remove(member)
                for block in range(self.dense.blocks.count):
                    self.solve_block(block)
            self.face.land(self.trial, edge)
            self.face.penalty.pool.poll()

    cdef void solve_block(self, size block) noexcept nogil:
        cdef size first = self.dense.blocks.starts.at[block], member
        for member in range(first, first + self.dense.blocks.order(block)):
            self.newton.at[member] = -self.residual.at[member] / self.stretch
        self.dense.factor.solve_block(block, self.newton.at)
        self.work += self.x.length + self.dense.factor.counts.at[block] ** 2.0
