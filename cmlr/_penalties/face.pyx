"""A subset of the coefficients, as the penalty sees them.

The face of a point is where the same coefficients are active: off their bounds, and off the corners
of the penalty. There the penalty is smooth, and Newton's method applies.
"""
cimport cython
from libc.math cimport INFINITY

from .penalty cimport clip


@cython.final
cdef class Face:
    """Fill its `subset`, and then `finish`.

    The members fall into units, which the penalty takes one at a time: groups, or single
    coefficients if it is separable. Unit u has `unit_members` from unit_starts[u] on.
    """

    def __init__(self, Penalty penalty, CoefficientSubset subset=None):
        self.penalty, self.subset = penalty, subset or CoefficientSubset()
        self.groups, self.group_starts = Indices(), Indices()
        self.listed, self.places = Indices(), Indices()  # the members by group, and where in it
        self.unit_starts, self.unit_members = self.group_starts, self.listed
        if penalty.is_separable:
            self.unit_starts = self.unit_members = Indices()
        self.slope, self.low, self.high, self.scratch = Vector(), Vector(), Vector(), Vector()
        self.metric, self.linear, self.x = Vector(), Vector(), Vector()
        self.zeros = Matrix(penalty.pool)

    cdef int add_active(self, Matrix theta, Group group) except -1 nogil:
        cdef size n_vectors = self.penalty.n_vectors, at
        self.scratch.resize(self.penalty.count(group))
        if self.penalty.mark_active(theta, group, self.scratch):
            for at in range(self.scratch.length):
                if self.scratch.at[at]:
                    self.subset.add(group.first + at // n_vectors, at % n_vectors)
        return 0

    cdef int choose_active(self, Matrix theta, size order) except -1 nogil:
        """All the active coefficients in the first `order` rows."""
        cdef size at
        self.subset.clear(self.penalty.n_vectors)
        for at in range(self.penalty.n_groups):
            if self.penalty.group(at).first < order:
                self.add_active(theta, self.penalty.group(at))
        self.subset.finish()
        return self.finish()

    cdef int choose_movable(self, Matrix theta, Matrix gradient, size order) except -1 nogil:
        self.subset.clear(self.penalty.n_vectors)
        self.penalty.find_movable(theta, gradient, order, self.subset)
        self.subset.finish()
        return self.finish()

    cpdef int finish(self) except -1 nogil:
        """Once the subset is finished."""
        cdef size n_vectors = self.penalty.n_vectors, count = 0, rank, j, k
        cdef Group group = Group(0, 0)
        self.metric.resize(1)
        self.linear.resize(1)
        self.x.resize(1)
        self.groups.length = self.group_starts.length = 0
        self.listed.fill(self.subset.count, 0)
        self.places.fill(self.subset.count, 0)
        for rank in range(self.subset.used_rows.length):
            j = self.subset.used_rows.at[rank]
            if j >= group.stop:
                group = self.penalty.group_of(j)
                self.groups.append(group.first)
                self.group_starts.append(count)
            for k in range(n_vectors):
                if self.subset.find(rank, k) >= 0:
                    self.listed.at[count] = self.subset.find(rank, k)
                    self.places.at[count], count = (j - group.first) * n_vectors + k, count + 1
        self.group_starts.append(count)
        self.n_units = count if self.penalty.is_separable else self.groups.length
        if self.penalty.is_separable:
            for j in range(self.unit_starts.length, count + 1):
                self.unit_starts.append(j)
        return self.scratch.resize(self.penalty.scratch.length)

    cdef void hand_out(self, size at, Vector out) noexcept nogil:
        """From a vector for the group `at` to its members."""
        cdef size s
        for s in range(self.group_starts.at[at], self.group_starts.at[at + 1]):
            out.at[self.listed.at[s]] = self.scratch.at[self.places.at[s]]

    cdef int mark_active(self, Matrix theta, Vector out) except -1 nogil:
        cdef size at
        out.resize(self.subset.count)
        for at in range(self.groups.length):
            self.penalty.mark_active(theta, self.penalty.group_of(self.groups.at[at]), self.scratch)
            self.hand_out(at, out)
        return 0

    cdef int find_violations(self, Matrix theta, Matrix gradient, Vector out) except -1 nogil:
        cdef size at
        out.resize(self.subset.count)
        for at in range(self.groups.length):
            self.penalty.violation(
                theta, gradient, self.penalty.group_of(self.groups.at[at]), self.scratch
            )
            self.hand_out(at, out)
        return 0

    cdef int add_curvature(self, Matrix theta, Blocks out) except -1 nogil:
        """Add as much of the penalty's Hessian as the blocks have room for."""
        cdef size at, s, t, a, b
        cdef Group group
        for at in range(self.groups.length):
            group = self.penalty.group_of(self.groups.at[at])
            if self.penalty.is_zero(theta, group):
                continue
            for s in range(self.group_starts.at[at], self.group_starts.at[at + 1]):
                self.scratch.fill(self.penalty.count(group), 0)
                self.scratch.at[self.places.at[s]] = 1
                self.penalty.curvature_times(theta, group, self.scratch)
                for t in range(self.group_starts.at[at], self.group_starts.at[at + 1]):
                    a, b = self.listed.at[s], self.listed.at[t]
                    if out.block_of(a) == out.block_of(b):
                        out.add(a, b, self.scratch.at[self.places.at[t]])
        return 0

    cdef int describe(self, Matrix theta) except -1 nogil:
        """Find the penalty's `slope` on the face of theta, and how far each member may go."""
        cdef size member, j, k
        if not self.zeros.is_like(theta):
            self.zeros.zeros_like(theta)
        self.find_violations(theta, self.zeros, self.slope)
        self.low.resize(self.subset.count)
        self.high.resize(self.subset.count)
        for member in range(self.subset.count):
            j, k = self.subset.rows.at[member], self.subset.vectors.at[member]
            self.low.at[member] = self.penalty.limit(j, k, theta.row(j)[k], False)
            self.high.at[member] = self.penalty.limit(j, k, theta.row(j)[k], True)
        return 0

    cdef Edge nearest_edge(self, Vector x, Vector direction) noexcept nogil:
        """Of the face that was described. A group's corner is where its tangent plane is zero."""
        cdef Edge nearest = Edge(INFINITY, -1, -1, 0)
        cdef double speed, end, height
        cdef size member, unit, s
        for member in range(self.subset.count):
            speed = direction.at[member]
            end = self.high.at[member] if speed > 0 else self.low.at[member]
            if speed and (end - x.at[member]) / speed < nearest.room:
                nearest = Edge(max((end - x.at[member]) / speed, 0), member, -1, end)
        if self.penalty.is_separable:
            return nearest
        for unit in range(self.n_units):
            height = speed = 0
            for s in range(self.unit_starts.at[unit], self.unit_starts.at[unit + 1]):
                member = self.unit_members.at[s]
                height += self.slope.at[member] * x.at[member]
                speed += self.slope.at[member] * direction.at[member]
            if speed < 0 and height / -speed < nearest.room:
                if self.penalty.may_vanish(self.penalty.group_of(self.groups.at[unit])):
                    nearest = Edge(max(height / -speed, 0), -1, unit, 0)
        return nearest

    cdef void land(self, Vector x, Edge edge) noexcept nogil:
        """Put x, which has come as far as any edge, exactly on that and within the other limits."""
        cdef size member, s
        for member in range(x.length):
            x.at[member] = clip(x.at[member], self.low.at[member], self.high.at[member])
        if edge.room < INFINITY and edge.member >= 0:
            x.at[edge.member] = edge.limit
        elif edge.room < INFINITY:
            for s in range(self.unit_starts.at[edge.unit], self.unit_starts.at[edge.unit + 1]):
                x.at[self.unit_members.at[s]] = 0

    cdef void prox(self, size unit, Vector metric, Vector linear, Vector x) noexcept nogil:
        """The subset must have all of a group that is one unit."""
        cdef size member = self.unit_members.at[self.unit_starts.at[unit]]
        cdef Group group = self.penalty.group_of(self.subset.rows.at[member])
        self.penalty.prox(group, self.subset.vectors.at[member], metric, linear, x)

    cdef double best_alone(
        self, size member, double curvature, double slope, double x
    ) noexcept nogil:
        """Where a parabola through x plus a separable penalty is least."""
        cdef size j = self.subset.rows.at[member]
        self.metric.at[0], self.linear.at[0], self.x.at[0] = curvature, curvature * x - slope, x
        self.penalty.prox(
            Group(j, j + 1), self.subset.vectors.at[member], self.metric, self.linear, self.x
        )
        return self.x.at[0]

    cdef void keep_within(self, Vector start, Vector x) noexcept nogil:
        """Under a separable penalty, bring x back to the face of `start` or its edge."""
        cdef size member
        for member in range(x.length):
            x.at[member] = start.at[member] and self.penalty.within_face(
                self.subset.rows.at[member], self.subset.vectors.at[member], start.at[member],
                x.at[member],
            )
