cimport cython

from .._runtime.buffer cimport Vector
from .._runtime.kernels cimport size
from .._runtime.matrix cimport Matrix
from .._runtime.pool cimport Task
from .by_columns cimport ByColumns
from .subset cimport CoefficientSubset


@cython.final
cdef class ColumnHessian:
    cdef ByColumns columns
    cdef CoefficientSubset subset
    cdef Matrix proba, change
    cdef Vector mean, curvature, mean_change, pairs, others
    cdef const double *ridge
    cdef const double *factor
    cdef double *out
    cdef double n_touched, n_stored

    cdef int rebuild(self, double blend, Vector ridge) except -1 nogil
    cdef int multiply(self, Vector x, Vector out) except -1 nogil
    cdef double open(self, size k) noexcept nogil
    cdef double product(self, size member, double moved) noexcept nogil
    cdef void move(self, size member, double amount) noexcept nogil
    cdef void close(self, size k, double shift) noexcept nogil
    cdef int by_vectors(self, Task task) except -1 nogil
    cdef void measure(self, size k, double *scratch) noexcept nogil
    cdef void scatter(self, size k) noexcept nogil
    cdef void gather(self, size k, double *scratch) noexcept nogil

    cdef inline size intercept(self, size k) noexcept nogil:
        """The member that follows a vector's columns. It is the next vector's if none is fitted."""
        cdef size stop = self.subset.starts.at[k + 1]
        cdef bint is_empty = stop == self.subset.starts.at[k]
        return stop - (
            not is_empty and self.subset.rows.at[stop - 1] == self.columns.columns.length
        )
