cimport cython

from .._native.arena cimport Arena
from .._native.buffer cimport Vector
from .._native.kernels cimport size
from .._native.matrix cimport Matrix
from .._native.sketch cimport Sketch
from .._native.team cimport Task
from .._objective.objective cimport Objective


@cython.final
cdef class SketchedNewton:
    cdef Objective objective
    cdef readonly Sketch sketch
    cdef Matrix solution, residual, search, inverse, mean, ridges
    cdef Vector scores, group_means
    cdef double length, turn
    cdef size n_iterations

    cpdef bint suits(self) except -1 nogil
    cpdef int rebuild(self, Matrix theta, size count, double blend, double phase) except -1 nogil
    cpdef int solve(self, Matrix x, Matrix out) except -1 nogil
    cdef int solve_intercepts(self, Vector x, Vector out) except -1 nogil
    cdef void discard(self) noexcept nogil
    cdef double couple(self) except? -1 nogil
    cdef double by_classes(self, Task task) except? -1 nogil
    cdef void invert_diagonal(self, size k) noexcept nogil
    cdef double precondition(self, size k, float *out) noexcept nogil
    cdef double aim(self, size k, Arena *arena) noexcept nogil
    cdef double advance(self, size k, Arena *arena) noexcept nogil
    cdef void regularise(self, size k, const float *x, float *out) noexcept nogil
