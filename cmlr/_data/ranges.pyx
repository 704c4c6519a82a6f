"""What follows from each column's least and greatest value. `columns` is a result of `summarise`.

These are loops, as NumPy's many temporary arrays would be a good part of a small or a wide fit.
"""
import numpy as np

from libc.math cimport ceil, floor, frexp, ldexp

from .._runtime.address cimport address_of
from .._runtime.kernels cimport size
from .storage cimport data_of

# Within this factor of one, a column's squares and their sums are safe in float32. X then needs no
# scaling, and the kernels can read it where it lies.
cdef double MODERATE = 2.0**20


def units_for(columns, double n_rows, bint may_shift, least_spread):
    """The shift, scale and reach of `Units`. A column's `least_spread` keeps the penalty on a
    narrow one within the range of float32. An OverflowError holds the column at fault."""
    cdef size d = columns.shape[1], j
    units = np.empty((3, d))
    cdef const double *given = <const double *>data_of(columns, "f8")
    cdef const double *least = <const double *>data_of(least_spread, "f8")
    cdef double *out = <double *>address_of(units)
    cdef double low, high, shift, reach, spread, scale
    cdef int exponent
    for j in range(d):
        low, high, shift, scale = given[j], given[d + j], 0, 1
        # A column is shifted if it lies further from zero than it is wide, so that no value loses
        # a digit (Sterbenz's lemma). Sparse storage could not shift its zeros anyway.
        if may_shift and max(low, -high) > high - low and given[2 * d + j] == n_rows:
            shift = low / 2 + high / 2
        reach = max(high - shift, shift - low, 0)
        spread = max(reach, least[j])
        if not spread < 1e300:
            raise OverflowError(j)
        if not 1 / MODERATE <= spread < MODERATE / 2:
            frexp(spread, &exponent)
            scale = ldexp(1, -max(exponent, -1000))
        out[j], out[d + j], out[2 * d + j] = shift, scale, reach * scale
    return units[0], units[1], units[2]


def span_of(columns, double n_rows):
    """The least and the greatest values. Sparse rows leave out their zeros."""
    cdef size d = columns.shape[1], j
    span = columns[:2].copy()
    cdef const double *counts = <const double *>data_of(columns, "f8") + 2 * d
    cdef double *out = <double *>address_of(span)
    for j in range(d):
        if counts[j] < n_rows:
            out[j], out[d + j] = min(out[j], 0), max(out[d + j], 0)
    return span


def blurred(*values):
    """Limits on each column of these rows, rounded outwards so that they show no single value."""
    rows = np.ascontiguousarray(np.vstack(values) if len(values) > 1 else values[0], np.float64)
    cdef size n = len(rows), d = rows.shape[1], i, j
    limits = np.empty((2, d))
    cdef const double *given = <const double *>address_of(rows)
    cdef double *out = <double *>address_of(limits)
    cdef double low, high, step
    cdef int exponent
    for j in range(d):
        low = high = given[j]
        for i in range(1, n):
            low, high = min(low, given[i * d + j]), max(high, given[i * d + j])
        if low < high:
            frexp(high - low, &exponent)
            step = ldexp(1, max(exponent - 4, -1000))
            low, high = floor(low / step) * step, ceil(high / step) * step
        out[j], out[d + j] = low, high
    return limits
