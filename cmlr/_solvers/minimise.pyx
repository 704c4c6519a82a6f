"""The one way in to the solver, for fits, paths, online updates and statistics."""
from libc.math cimport INFINITY, NAN

from .._objective.objective cimport Objective
from .monitor cimport Monitor
from .path.continuation cimport Continuation
from .path.working_set cimport WorkingSet

from .solution import Solution, Stop

cdef tuple STOPS = tuple(Stop)


def minimise(
    Objective objective, start, double tol, Monitor monitor, *, double phase=0, method=None,
    separation=None, bint needs_proof=True,
):
    """Find theta with objective / optimum - 1 <= tol. With `needs_proof`, that is proved.

    `start` is an array, or a path's `Continuation`. `phase`, from 0 to 1, varies the samples of the
    Hessian. A `method` takes the place of the solver's own choice. `separation` must be given if
    any column is unpenalised, or else a fit with no optimum is not told from one that has it.
    """
    cdef Continuation path = start if isinstance(start, Continuation) else None
    cdef WorkingSet fit = None if path is None else path.working_set
    cdef int outcome
    if fit is not None:
        fit.driver.separation = separation
        with nogil:
            outcome = path.follow(tol)
    else:
        fit = WorkingSet(objective, monitor, phase, method, separation, needs_proof)
        fit.point.theta.assign(start if path is None else path.first_start)
        if path is not None:
            path.attach(fit)
        monitor.latest = fit.latest
        try:
            with nogil:
                outcome = fit.solve(tol, False, INFINITY)
        finally:
            monitor.latest = None  # it would hold the solver's memory in a cycle
    objective.counters.method = fit.driver.methods.current.name
    verdict = fit.driver.point.value, fit.gap if needs_proof else NAN, STOPS[outcome]
    if path is None:
        gradient = (fit.driver.point if fit.part is fit.whole else fit.point).gradient
        return Solution(fit.latest(), *verdict, None, 0, gradient.to_array())
    columns = None if fit.part is fit.whole else fit.part.columns.to_array()
    loss = fit.driver.point.value - fit.part.penalty.whole_value(fit.driver.point.theta)
    return Solution(fit.driver.point.theta.to_array(), *verdict, columns, loss)
