from .._data.storage cimport Design
from .._runtime.kernels cimport size
from .._runtime.pool cimport ThreadPool
from .sweep cimport Rows, Sum, Totals


cdef double pass_cost(size n_rows, double row_length, bint is_sparse, size n_vectors) noexcept nogil
cdef double cost_of_rows(Design design, size n_vectors) noexcept nogil
cdef int add_up(const Sum *job, Rows rows, ThreadPool pool, Totals *totals) except -1 nogil
