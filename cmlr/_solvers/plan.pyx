"""The choice of method, from the problem's shape and the work that has been spent.

How many steps a richer Hessian would save is unknown. So, as in the ski rental problem, it is
chosen once the steps have cost as much as it does, which is never far from the best choice. Costs
are in the nanoseconds of `_loss/costs.pyx`.
"""
from libc.math cimport INFINITY

from .._loss.costs cimport (
    Recipe,
    cheapest_recipe,
    cost_of,
    cost_of_entry,
    cost_of_pass,
    cost_of_step,
    fits_in_memory,
)

# Newton's method needs about a third of the steps, so a Hessian may cost three passes. Below the
# second limit it costs less than the Python call around the fit.
cdef double NEWTON_PASSES = 3, NEWTON_COST = 5e4
# A sketch has as many entries as half a step can multiply, but from 1.5 to 8 for each row: it needs
# more entries than unknowns, and a row seldom confuses more classes than that, or 1 in 200.
cdef double LEAST_ENTRIES = 1.5, MOST_ENTRIES = 8, CONFUSED = 0.005


cpdef Plan choose_method(
    Shape shape, size n_movable, double n_steps_free, double spent, double spent_on_products
) noexcept nogil:
    """The richest form that costs less than the steps so far, plus `n_steps_free` plain ones.

    `n_movable` coefficients are in play. `spent_on_products` is the part spent within sketches.
    """
    cdef Plan chosen = plan_for(shape, n_movable, DIAGONAL), richer
    cdef double allowance = spent + n_steps_free * chosen.step
    cdef int form
    for form in range(SKETCH if shape.n_vectors > 1 else WHOLE, WHOLE + 1):
        richer = plan_for(shape, n_movable, <Form>form)
        if richer.is_newton or richer.build < allowance:
            chosen = richer
        # With fewer rows than coefficients a sketch is nearly exact, so blocks would save only the
        # work of its conjugate gradients.
        if form == SKETCH and shape.may_sketch and shape.n_rows < n_movable:
            allowance = spent_on_products
    return chosen


cdef Plan plan_for(Shape shape, size n_movable, Form form) noexcept nogil:
    """Its `build` is infinite if the form is out of reach."""
    cdef double step = cost_of_step(shape), count
    if form == DIAGONAL:
        return Plan(form, 4 * step, step, False, 0)
    if form == SKETCH:
        count = max(step / 2 / cost_of_entry(shape), LEAST_ENTRIES * min(shape.n_rows, n_movable))
        count = min(count, max(MOST_ENTRIES, CONFUSED * shape.n_vectors) * shape.n_rows)
        return Plan(form, step if shape.may_sketch else INFINITY, step, False, <size>count)
    if not fits_in_memory(shape, n_movable, form == WHOLE):
        return Plan(form, INFINITY, step, False, 0)
    cdef Recipe recipe = cheapest_recipe(shape, n_movable, form == WHOLE)
    cdef double build = cost_of(shape, recipe), solve = recipe.solve
    if not shape.is_smooth:
        # A step solves about five times, with a float64 factor that follows the active set. The
        # curvature of groups changes that factor at every step.
        build += 3 * recipe.algebra
        solve = 5 * solve + (0 if shape.is_separable else recipe.algebra)
    cdef bint is_cheap = build <= max(NEWTON_COST, NEWTON_PASSES * cost_of_pass(shape))
    return Plan(
        form, build + 3 * solve, step + solve, form == WHOLE and is_cheap and not recipe.rate, 0
    )
