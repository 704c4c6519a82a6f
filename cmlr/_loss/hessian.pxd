from .._runtime.kernels cimport real
from .sweep cimport Sweep, Totals


cdef void add_curvature(Sweep *sweep, Totals *totals) noexcept nogil
cdef bint next_variances(Sweep *sweep, real *variance_out) noexcept nogil
