from .kernels cimport real, size
from .team cimport Team


cdef bint cholesky(size order, real *a, size stride, Team team) except -1 nogil
