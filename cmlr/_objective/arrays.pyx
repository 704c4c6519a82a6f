"""The loss and its derivatives, for Python callers whose theta is an array."""
import numpy as np

from libc.math cimport INFINITY

from .._loss.blocks cimport Blocks
from .._loss.costs cimport Recipe, cheapest_recipe, exact_recipe
from .._loss.reducer cimport Reducer
from .._loss.subset cimport CoefficientSubset
from .._loss.sweep cimport GRADIENT, LOSS, MOMENTS, Sum, Totals
from .._runtime.kernels cimport size
from .._runtime.matrix cimport Matrix
from .objective cimport DualPoint, Margins, Objective, question


def loss_at(Reducer reducer, theta, bint with_gradient):
    """The weighted loss at an array theta, and its gradient or None."""
    cdef Matrix coefficients = Matrix(reducer.pool, theta), gradient = Matrix(reducer.pool)
    cdef Sum job = question(GRADIENT if with_gradient else LOSS, coefficients, None)
    gradient.zeros(len(theta) * with_gradient, theta.shape[1], coefficients.view.is_float32)
    cdef Totals totals = Totals(gradient.view, 0, 0, 0)
    with nogil:
        reducer.reduce(&job, &totals)
    return totals.value, gradient.to_array() if with_gradient else None


def power_means(Reducer reducer):
    """The weighted sums of x above those of x^2, for rows of two classes. At zero, each of those
    has a quarter for its curvature."""
    cdef Matrix zeros = Matrix(reducer.pool), sums = Matrix(reducer.pool)
    zeros.zeros(reducer.n_columns + 1, 1, False)
    sums.zeros(2 * zeros.view.n_rows, 1, False)
    cdef Sum job = question(MOMENTS, zeros, None)
    cdef Totals totals = Totals(sums.view, 0, 0, 0)
    with nogil:
        reducer.reduce(&job, &totals)
    return 4 * sums.to_array().reshape(2, reducer.n_columns + 1)[:, :reducer.n_columns]


def moments_at(Objective objective, theta):
    """The sums of v x and of v x^2 at an array theta, in its precision."""
    cdef Matrix coefficients = Matrix(objective.pool, theta), moments = Matrix(objective.pool)
    with nogil:
        objective.moments(coefficients, 0, moments)
    both = moments.to_array()
    return both[:len(theta)], both[len(theta):]


def blocks_at(Objective objective, theta, is_member, Recipe recipe, importance=None):
    """The loss's Hessian on some coefficients, vector by vector."""
    cdef Blocks blocks = Blocks(objective.pool, CoefficientSubset(is_member))
    cdef Matrix coefficients = Matrix(objective.pool, theta)
    cdef Matrix weights = Matrix(objective.pool, importance)
    with nogil:
        objective.hessian(coefficients, recipe, weights, blocks)
    return blocks


def hessian_at(Objective objective, theta, bint is_coupled):
    """The loss's exact Hessian for a float64 theta: whole, or in a block for each vector."""
    cdef size count = objective.shape.order * objective.shape.n_vectors
    cdef size order = count if is_coupled else objective.shape.order
    is_member = np.zeros(theta.shape, bool)
    is_member[:objective.shape.order] = True
    recipe = exact_recipe(objective.shape, count, is_coupled)
    cdef Blocks blocks = blocks_at(objective, theta, is_member, recipe)
    return blocks.values.to_array().reshape(-1, order, order)


def subset_hessian(Objective objective, theta, is_member, double cutoff):
    """The loss's Hessian on some coefficients, from a sample of its terms if that is much cheaper.
    A class whose score trails the best by `cutoff` has no probability."""
    cdef Recipe recipe = cheapest_recipe(objective.shape, is_member.sum(), True)
    recipe.cutoff = cutoff
    importance = is_member / (moments_at(objective, theta)[1] + 1e-150) if recipe.rate else None
    cdef Blocks blocks = blocks_at(objective, theta, is_member, recipe, importance)
    return blocks.values.to_array().reshape(blocks.subset.count, -1)


def dual_at(Objective objective, theta, move):
    """The certificate's dual point. Tests check it by this call, and the next sum likewise."""
    cdef DualPoint dual = DualPoint(objective.pool, move)
    objective.evaluate_dual(Matrix(objective.pool, theta), dual)
    return dual


def magnitudes_at(Objective objective, theta):
    cdef Matrix magnitudes = Matrix(objective.pool)
    objective.magnitudes(Matrix(objective.pool, theta), magnitudes)
    return magnitudes.to_array()


def product_at(Objective objective, theta, move, double cutoff=-INFINITY):
    """The loss's Hessian times a move."""
    cdef Matrix coefficients = Matrix(objective.pool, theta), moved = Matrix(objective.pool, move)
    cdef Matrix product = Matrix(objective.pool)
    with nogil:
        objective.hessian_product(coefficients, moved, product, cutoff)
    return product.to_array()


def margins_of(Objective objective, move):
    """The count of rows with a margin that a move does not increase, and the greatest decrease and
    increase of any margin."""
    cdef Matrix moved = Matrix(objective.pool, move)
    cdef Margins margins
    with nogil:
        objective.margins(moved, &margins)
    return margins.n_unimproved, margins.decrease, margins.increase
