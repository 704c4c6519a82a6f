from .kernels cimport real, size
from .pool cimport ThreadPool


cdef bint cholesky(size order, real *a, size stride, ThreadPool pool) except -1 nogil
