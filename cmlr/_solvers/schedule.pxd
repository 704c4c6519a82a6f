cimport cython

from .._runtime.buffer cimport Vector
from .._runtime.kernels cimport size
from .._loss.costs cimport Shape
from .._penalties.penalty cimport Penalty


# How much of the Hessian a preconditioner keeps.
cdef enum Form:
    DIAGONAL  # and a block for each class on the stiffest columns
    SKETCH  # a sample of its terms, which conjugate gradients invert
    BY_CLASS  # a block for each class
    COUPLED  # all of it


cdef struct Plan:
    Form form
    double build, step  # the cost of building it, and of a step with it
    bint is_newton  # whether it is exact, and so cheap that every step gets its own
    size n_entries  # of a sketch
    double blend, oversampling, phase  # see `Recipe`


@cython.final
cdef class Schedule:
    cdef Penalty penalty
    cdef Shape shape
    cdef size n_movable
    cdef Plan plan
    cdef bint is_due, is_rough, is_near
    cdef size age, n_steps
    cdef double credit, spent, spent_on_products, oversampling, phase
    cdef Vector decreases

    cdef int start(self, Shape shape, size n_movable, bint is_near, size max_steps) except -1 nogil
    cdef void keep_if_it_pays(self, Plan last) noexcept nogil
    cdef int after_step(self, double decrease, double length, double shortfall) except -1 nogil
    cdef void add_products(self, size count) noexcept nogil
    cdef void demand(self, bint is_richest) noexcept nogil
    cdef void rule_out_sketch(self) noexcept nogil
    cdef Plan begin_build(self) noexcept nogil
    cdef bint is_misleading(self, double length) noexcept nogil
    cdef bint is_repaid(self, Plan plan, double shortfall) noexcept nogil
    cdef double steps_left(self, double shortfall) noexcept nogil
    cdef double latest(self, size start, size stop) noexcept nogil
    cdef Plan richest_within(self, double allowance) noexcept nogil
    cdef Plan plan_sketch(self, double step) noexcept nogil
    cdef Plan plan_for(self, Form form) noexcept nogil
