from .sweep cimport Sweep, Totals


cdef void add_curvature(Sweep *sweep, Totals *totals) noexcept nogil
