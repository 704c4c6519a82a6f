from .sweep cimport Sweep, Totals

cdef enum:
    DEEP = -15  # a class that trails the best by this much is all but ruled out


cdef void add_dual(Sweep *sweep, Totals *totals) noexcept nogil
cdef void add_magnitudes(Sweep *sweep, Totals *totals) noexcept nogil
cdef void add_margins(Sweep *sweep, Totals *totals) noexcept nogil
