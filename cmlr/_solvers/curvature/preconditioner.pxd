cimport cython

from ..._objective.objective cimport Objective, Point
from ..._penalties.penalty cimport Group, Penalty
from ..._runtime.buffer cimport Vector
from ..._runtime.kernels cimport size
from ..._runtime.matrix cimport Matrix
from ..plan cimport Plan
from .dense cimport DenseHessian
from .diagonal cimport Diagonal


@cython.final
cdef class Preconditioner:
    cdef Objective objective
    cdef Penalty penalty
    cdef Diagonal diagonal
    cdef DenseHessian dense
    cdef bint has_diagonal, is_sampled
    cdef Vector stiffness, ranked, moved, values, product

    cpdef bint rebuild(
        self, Point point, Plan plan, double blend, double phase, double oversampling
    ) except -1 nogil
    cpdef int solve(self, Matrix x, Matrix out) except -1 nogil
    cdef double stretch(self, Matrix step, Matrix change) except? -1 nogil
    cdef double square(self, Matrix x) except? -1 nogil
    cdef double least_pivot(self) noexcept nogil
    cdef int add_stiffest(self, Point point, size most) except -1 nogil
    cdef double stiffness_of(self, Group group, double share) noexcept nogil
