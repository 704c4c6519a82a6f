cimport cython

from .._loss.blocks cimport Blocks
from .._loss.subset cimport CoefficientSubset
from .._runtime.buffer cimport Indices, Vector
from .._runtime.kernels cimport size
from .._runtime.matrix cimport Matrix
from .penalty cimport Group, Penalty


# After so much `room` along a direction, a member meets its limit or else a unit reaches zero.
cdef struct Edge:
    double room
    size member, unit  # the other one is negative, and both are if there is no edge
    double limit


@cython.final
cdef class Face:
    cdef Penalty penalty
    cdef readonly CoefficientSubset subset
    cdef Indices groups, group_starts, listed, places
    cdef Indices unit_starts, unit_members
    cdef size n_units
    cdef Vector slope, low, high, scratch, metric, linear, x
    cdef Matrix zeros

    cdef int add_active(self, Matrix theta, Group group) except -1 nogil
    cdef int choose_active(self, Matrix theta, size order) except -1 nogil
    cdef int choose_movable(self, Matrix theta, Matrix gradient, size order) except -1 nogil
    cpdef int finish(self) except -1 nogil
    cdef int mark_active(self, Matrix theta, Vector out) except -1 nogil
    cdef int find_violations(self, Matrix theta, Matrix gradient, Vector out) except -1 nogil
    cdef int add_curvature(self, Matrix theta, Blocks out) except -1 nogil
    cdef int describe(self, Matrix theta) except -1 nogil
    cdef Edge nearest_edge(self, Vector x, Vector direction) noexcept nogil
    cdef void land(self, Vector x, Edge edge) noexcept nogil
    cdef void prox(self, size unit, Vector metric, Vector linear, Vector x) noexcept nogil
    cdef double best_alone(
        self, size member, double curvature, double slope, double x
    ) noexcept nogil
    cdef void keep_within(self, Vector start, Vector x) noexcept nogil
    cdef void hand_out(self, size at, Vector out) noexcept nogil
