cimport cython

from ..._loss.sketch cimport Sketch
from ..._objective.objective cimport Objective
from ..._runtime.arena cimport Arena
from ..._runtime.buffer cimport Vector
from ..._runtime.kernels cimport size
from ..._runtime.matrix cimport Matrix
from ..._runtime.pool cimport Task
from .conjugate cimport ConjugateGradients


@cython.final
cdef class SketchedSystem(ConjugateGradients):
    cdef Objective objective
    cdef readonly Sketch sketch
    cdef Matrix solution, residual, search, inverse, mean, ridges
    cdef Vector scores, group_means
    cdef double length, turn

    cpdef bint suits(self) except -1 nogil
    cpdef int rebuild(self, Matrix theta, size count, double blend, double phase) except -1 nogil
    cpdef int solve(self, Matrix x, Matrix out) except -1 nogil
    cdef double intercept_inverse(self, size k) noexcept nogil
    cdef void discard(self) noexcept nogil
    cdef double couple(self) except? -1 nogil
    cdef double by_classes(self, Task task) except? -1 nogil
    cdef void invert_diagonal(self, size k, Arena *arena) noexcept nogil
    cdef double precondition(self, size k, float *out) noexcept nogil
    cdef double aim_class(self, size k, Arena *arena) noexcept nogil
    cdef double advance_class(self, size k, Arena *arena) noexcept nogil
    cdef void regularise(self, size k, const float *x, float *out) noexcept nogil
