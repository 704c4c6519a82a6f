cimport cython

from .._runtime.buffer cimport Vector
from .._runtime.kernels cimport size
from .._runtime.matrix cimport Matrix
from .objective cimport Objective, Point
from .._penalties.penalty cimport Penalty
from .dense cimport DenseHessian
from .diagonal cimport Diagonal
from .schedule cimport Plan
from .sketched cimport SketchedNewton


@cython.final
cdef class Preconditioner:
    cdef Objective objective
    cdef Penalty penalty
    cdef Diagonal diagonal
    cdef DenseHessian dense
    cdef SketchedNewton sketched
    cdef bint has_diagonal, has_sketch, is_exact
    cdef double sampled_at
    cdef Vector shares, stiffness, ranked, moved, values, product

    cpdef int rebuild(self, Point point, Plan plan) except -1 nogil
    cpdef int solve(self, Matrix x, Matrix out) except -1 nogil
    cdef double stretch(self, Matrix step, Matrix change) except? -1 nogil
    cdef double square(self, Matrix x) except? -1 nogil
    cdef double least_share(self) noexcept nogil
    cdef size count_movable(self, Point point) noexcept nogil
    cdef int add_movable(self, Point point, size j, double least) except -1 nogil
    cdef int add_stiffest(self, Point point, size most) except -1 nogil
