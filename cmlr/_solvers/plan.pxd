from .._loss.costs cimport Shape
from .._runtime.kernels cimport size


# How much of the Hessian a method keeps, from least to most.
cpdef enum Form:
    DIAGONAL  # and a block on the stiffest columns
    SKETCH  # a sample of its terms, which conjugate gradients invert
    BY_CLASS  # a block for each class
    WHOLE


cdef struct Plan:
    Form form
    double build, step  # the cost of building that, and of a step with it
    bint is_newton  # whether it is exact, and so cheap that every step gets its own
    size n_entries  # of a sketch


cpdef Plan choose_method(
    Shape shape, size n_movable, double n_steps_free, double spent, double spent_on_products
) noexcept nogil
cdef Plan plan_for(Shape shape, size n_movable, Form form) noexcept nogil
