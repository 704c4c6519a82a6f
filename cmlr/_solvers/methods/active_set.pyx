"""A Newton step of the proximal subproblem on its active set, where the penalty is smooth.

It is the active-set method for quadratic programs (Nocedal and Wright, section 16.5): go towards the
minimum on the face, and at an edge drop what has met it. One factorisation serves all the drops.
That matters where the Hessian is singular, since each flat direction ends only at an edge.
"""
cimport cython
from libc.math cimport INFINITY

from ..._penalties.face cimport Edge

cdef size MAX_CUTS = 8  # each to a third; a step that must be cut further is left to the sweeps


@cython.final
cdef class ActiveSet:
    """It moves the subset's values `x`, and keeps the quadratic's gradient `slope` in step."""

    def __init__(self, DenseHessian dense, Vector x, Vector slope):
        self.dense, self.face, self.x, self.slope = dense, dense.face, x, slope
        self.residual, self.newton, self.trial = Vector(), Vector(), Vector()
        self.move, self.bend, self.moved = Vector(), Vector(), Matrix(dense.objective.pool)

    cdef double step(self, Matrix theta, double stretch) except? -1 nogil:
        """Return the decrease, and say whether the face `is_solved`. theta holds x."""
        cdef double length = 1, rise
        cdef size _
        self.stretch = stretch
        self.dense.restrict_to(theta)
        self.face.describe(theta)
        self.walk()
        self.moved.copy(theta)
        self.move.copy(self.trial)
        self.move.add(-1, self.x)
        self.dense.blocks.multiply(self.move, self.bend)
        # The walk's model of a curved penalty is only quadratic, so the trial may be too far.
        for _ in range(MAX_CUTS):
            self.face.subset.scatter(self.trial, self.moved)
            rise = length * (
                self.move.dot(self.slope) + length * stretch * self.move.dot(self.bend) / 2
            )
            rise += self.face.penalty.rise(theta, self.moved)
            self.is_solved = length == 1
            if rise < 0:
                self.x.copy(self.trial)
                self.slope.add(length * stretch, self.bend)
                return -rise
            length /= 3
            self.trial.copy(self.x)
            self.trial.add(length, self.move)
        self.is_solved = True
        return 0

    cdef int walk(self) except -1 nogil:
        """Find the `trial`. There the model's gradient on the active set is the `residual`."""
        cdef size member, block, s
        cdef Edge edge
        self.trial.copy(self.x)
        self.residual.copy(self.slope)
        self.residual.add(1, self.face.slope)
        self.newton.resize(self.x.length)
        for block in range(self.dense.blocks.count):
            self.solve_block(block)
        while True:
            edge = self.face.nearest_edge(self.trial, self.newton)
            if edge.room >= 1:
                self.trial.add(1, self.newton)
                self.face.land(self.trial, Edge(INFINITY, -1, -1, 0))
                return 0
            self.trial.add(edge.room, self.newton)
            self.newton.scale(1 - edge.room)
            self.residual.scale(1 - edge.room)
            if edge.member >= 0:
                self.dense.factor.remove(edge.member)
                self.solve_block(self.dense.blocks.block_of(edge.member))
            else:  # what is left of the group goes to zero at once
                for s in range(self.face.unit_starts.at[edge.unit], self.face.unit_starts.at[edge.unit + 1]):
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
        cdef size member
        for member in range(self.dense.blocks.starts.at[block], self.dense.blocks.starts.at[block + 1]):
            self.newton.at[member] = -self.residual.at[member] / self.stretch
        self.dense.factor.solve_block(block, self.newton.at)
