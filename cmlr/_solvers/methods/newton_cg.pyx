"""Truncated Newton-CG on a sketch of the Hessian, which is drawn anew for each step."""
cimport cython

from ..._loss.costs cimport cost_of_entry
from ..._loss.subset cimport CoefficientSubset
from ..._objective.objective cimport Objective, Point
from ..._runtime.buffer cimport Vector
from ..._runtime.kernels cimport size
from ..curvature.sketched cimport SketchedSystem
from ..line_search cimport Direction
from ..plan cimport MOST_ENTRIES, Plan
from .method cimport Method

cdef double SHORT = 20  # steps; a fit that needs more has too small a sketch, which then grows


@cython.final
cdef class NewtonCG(Method):
    cdef SketchedSystem system
    cdef size n_sketches

    def __init__(self, Objective objective, double phase):
        Method.__init__(self, objective, phase)
        self.system = SketchedSystem(objective)

    @property
    def name(self):
        return "Newton-CG"

    cdef bint rebuild(self, Point point, Plan plan, double blend) except -1 nogil:
        if not self.system.suits():
            return False
        self.plan, self.n_sketches = plan, self.n_sketches + 1
        cdef double grown = plan.n_entries * (self.n_sketches / SHORT) ** 2
        grown = min(grown, MOST_ENTRIES * self.objective.shape.n_rows)
        self.plan.n_entries = max(plan.n_entries, <size>grown)
        self.system.rebuild(point.theta, self.plan.n_entries, blend, self.next_phase())
        return True

    cdef int direction(self, Point point, Direction out) except -1 nogil:
        self.system.solve(point.gradient, out.step)
        out.step.scale(-1)
        self.objective.penalty.recentre(out.step)
        out.slope = point.gradient.dot(out.step)
        return 0

    cdef void restart(self, bint is_near) noexcept nogil:
        self.n_sketches = 0

    cdef double cost(self) noexcept nogil:
        return self.system.n_iterations * self.plan.n_entries * cost_of_entry(self.objective.shape)

    cdef void release(self) noexcept nogil:
        self.system.discard()

    cdef int apply_inverse(self, CoefficientSubset subset, Vector x, Vector out) except -1 nogil:
        """Every column has a ridge, so a proof needs only the intercepts' part."""
        cdef size member
        out.copy(x)
        for member in range(subset.count):
            if subset.rows.at[member] == self.objective.shape.n_columns:
                out.at[member] *= self.system.intercept_inverse(subset.vectors.at[member])
        return 0
