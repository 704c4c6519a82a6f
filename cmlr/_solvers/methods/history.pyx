"""The history of L-BFGS: the latest steps s, and the changes y that they caused in the gradient.

Each loop of the two-loop recursion (Nocedal and Wright, algorithm 7.4) is written as one product
with the whole history, which halves the memory traffic.
"""
cimport cython
from libc.stdint cimport int32_t

from ..._runtime.kernels cimport size


@cython.final
cdef class History:
    """`slots` lists the pairs, oldest first. products[a][b] is s_a . y_b, where a is no younger."""

    def __init__(self):
        self.steps, self.changes, self.slots = Stack(), Stack(), Indices()
        self.alpha, self.beta = Vector(), Vector()

    cpdef bint add(self, Matrix step, Matrix change, double n_affordable) except -1 nogil:
        """Return whether the pair shows curvature, which only rounding can prevent."""
        cdef size slot = self.slots.length, i
        if not self.steps.holds_the_like_of(step):
            self.steps.reset(step, <size>min(LEAST_PAIRS + n_affordable, MOST_PAIRS))
            self.changes.reset(step, self.steps.depth)
            slot = self.slots.length = 0
        if slot == self.steps.depth:
            slot, self.slots.length = self.slots.at[0], self.slots.length - 1
            for i in range(self.slots.length):
                self.slots.at[i] = self.slots.at[i + 1]
        self.slots.append(slot)
        self.steps.store(slot, step)
        self.changes.store(slot, change)
        self.steps.dots(self.slots.length, change, self.alpha)
        for i in range(self.slots.length):
            self.products[i][slot] = self.alpha.at[i]
        return self.products[slot][slot] > 0

    cdef void release(self) noexcept nogil:
        self.slots.length = self.steps.like.n_rows = 0
        self.steps.discard()
        self.changes.discard()

    cpdef int first_loop(
        self, Matrix slope, Matrix gradient, double scale, Matrix out
    ) except -1 nogil:
        """out = scale * (gradient - Y alpha), where slope - Y alpha is orthogonal to the steps."""
        if not self.steps.holds_the_like_of(slope):
            self.slots.length = 0
        self.steps.dots(self.slots.length, slope, self.alpha)
        cdef const int32_t *slots = self.slots.at
        cdef double *alpha = self.alpha.at
        cdef size i, later
        for i in reversed(range(self.slots.length)):
            for later in range(i + 1, self.slots.length):
                alpha[slots[i]] -= self.products[slots[i]][slots[later]] * alpha[slots[later]]
            alpha[slots[i]] /= self.products[slots[i]][slots[i]]
        self.beta.copy(self.alpha)
        self.beta.scale(-scale)
        return self.changes.combine(self.beta, scale, gradient, out)

    cpdef int second_loop(self, Matrix step) except -1 nogil:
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
