"""The loss and its derivatives, for Python callers whose theta is an array."""
from .._runtime.kernels cimport size
from .._runtime.matrix cimport Matrix
from .._loss.sweep cimport GRADIENT, LOSS, Sum, Totals
from .._loss.blocks cimport Blocks
from .._loss.costs cimport Recipe, exact_recipe
from .objective cimport Objective, ask, question
from .._loss.reducer cimport Reducer


def loss_at(Reducer reducer, theta, bint with_gradient):
    """The weighted loss at an array theta, and its gradient or None."""
    cdef Matrix coefficients = Matrix(reducer.pool, theta), gradient = Matrix(reducer.pool)
    cdef Sum job = question(GRADIENT if with_gradient else LOSS, coefficients, None)
    cdef Totals totals
    gradient.zeros(len(theta) * with_gradient, theta.shape[1], coefficients.view.is_float32)
    with nogil:
        ask(reducer, job, gradient, &totals)
    return totals.value, gradient.to_array() if with_gradient else None


def moments_at(Objective objective, theta):
    """The sums of v x and of v x^2 at an array theta, in its precision."""
    cdef Matrix coefficients = Matrix(objective.pool, theta), moments = Matrix(objective.pool)
    with nogil:
        objective.moments(coefficients, 0, moments)
    both = moments.to_array()
    return both[:len(theta)], both[len(theta):]


def hessian_at(Objective objective, theta, bint is_coupled):
    """The loss's exact Hessian for a float64 theta, vector by vector: whole, or in blocks."""
    cdef Matrix coefficients = Matrix(objective.pool, theta)
    cdef Recipe recipe
    cdef Blocks blocks = Blocks(objective.pool)
    cdef size order = objective.shape.order * (objective.shape.n_vectors if is_coupled else 1), j
    with nogil:
        blocks.subset.clear(objective.shape.n_vectors)
        for j in range(objective.shape.order):
            blocks.subset.add_row(j)
        blocks.subset.finish()
        recipe = exact_recipe(objective.shape, blocks.subset.count, is_coupled)
        objective.hessian(coefficients, recipe, None, blocks)
    return blocks.values.to_array().reshape(-1, order, order)
