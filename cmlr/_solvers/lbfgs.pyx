"""L-BFGS around the preconditioner (Nocedal and Wright, algorithm 7.4).

The history holds the latest steps s and the changes y that they caused in the gradient. Each of the
two loops is written as one product with the whole history, which halves the memory traffic.

Under a non-smooth penalty, a proximal step takes the place of the solve between the loops. It finds
the active set. Once that has settled, the method is plain L-BFGS on it.
"""
cimport cython
from libc.stdint cimport int32_t

from .._runtime.kernels cimport size
from .._loss.costs cimport cost_of_pass

cdef size LEAST_HISTORY = 3
cdef double PER_PAIR = 3  # nanoseconds that a pair costs a step, for each coefficient
cdef double MUCH = 1e-4  # of the objective: a step that gains more is far from the last


@cython.final
cdef class Lbfgs:
    """`slots` lists the pairs, oldest first. products[a][b] is s_a . y_b, where a is no younger."""

    def __init__(self, Preconditioner preconditioner):
        self.preconditioner, self.penalty = preconditioner, preconditioner.penalty
        self.proximal = None if self.penalty.is_smooth else Proximal(preconditioner)
        self.steps, self.changes, self.slots = Stack(), Stack(), Indices()
        self.alpha, self.beta, self.row = Vector(), Vector(), Vector()
        self.modified, self.stretch = Matrix(self.penalty.pool), 1
        self.row.resize(self.penalty.n_vectors)

    cpdef void forget(self) noexcept nogil:
        self.slots.length, self.stretch = 0, 1
        if self.proximal is not None:
            self.proximal.is_settled = False

    cdef void discard(self) noexcept nogil:
        """Forget, and free the memory."""
        self.slots.length = self.steps.like.n_rows = 0
        self.steps.discard()
        self.changes.discard()

    cpdef int learn(self, Point new, Point old, bint is_stretched) except -1 nogil:
        """From a step between two points. The old one is overwritten, with s and y.

        A preconditioner that `is_stretched` is also taken to be off by a factor.
        """
        cdef size depth, slot = self.slots.length, i
        if not self.steps.holds_the_like_of(new.theta):
            # With many coefficients, a long history would cost more than the pass.
            depth = LEAST_HISTORY + <size>(
                cost_of_pass(self.preconditioner.objective.shape)
                / (PER_PAIR * new.theta.view.n_rows * new.theta.view.n_columns)
            )
            self.steps.reset(new.theta, min(depth, MOST_HISTORY))
            self.changes.reset(new.theta, self.steps.depth)
            slot = self.slots.length = 0
        if slot == self.steps.depth:
            slot, self.slots.length = self.slots.at[0], self.slots.length - 1
            for i in range(self.slots.length):
                self.slots.at[i] = self.slots.at[i + 1]
        self.slots.append(slot)
        old.theta.set_sum(new.theta, -1, old.theta)
        old.gradient.set_sum(new.gradient, -1, old.gradient)
        if is_stretched:
            self.stretch = self.preconditioner.stretch(old.theta, old.gradient)
            self.stretch /= old.theta.dot(old.gradient)
        self.penalty.add_curvature_times(new.theta, old.theta, old.gradient)
        self.steps.store(slot, old.theta)
        self.changes.store(slot, old.gradient)
        self.steps.dots(self.slots.length, old.gradient, self.alpha)
        for i in range(self.slots.length):
            self.products[i][slot] = self.alpha.at[i]
        # Only rounding can do this to a convex objective.
        if not (self.products[slot][slot] > 0 and self.stretch > 0):
            self.forget()
        return 0

    cpdef int find_direction(self, Point point, Direction out) except -1 nogil:
        if not self.steps.holds_the_like_of(point.theta):
            self.slots.length = 0
        if self.penalty.is_smooth:
            return self.smooth_direction(point, out)
        if not self.proximal_direction(point, out):
            self.slots.length = 0
            self.proximal_direction(point, out)
        return 0

    cdef int smooth_direction(self, Point point, Direction out) except -1 nogil:
        self.first_loop(point.gradient)
        self.alpha.scale(1 / self.stretch)
        self.changes.combine(self.alpha, -1 / self.stretch, point.gradient, self.modified)
        self.alpha.scale(self.stretch)
        self.preconditioner.solve(self.modified, out.step)
        self.second_loop(out.step)
        self.penalty.recentre(out.step)
        out.slope = point.gradient.dot(out.step)
        return 0

    cdef bint proximal_direction(self, Point point, Direction out) except -1 nogil:
        """Return False if the history belongs to another active set, and spoils the step."""
        cdef size n_rows = point.theta.view.n_rows, j, k
        self.modified.zeros_like(point.theta)
        if self.slots.length:
            for j in range(n_rows):
                self.penalty.kkt_violation(point.theta, point.gradient, j, self.row)
                for k in range(self.row.length):
                    self.modified.row(j)[k] = self.row.at[k]
        self.first_loop(self.modified)
        self.alpha.scale(-1)
        self.changes.combine(self.alpha, 1, point.gradient, self.modified)
        self.alpha.scale(-1)
        self.proximal.solve(point.theta, self.modified, self.stretch, MUCH * point.value, out.end)
        if not self.slots.length:
            out.aim(point, self.penalty)
            return True
        self.modified.swap(out.end)
        out.step.set_sum(self.modified, -1, point.theta)
        self.second_loop(out.step)
        out.step.set_sum(point.theta, 1, out.step)
        out.end.copy(out.step)
        for j in range(n_rows):
            self.penalty.project(self.modified, out.end, j)
        self.modified.set_sum(out.end, -1, out.step)
        out.aim(point, self.penalty)
        return self.stretch * self.preconditioner.square(self.modified) < -out.slope

    cdef int first_loop(self, Matrix slope) except -1 nogil:
        """Find the alpha for which slope - Y alpha is orthogonal to the steps, newest first."""
        self.steps.dots(self.slots.length, slope, self.alpha)
        cdef const int32_t *slots = self.slots.at
        cdef double *alpha = self.alpha.at
        cdef size i, later
        for i in reversed(range(self.slots.length)):
            for later in range(i + 1, self.slots.length):
                alpha[slots[i]] -= self.products[slots[i]][slots[later]] * alpha[slots[later]]
            alpha[slots[i]] /= self.products[slots[i]][slots[i]]
        return 0

    cdef int second_loop(self, Matrix step) except -1 nogil:
        """Add the multiples beta of the steps that make the secant equations hold, oldest first."""
        if not self.slots.length:
            return 0
        self.changes.dots(self.slots.length, step, self.beta)
        cdef const int32_t *slots = self.slots.at
        cdef double *beta = self.beta.at
        cdef size i, earlier, own
        for i in range(self.slots.length):
            own = slots[i]
            for earlier in range(i):
                beta[own] += self.products[slots[earlier]][own] * beta[slots[earlier]]
            beta[own] = -self.alpha.at[own] - beta[own] / self.products[own][own]
        return self.steps.combine(self.beta, 1, step, step)
