cimport cython

from .._loss.blocks cimport Blocks
from .._loss.costs cimport Recipe, Shape
from .._loss.reducer cimport Reducer
from .._loss.sketch cimport Sketch
from .._loss.sweep cimport Kind, Sum, Totals
from .._penalties.penalty cimport Penalty
from .._runtime.buffer cimport Indices
from .._runtime.kernels cimport size
from .._runtime.matrix cimport Matrix
from .._runtime.pool cimport ThreadPool


@cython.final
cdef class Point:
    cdef readonly Matrix theta, gradient
    cdef readonly double value

    cdef void swap(self, Point other) noexcept nogil


@cython.final
cdef class DualPoint:
    cdef readonly Matrix move, gradient
    cdef readonly double divergence, loss_share, greatest_change
    cdef bint is_whole


cdef struct Margins:
    double n_unimproved, decrease, increase


@cython.final
cdef class Counters:
    cdef public object method
    cdef readonly size passes, hessians, proofs
    cdef readonly double cost


cdef class Objective:
    cdef readonly Reducer reducer
    cdef readonly Penalty penalty
    cdef readonly ThreadPool pool
    cdef readonly Counters counters
    cdef readonly Shape shape
    cdef public bint is_float32
    cdef bint may_narrow
    cdef Matrix narrow_theta, sums, whole_gradient
    cdef Indices list_starts, columns, rows

    cdef int select(self, Objective whole, Indices rows) except -1 nogil
    cdef int evaluate(self, Point point) except -1 nogil
    cdef int moments(self, Matrix theta, double blend, Matrix out) except -1 nogil
    cdef int hessian(
        self, Matrix theta, Recipe recipe, Matrix importance, Blocks out
    ) except -1 nogil
    cdef int measure(self, Sketch sketch) except -1 nogil
    cdef int sketch(self, Matrix theta, Recipe recipe, Sketch out) except -1 nogil
    cdef int evaluate_dual(self, Matrix theta, DualPoint dual) except -1 nogil
    cdef int ask_whole(self, Sum job, Totals *totals_out) except -1 nogil
    cdef int hessian_product(
        self, Matrix theta, Matrix move, Matrix out, double cutoff
    ) except -1 nogil
    cdef int magnitudes(self, Matrix theta, Matrix out) except -1 nogil
    cdef int margins(self, Matrix move, Margins *out) except -1 nogil
    cdef int ask(self, Sum job, Matrix zeros, Totals *totals_out) except -1 nogil
    cdef int add_grams(self, Sum job, Blocks out) except -1 nogil
    cdef int add_cross_gram(self, Sum job, Blocks out) except -1 nogil
    cdef int add_to_gradient(self, Matrix theta, Matrix gradient, double *value) except -1 nogil
    cdef int add_to_moments(self, Matrix moments) except -1 nogil
    cdef int add_to_hessian(self, Blocks blocks) except -1 nogil
    cdef int add_to_product(self, Matrix move, Matrix out) except -1 nogil


cdef Sum question(Kind kind, Matrix theta, Matrix move) noexcept nogil
