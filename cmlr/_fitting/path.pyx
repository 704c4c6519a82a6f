"""Fits along C. On a small table a point takes microseconds, so this loop is compiled."""
import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from .._data.storage cimport data_of
from .._runtime.address cimport address_of
from .._runtime.kernels cimport real, size

from .._solvers.minimise import minimise
from .._solvers.path.continuation import Continuation

# A path may end once the loss is below the first share of what it was, or a point adds less than
# the second share to its fall (Friedman, Hastie and Tibshirani, 2010).
cdef double SATURATED = 1e-3, FLAT = 1e-5
cdef double LAST_STRETCH = 1e3  # before it, a flat loss may only be waiting for a narrow column


cdef class Tracer:
    """Fits of one problem for any values from its first C on, each from the last."""

    cdef readonly object problem
    cdef readonly size n_steps  # of the last fit
    cdef object monitor, path, options, canonical, warm
    cdef double least_C
    cdef size max_iter
    cdef bint needs_proof

    def __init__(self, problem, warm=None, bint needs_proof=True):
        self.problem, self.warm, self.needs_proof = problem, warm, needs_proof
        self.monitor, self.least_C = problem.monitor(), problem.C
        self.max_iter, self.options = self.monitor.steps_left, problem.solver_options()
        self.canonical = problem.canonical if problem.has_choices else None

    cpdef at(self, double C):
        """The solution. The problem stays at this C."""
        problem = self.problem
        problem.C, self.monitor.steps_left = C, self.max_iter
        problem.penalty.weaken(self.least_C / C if self.least_C < C else 1)
        if C == INFINITY:  # every column is free now
            self.options, self.canonical = problem.solver_options(), problem.canonical
        if self.path is None:
            self.path = Continuation(problem.start(self.warm))
        solution = minimise(
            problem.objective, self.path.at(C), problem.solver_tol, self.monitor,
            needs_proof=self.needs_proof, **self.options,
        )
        self.n_steps = self.max_iter - self.monitor.steps_left
        return solution if self.canonical is None else self.canonical(solution)


def collect(problem, Cs, bint may_end, max_features, report):
    """For each fit: its coefficients as `entries`, intercepts, imputation, count of features in
    use, objective, gap and verdict. It stops before a fit that uses more than `max_features`."""
    cdef double first_loss = 0, last_loss = 0, loss, C, last_C = Cs[len(Cs) - 1]
    cdef size n_used, n_features = problem.dataset.n_features
    dataset, delivery, rounded_value = problem.dataset, problem.delivery, problem.rounded_value
    is_plain, fits = dataset.imputer is None and dataset.used is None, []
    cdef Tracer tracer = Tracer(problem)
    for C in Cs.tolist():
        solution = tracer.at(C)
        coef, intercept, gap, stop = delivery.deliver(solution, rounded_value)
        columns, imputation, n_used = solution.columns, None, count_used(coef)
        if fits and max_features is not None and n_used > max_features:
            break
        if not is_plain:
            coef, columns, imputation = dataset.features_of(coef, columns)
        loss = solution.loss
        objective = solution.value * problem.total_weight * (C if C < INFINITY else 1)
        coef = entries(coef, columns, n_features)
        fits.append((coef, intercept, imputation, n_used, objective, gap, stop))
        if report is not None:
            report()
        if len(fits) == 1:
            first_loss = loss
        elif may_end and (
            loss < SATURATED * first_loss
            or (C > last_C / LAST_STRETCH and last_loss - loss < FLAT * (first_loss - loss))
        ):
            break
        last_loss = loss
    return fits


cdef struct Listing:
    size n_vectors, n_columns
    const int32_t *columns
    int32_t *rows_out  # or NULL, to count
    int32_t *columns_out
    size count, n_used


cdef size count_used(coef) except -1:
    return listed(coef, None, None, None).n_used


cdef tuple entries(coef, columns, size n_columns):
    """From the coefficients of some columns, or of all: the non-zeros, their rows above their
    columns, and the shape. If most are not zero, it has all the values and None."""
    cdef size count = listed(coef, None, None, None).count
    shape = len(coef), n_columns
    if coef.shape == shape and 2 * count >= coef.size:
        return coef, None, shape
    values, positions = np.empty(count, coef.dtype), np.empty((2, count), np.int32)
    listed(coef, columns, values, positions)
    return values, positions, shape


cdef Listing listed(coef, columns, values, positions) except *:
    cdef Listing job = Listing(
        coef.shape[0], coef.shape[1], <const int32_t *>data_of(columns, "i4"), NULL, NULL, 0, 0
    )
    cdef const char *out = NULL
    if values is not None:
        out, job.rows_out = address_of(values), <int32_t *>address_of(positions)
        job.columns_out = job.rows_out + len(values)
    if coef.itemsize == sizeof(float):
        list_non_zeros(&job, <float *>address_of(coef), <float *>out)
    else:
        list_non_zeros(&job, <double *>address_of(coef), <double *>out)
    return job


cdef inline void list_non_zeros(Listing *job, const real *coef, real *values_out) noexcept nogil:
    cdef size before, k, j
    for j in range(job.n_columns):
        before = job.count
        for k in range(job.n_vectors):
            if coef[k * job.n_columns + j] and job.rows_out:
                values_out[job.count], job.rows_out[job.count] = coef[k * job.n_columns + j], k
                job.columns_out[job.count] = job.columns[j] if job.columns else j
            job.count += coef[k * job.n_columns + j] != 0
        job.n_used += job.count > before
