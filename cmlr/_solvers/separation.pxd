cimport cython

from .._runtime.buffer cimport Vector
from .._runtime.matrix cimport Matrix
from .._loss.costs cimport Recipe
from .objective cimport Margins, Objective, Point
from .dense cimport DenseHessian


@cython.final
cdef class Separation:
    cdef Objective objective
    cdef DenseHessian dense
    cdef bint is_possible, has_anchor
    cdef Matrix anchor, direction, origin, moments
    cdef Vector values, product

    cdef void start(self) noexcept nogil
    cdef int note(self, Point point) except -1 nogil
    cdef bint is_found(self, Point point) except -1 nogil
    cdef int search_null_space(self, Point point, Recipe recipe) except -1 nogil
    cdef int project(self) except -1 nogil
    cdef int measure(self, Matrix start, double cutoff, Margins *out) except -1 nogil
