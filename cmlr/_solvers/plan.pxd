from .._loss.costs cimport Shape
from .._runtime.kernels cimport size

cdef enum:
    MOST_ENTRIES = 8  # of a sketch, for each row: a row seldom confuses more classes


# How much of the Hessian a method keeps, from least to most.
cpdef enum Form:
    DIAGONAL  # and a block on the stiffest columns
    MATRIX_FREE  # none: the method multiplies by it, from a sample of the rows or from the columns
    BY_CLASS  # a block for each class
    WHOLE


cdef struct Plan:
    Form form
    double build, step  # the cost of building that, and of a step with it
    bint is_newton  # whether it is exact, and so cheap that every step gets its own
    bint is_exact  # whether it has every term
    size n_entries  # of a sketch


cpdef Plan choose_method(
    Shape shape, size n_movable, double n_steps_free, double spent, double spent_on_products
) noexcept nogil
cdef Plan plan_for(Shape shape, size n_movable, Form form) noexcept nogil
cdef Plan exact_plan(Shape shape, size n_movable) noexcept nogil
