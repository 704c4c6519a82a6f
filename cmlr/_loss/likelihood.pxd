from .._runtime.kernels cimport real
from .sweep cimport Sweep, Totals


cdef void add_likelihood(Sweep *sweep, Totals *totals) noexcept nogil
cdef double subtract_targets(Sweep *sweep, real *proba) noexcept nogil
