"""The shifts of coefficients that change no probability, and the one that gives the least norm.

x holds the coefficients of some features that sum to one in every row, as a column's levels do. A
shift adds a[j] + b[k] to x[j, k]. The softmax ignores a, and the intercepts make up for b. This
minimises

    sum(weight[j] * |x[j, k]| + ridge * x[j, k]^2 / 2)

over all shifts, with a ridge so small that it only chooses among the minima of the first term.

That is the dual of a flow problem, with a node for each level and class and an arc for each
coefficient. The relaxation method solves it (Bertsekas, Network Optimization, chapter 9): an arc's
flow is a slope of its term, and x is optimal once such flows balance at every node. Nodes that
cannot pass on their excess are shifted together.
"""
import numpy as np

cimport cython
from libc.math cimport INFINITY, fabs, fmax, fmin, sqrt
from libc.stdint cimport int32_t

from .._runtime.kernels cimport size

cdef double NOISE = 1e-12  # relative differences below this are rounding
cdef double TIE_BREAK = 1e-3  # the ridge's slope along any shift, at most, in least weights
cdef int MAX_ROUNDS = 200  # each gains a constant factor, and every round's result is valid

cdef enum:
    UNSEEN, ON_PATH, SEEN


@cython.final
cdef class Shifts:
    """`weight` and `scale` have an entry per column of X, and the bounds are on theta."""

    cdef const double[::1] column_weight, column_scale
    cdef const double[:, ::1] column_low, column_high
    cdef bint is_bounded, is_grouped
    cdef size n_levels, n_vectors
    cdef double ridge, resolution
    cdef double[::1] x, weight, low, high, flow  # for each arc, level by level
    cdef double[::1] excess  # for each node: the levels, and then the classes
    cdef size[::1] next_arc, line
    cdef signed char[::1] state, sign

    def __cinit__(self, weight, scale, bounds, size n_vectors, bint is_grouped, size most_levels):
        self.column_weight, self.column_scale = weight, scale
        self.n_vectors, self.is_grouped, self.is_bounded = n_vectors, is_grouped, bounds is not None
        if self.is_bounded:
            self.column_low, self.column_high = bounds
        n_arcs, n_nodes = most_levels * n_vectors, most_levels + n_vectors
        self.x, self.weight, self.low, self.high, self.flow = np.empty((5, n_arcs))
        self.line, self.sign = np.empty(n_arcs, np.intp), np.empty(n_arcs, np.int8)
        self.excess, self.next_arc = np.empty(n_nodes), np.empty(n_nodes, np.intp)
        self.state = np.empty(n_nodes, np.int8)

    def settle_each(
        self, double[:, ::1] theta, const int32_t[::1] columns, const unsigned char[::1] is_chosen
    ):
        """Shift each row of theta whose column is chosen, by one number for all the classes."""
        cdef int32_t row
        with nogil:
            for row in range(columns.shape[0]):
                if is_chosen[columns[row]] and self.load(theta, &row, &columns[row], 1):
                    if self.shift_level(0):
                        self.store(theta, &row, &columns[row])

    def settle_levels(
        self, double[:, ::1] theta, const int32_t[::1] rows, const int32_t[::1] columns
    ):
        """Shift these rows of theta. Return what that adds to each class's score."""
        before = np.array(theta[rows[0]])
        with nogil:
            if self.load(theta, &rows[0], &columns[0], rows.shape[0]):
                self.relax()
                self.store(theta, &rows[0], &columns[0])
        return (theta[rows[0]] - before) * self.column_scale[columns[0]]

    cdef bint load(
        self, double[:, ::1] theta, const int32_t *rows, const int32_t *columns, size n_levels
    ) noexcept nogil:
        """In the user's units. Return whether there is anything to shift."""
        cdef double total = 0, largest = 0, least_weight = INFINITY, scale, weight
        cdef size j, k, at
        self.n_levels = n_levels
        for j in range(n_levels):
            # A group's norm has ties only where centring keeps it, which `store` checks.
            weight = 0 if self.is_grouped else self.column_weight[columns[j]]
            least_weight = fmin(least_weight, weight) if weight else least_weight
            scale = self.column_scale[columns[j]]
            for k in range(self.n_vectors):
                at = j * self.n_vectors + k
                self.x[at], self.weight[at] = theta[rows[j], k] * scale, weight
                self.low[at], self.high[at] = -INFINITY, INFINITY
                if self.is_bounded:
                    self.low[at] = self.column_low[columns[j], k] * scale
                    self.high[at] = self.column_high[columns[j], k] * scale
                total, largest = total + fabs(self.x[at]), fmax(largest, fabs(self.x[at]))
        self.ridge = TIE_BREAK * (least_weight if least_weight < INFINITY else 1) / total
        self.resolution = NOISE * largest
        for at in range(n_levels * self.n_vectors):
            self.put(at, self.x[at])
        return 0 < self.ridge < INFINITY and self.resolution > 0

    cdef void store(
        self, double[:, ::1] theta, const int32_t *rows, const int32_t *columns
    ) noexcept nogil:
        """Unless the penalty would rise, as it can where weights differ by less than the ridge."""
        cdef double before = 0, after = 0
        cdef size j, k
        for j in range(self.n_levels):
            after += self.column_weight[columns[j]] * self.norm(&self.x[j * self.n_vectors])
            before += (
                self.column_weight[columns[j]] * self.norm(&theta[rows[j], 0])
                * self.column_scale[columns[j]]
            )
        if after > before * (1 + NOISE):
            return
        for j in range(self.n_levels):
            for k in range(self.n_vectors):
                theta[rows[j], k] = self.x[j * self.n_vectors + k] / self.column_scale[columns[j]]

    cdef double norm(self, const double *row) noexcept nogil:
        cdef double total = 0
        cdef size k
        for k in range(self.n_vectors):
            total += row[k] * row[k] if self.is_grouped else fabs(row[k])
        return sqrt(total) if self.is_grouped else total

    cdef inline void put(self, size at, double value) noexcept nogil:
        """A value that only rounding keeps from zero or a bound lands there."""
        if fabs(value) < self.resolution:
            value = 0
        if value < self.low[at] + self.resolution:
            value = self.low[at]
        self.x[at] = self.high[at] if value > self.high[at] - self.resolution else value

    cdef inline double slope(self, size at, int way) noexcept nogil:
        """Of an arc's term, on the side above x if `way` is 1, or below it if that is -1."""
        cdef double x = self.x[at]
        if x == (self.high[at] if way > 0 else self.low[at]):
            return way * INFINITY
        return self.ridge * x + self.weight[at] * (way if x == 0 else 1 if x > 0 else -1)

    cdef void relax(self) noexcept nogil:
        cdef size j, k
        for _ in range(MAX_ROUNDS):
            for k in range(self.n_vectors):
                self.shift_class(k)
            if self.n_vectors == 1:
                return
            for j in range(self.n_levels):
                self.shift_level(j)
            self.balance()
            if not self.shift_seen():
                return

    cdef bint shift_level(self, size j) noexcept nogil:
        cdef size k
        for k in range(self.n_vectors):
            self.line[k], self.sign[k] = j * self.n_vectors + k, 1
        return self.descend(self.n_vectors)

    cdef bint shift_class(self, size k) noexcept nogil:
        cdef size j
        for j in range(self.n_levels):
            self.line[j], self.sign[j] = j * self.n_vectors + k, 1
        return self.descend(self.n_levels)

    cdef bint shift_seen(self) noexcept nogil:
        """Shift the nodes that an excess can reach, which moves their arcs to the others."""
        cdef size count = 0, j, k
        for j in range(self.n_levels):
            for k in range(self.n_vectors):
                if self.state[j] != self.state[self.n_levels + k]:
                    self.line[count] = j * self.n_vectors + k
                    self.sign[count] = -1 if self.state[j] == SEEN else 1
                    count += 1
        return self.descend(count)

    cdef bint descend(self, size count) noexcept nogil:
        """Move the arcs of `line` by `sign` times the best step. Return whether they moved."""
        cdef bint has_moved = False
        while self.advance(count, 1) or self.advance(count, -1):
            has_moved = True
        return has_moved

    cdef bint advance(self, size count, int direction) noexcept nogil:
        """Go downhill as far as the minimum or the next corner."""
        cdef double slope = 0, noise = 0, room = INFINITY, term, x
        cdef size s, at
        cdef int way
        for s in range(count):
            at, way = self.line[s], direction * self.sign[s]
            x, term = self.x[at], way * self.slope(at, way)
            slope, noise = slope + term, noise + NOISE * fabs(term)
            room = fmin(room, self.high[at] - x if way > 0 else x - self.low[at])
            if way * x < 0 and self.weight[at]:
                room = fmin(room, fabs(x))
        cdef double step = fmin(room, -slope / (self.ridge * count))
        if not (slope < -noise and step >= self.resolution):
            return False
        for s in range(count):
            self.put(self.line[s], self.x[self.line[s]] + direction * self.sign[s] * step)
        return True

    cdef void balance(self) noexcept nogil:
        """Push as much excess to deficits as the arcs allow, and mark what it reaches."""
        cdef size n_nodes = self.n_levels + self.n_vectors, node, at
        cdef double noise = 0, amount, pushed = INFINITY
        self.excess[:n_nodes] = 0
        for at in range(self.n_levels * self.n_vectors):
            self.flow[at] = fmin(fmax(0, self.slope(at, -1)), self.slope(at, 1))
            self.excess[at // self.n_vectors] += self.flow[at]
            self.excess[self.n_levels + at % self.n_vectors] -= self.flow[at]
            noise = fmax(noise, NOISE * n_nodes * fabs(self.flow[at]))
        while pushed > noise:
            self.state[:n_nodes], self.next_arc[:n_nodes], pushed = UNSEEN, 0, 0
            for node in range(n_nodes):
                if self.excess[node] > noise:
                    amount = self.push(node, self.excess[node])
                    self.excess[node] -= amount
                    pushed += amount

    cdef double push(self, size node, double amount) noexcept nogil:
        """Return how much of the amount this node, and those behind it, take."""
        cdef bint is_level = node < self.n_levels
        cdef int way = -1 if is_level else 1
        cdef double rest = amount - fmin(amount, fmax(-self.excess[node], 0)), room, taken
        cdef size other, at
        self.excess[node] += amount - rest
        self.state[node] = ON_PATH
        while rest > 0 and self.next_arc[node] < (self.n_vectors if is_level else self.n_levels):
            if is_level:
                other = self.n_levels + self.next_arc[node]
                at = node * self.n_vectors + self.next_arc[node]
            else:
                other = self.next_arc[node]
                at = other * self.n_vectors + node - self.n_levels
            room = way * (self.slope(at, way) - self.flow[at])
            if room > NOISE * fabs(self.flow[at]) and self.state[other] != ON_PATH:
                taken = self.push(other, fmin(rest, room))
                self.flow[at] += way * taken
                rest -= taken
            self.next_arc[node] += rest > 0
        self.state[node] = SEEN
        return amount - rest
