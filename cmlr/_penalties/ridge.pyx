"""The ridge alone, with no norm and no bounds. It also takes float32 coefficients."""
cimport cython
from libc.math cimport INFINITY

from .._runtime.buffer cimport Vector
from .._runtime.kernels cimport size
from .._runtime.matrix cimport Matrix, sum_of_squares
from .penalty cimport Penalty, Slack


@cython.final
cdef class Ridge(Penalty):
    def __cinit__(self):
        self.is_smooth = True

    cpdef void kkt_violation(
        self, Matrix theta, Matrix gradient, size j, Vector out
    ) noexcept nogil:
        cdef size k
        for k in range(self.n_vectors):
            out.at[k] = gradient.get(j, k)

    cpdef Slack fenchel_gap(
        self, Matrix theta, size j, Vector violation, double value
    ) noexcept nogil:
        """The conjugate is |v|^2 / (2 ridge). With no ridge, it is finite only at zero."""
        cdef double square = sum_of_squares(self.n_vectors, violation.at)
        if self.ridge.at[j]:
            return Slack(square / (2 * self.ridge.at[j]), 0)
        return Slack(INFINITY if square else 0, 0)

    cdef void mark_active(self, Matrix theta, size j, Vector out) noexcept nogil:
        cdef size k
        for k in range(self.n_vectors):
            out.at[k] = 1

    cdef int recentre(self, Matrix theta) except -1 nogil:
        return theta.centre_rows() if self.n_vectors > 1 else 0
