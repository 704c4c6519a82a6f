"""L-BFGS, with a preconditioner M for its first matrix (Nocedal and Wright, section 7.2).

If M is the exact Hessian and each step gets a new one, that is Newton's method.
"""
from libc.math cimport INFINITY, fabs

from ..._loss.costs cimport cost_of_pass, cost_of_prox
from ..._objective.objective cimport Objective
from ..._penalties.face cimport Face
from ..plan cimport BY_CLASS, DIAGONAL, WHOLE, Plan

cdef double PER_PAIR = 3  # nanoseconds for each coefficient; the history may cost as much as a pass
# A whole Hessian has changed if a decrease is above this share of the last. Near the optimum a
# fresh one gains two digits a step, and further out a few tenths.
cdef double NEAR_SLOW = 0.1, SLOW = 0.8
cdef double ROUGH = 3e-3  # after a larger relative decrease, one that has misled before is stale
cdef double SLIVER = 0.05  # a step cut below this shows that the sample missed a crucial term
cdef double SINGULAR = 1e-13  # a pivot with less of its column's curvature is float64's rounding
cdef size REFINEMENTS = 40  # iterations in a valley; a sampled Hessian gains a digit in about two


cdef class QuasiNewton(Method):
    """M is taken to be off by the factor `stretch`. Once the method `is_in_valley` that rounding
    hides from M, conjugate gradients finish each direction."""

    def __init__(self, Objective objective, double phase):
        Method.__init__(self, objective, phase)
        self.penalty, self.oversampling, self.stretch = objective.penalty, 1, 1
        self.preconditioner, self.history = Preconditioner(objective), History()
        self.modified, self.solved = Matrix(objective.pool), Matrix(objective.pool)

    @property
    def name(self):
        forms = {DIAGONAL: "a diagonal", BY_CLASS: "a block per class", WHOLE: "the whole Hessian"}
        name = "Newton" if self.plan.is_newton else f"quasi-Newton on {forms[self.plan.form]}"
        return name if self.penalty.is_smooth else f"proximal {name}"

    cdef void restart(self, bint is_near) noexcept nogil:
        self.forget()
        self.is_near, self.last_decrease = is_near, INFINITY
        self.is_rough = self.is_exact = False
        self.is_in_valley &= is_near
        self.oversampling = self.oversampling if is_near else 1

    cdef void forget(self) noexcept nogil:
        self.history.slots.length, self.stretch = 0, 1

    cdef bint rebuild(self, Point point, Plan plan, double blend) except -1 nogil:
        if plan.form != DIAGONAL:  # new blocks know better than the history
            self.forget()
        self.plan, self.age = plan, 0
        self.is_exact = self.preconditioner.rebuild(
            point, plan, blend, self.next_phase(), self.oversampling
        )
        return True

    cdef int direction(self, Point point, Direction out) except -1 nogil:
        self.propose(point, out)
        self.has_newton_step = self.is_exact
        if self.is_in_valley and self.is_singular():
            if self.penalty.is_smooth:
                out.end.set_sum(point.theta, 1, out.step)
            while self.refine(point, out):
                out.step.set_sum(out.end, -1, point.theta)
            out.aim(point, self.penalty)
            if not out.slope < 0:
                self.propose(point, out)
        return 0

    cdef int propose(self, Point point, Direction out) except -1 nogil:
        self.history.first_loop(point.gradient, point.gradient, -1 / self.stretch, self.modified)
        self.preconditioner.solve(self.modified, out.step)
        self.history.second_loop(out.step)
        self.penalty.recentre(out.step)
        out.slope = point.gradient.dot(out.step)
        return 0

    cdef bint refine(self, Point point, Direction direction) except -1 nogil:
        """Carry the direction on towards Newton's. Return whether it met an edge of its face."""
        if self.newton is None:
            with gil:
                self.newton = NewtonSystem(self.objective, Face(self.penalty))
        self.newton.face.choose_active(direction.end, self.objective.shape.order)
        self.newton.face.describe(direction.end)
        self.restrict_to(direction.end)
        self.objective.hessian_product(point.theta, direction.step, self.solved, -INFINITY)
        self.penalty.add_to(direction.step, self.solved)
        self.solved.set_sum(self.solved, 1, point.gradient)
        self.newton.start(self, point.theta, direction.end, self.solved)
        self.newton.subset.gather(direction.end, self.newton.step)
        self.newton.keeps_to_face = True
        self.newton.iterate(
            REFINEMENTS, SINGULAR / 100 * self.newton.subset.count * fabs(point.value)
        )
        self.newton.face.land(self.newton.step, self.newton.edge)
        self.newton.subset.scatter(self.newton.step, direction.end)
        return self.newton.edge.room < INFINITY

    cdef int observe(
        self, Point new, Point old, Direction direction, double length
    ) except -1 nogil:
        cdef double decrease = -length * direction.slope / 2 / fabs(old.value), slope_left
        cdef double slow = NEAR_SLOW if self.is_near else SLOW
        cdef bint is_slow = self.age and decrease > slow * self.last_decrease
        if self.plan.form == WHOLE and self.is_singular() and not self.is_in_valley:
            slope_left = new.gradient.dot(direction.step)
            slope_left += self.penalty.rise(old.theta, new.theta) / length
            self.is_in_valley = slope_left < direction.slope / 2
        self.is_rough |= self.plan.form == WHOLE and length < 1
        self.is_stale = self.plan.is_newton or (self.preconditioner.is_sampled and length < SLIVER)
        if self.plan.form == WHOLE:
            self.is_stale |= length < 1 or is_slow or (self.is_rough and decrease > ROUGH)
        if length < SLIVER and (not self.age or self.plan.form != WHOLE):
            self.oversampling = min(4 * self.oversampling, 1e12)
        self.age, self.last_decrease, self.is_exact = self.age + 1, decrease, False
        if self.plan.is_newton:
            return 0
        old.theta.set_sum(new.theta, -1, old.theta)
        old.gradient.set_sum(new.gradient, -1, old.gradient)
        if self.plan.form != WHOLE:
            self.stretch = self.preconditioner.stretch(old.theta, old.gradient)
            self.stretch /= old.theta.dot(old.gradient)
        self.penalty.add_curvature_times(new.theta, old.theta, old.gradient)
        cdef double per_pair = PER_PAIR * new.theta.view.n_rows * new.theta.view.n_columns
        cdef double n_affordable = cost_of_pass(self.objective.shape) / per_pair
        if not self.penalty.is_separable:
            n_affordable += cost_of_prox(self.objective.shape) / per_pair
        if not (self.history.add(old.theta, old.gradient, n_affordable) and self.stretch > 0):
            self.forget()
        return 0

    cdef void note_poor_direction(self, bint has_failed) noexcept nogil:
        self.is_in_valley |= self.is_singular()
        if has_failed:
            self.forget()

    cdef void release(self) noexcept nogil:
        self.history.release()
        self.modified.discard()
        self.preconditioner.diagonal.moments.discard()

    cdef bint is_singular(self) noexcept nogil:
        return not self.objective.is_float32 and self.least_pivot() < SINGULAR

    cdef int apply_inverse(self, CoefficientSubset subset, Vector x, Vector out) except -1 nogil:
        self.modified.zeros(self.objective.shape.n_columns + 1, subset.n_vectors, False)
        subset.scatter(x, self.modified)
        self.preconditioner.solve(self.modified, self.solved)
        return subset.gather(self.solved, out)

    cdef double least_pivot(self) noexcept nogil:
        return self.preconditioner.least_pivot()
