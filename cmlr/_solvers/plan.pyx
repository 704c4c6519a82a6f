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
    exact_recipe,
    fits_in_memory,
)

# Newton's method needs about a third of the steps, so a Hessian may cost three passes. Below the
# second limit it costs less than the Python call around the fit.
cdef double NEWTON_PASSES = 3, NEWTON_COST = 5e4
cdef double BUILDS = 4  # that a fit goes on to need, once it takes the whole Hessian
# A sketch has as many entries as half a step can multiply, but more than it has unknowns or rows.
# Among thousands of classes, a row confuses about 1 in 200.
cdef double LEAST_ENTRIES = 1.5, CONFUSED = 0.005


cpdef Plan choose_method(
    Shape shape, size n_movable, double n_steps_free, double spent, double spent_on_products
) noexcept nogil:
    """The richest form that costs less than the steps so far, plus `n_steps_free` plain ones.

    `n_movable` coefficients are in play. `spent_on_products` is the part that the methods spent
    within their directions.
    """
    cdef Plan chosen = plan_for(shape, n_movable, DIAGONAL), richer
    cdef double allowance = spent + n_steps_free * chosen.step
    cdef int form
    # Coordinate descent has the exact Hessian, and with fewer rows than coefficients a sketch
    # nearly has. Only the whole matrix can then do better, and it saves only their products.
    if shape.has_products and (shape.n_rows < n_movable or not shape.is_smooth):
        richer = plan_for(shape, n_movable, WHOLE)
        if not shape.is_smooth:
            richer = exact_plan(shape, n_movable)
        if BUILDS * richer.build < spent_on_products or (richer.is_newton and shape.is_smooth):
            return richer
        return plan_for(shape, n_movable, MATRIX_FREE)
    for form in range(MATRIX_FREE, WHOLE + 1):
        richer = plan_for(shape, n_movable, <Form>form)
        if richer.is_newton or richer.build < allowance:
            chosen = richer
    return chosen


cdef Plan plan_for(Shape shape, size n_movable, Form form) noexcept nogil:
    """Its `build` is infinite if the form is out of reach."""
    cdef double step = cost_of_step(shape), count
    if form == DIAGONAL:
        return Plan(form, 4 * step, step, False, False, 0)
    if form == MATRIX_FREE:
        count = max(step / 2 / cost_of_entry(shape), LEAST_ENTRIES * min(shape.n_rows, n_movable))
        count = min(count, max(MOST_ENTRIES, CONFUSED * shape.n_vectors) * shape.n_rows)
        return Plan(form, step if shape.has_products else INFINITY, step, False, False, <size>count)
    if form == BY_CLASS and shape.n_vectors == 1:
        return Plan(form, INFINITY, step, False, False, 0)
    return plan_with(shape, n_movable, cheapest_recipe(shape, n_movable, form == WHOLE))


cdef Plan exact_plan(Shape shape, size n_movable) noexcept nogil:
    """For a proof. It is float64 and its memory is fresh, so its algebra takes longer."""
    cdef Recipe recipe = exact_recipe(shape, n_movable, True)
    recipe.algebra *= 4 if shape.is_smooth else 1
    return plan_with(shape, n_movable, recipe)


cdef Plan plan_with(Shape shape, size n_movable, Recipe recipe) noexcept nogil:
    cdef double build = cost_of(shape, recipe), solve = recipe.solve
    if not fits_in_memory(shape, n_movable, recipe.is_coupled):
        build = INFINITY
    if not shape.is_smooth:
        # A step solves about five times, with a float64 factor that follows the active set. The
        # curvature of groups changes that factor at every step.
        build += 3 * recipe.algebra
        solve = 5 * solve + (0 if shape.is_separable else recipe.algebra)
    cdef bint is_exact = recipe.is_coupled and not recipe.rate
    cdef bint is_cheap = build <= max(NEWTON_COST, NEWTON_PASSES * cost_of_pass(shape))
    return Plan(
        WHOLE if recipe.is_coupled else BY_CLASS, build + 3 * solve, cost_of_step(shape) + solve,
        is_exact and is_cheap, is_exact, 0,
    )
