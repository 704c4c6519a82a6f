cimport cython

from .._runtime.buffer cimport Indices
from .._runtime.matrix cimport Matrix
from .._loss.sketch cimport Sketch
from .._loss.sweep cimport Kind, Sum, Totals
from .._runtime.pool cimport ThreadPool
from .._penalties.penalty cimport Penalty
from .._loss.blocks cimport Blocks
from .._loss.costs cimport Recipe, Shape
from .._online.surrogate cimport QuadraticSurrogate
from .._loss.reducer cimport Reducer


@cython.final
cdef class Point:
    cdef readonly Matrix theta, gradient
    cdef readonly double value

    cdef void swap(self, Point other) noexcept nogil


@cython.final
cdef class DualPoint:
    cdef readonly Matrix move, gradient
    cdef readonly double divergence, loss_share


cdef struct Margins:
    double harm, gain


@cython.final
cdef class Objective:
    cdef readonly Reducer reducer
    cdef readonly Penalty penalty
    cdef readonly ThreadPool pool
    cdef QuadraticSurrogate memory
    cdef readonly Shape shape
    cdef public bint is_float32
    cdef Matrix narrow_theta, sums
    cdef Indices list_starts, columns

    cdef int select(self, Objective whole, Indices rows) except -1 nogil
    cpdef int evaluate(self, Point point) except -1 nogil
    cpdef int moments(self, Matrix theta, double blend, Matrix out) except -1 nogil
    cpdef int hessian(
        self, Matrix theta, Recipe recipe, Matrix importance, Blocks out
    ) except -1 nogil
    cdef int measure(self, Sketch sketch) except -1 nogil
    cpdef int sketch(self, Matrix theta, Recipe recipe, Sketch out) except -1 nogil
    cpdef int evaluate_dual(self, Matrix theta, DualPoint dual) except -1 nogil
    cdef int unselected_gradient(self, Matrix theta, Matrix move, Matrix out) except -1 nogil
    cpdef int hessian_product(self, Matrix theta, Matrix move, Matrix out) except -1 nogil
    cpdef int magnitudes(self, Matrix theta, Matrix out) except -1 nogil
    cdef int margins(self, Matrix theta, Matrix move, double cutoff, Margins *out) except -1 nogil
    cdef int add_grams(self, Sum job, Blocks out) except -1 nogil
    cdef int add_cross_gram(self, Sum job, Blocks out) except -1 nogil
    cdef int add_to_gradient(self, Matrix theta, Matrix gradient, double *value) except -1 nogil


cdef Sum question(Kind kind, Matrix theta, Matrix move) noexcept nogil
cdef int ask(Reducer reducer, Sum job, Matrix zeros, Totals *totals_out) except -1 nogil
