"""The ridge alone, with no norm and no bounds. It also takes float32 coefficients."""
cimport cython
from libc.math cimport INFINITY

from .._runtime.buffer cimport Vector
from .._runtime.matrix cimport Matrix, sum_of_squares
from .penalty cimport Group, Penalty, Slack, take_group


@cython.final
cdef class Ridge(Penalty):
    def __cinit__(self):
        self.is_smooth = self.is_separable = True

    cpdef void violation(
        self, Matrix theta, Matrix gradient, Group group, Vector out
    ) noexcept nogil:
        take_group(gradient, group, out)

    cpdef Slack fenchel_gap(
        self, Matrix theta, Group group, Vector violation, double value
    ) noexcept nogil:
        """The conjugate is |v|^2 / (2 ridge). With no ridge, it is finite only at zero."""
        cdef double square = sum_of_squares(self.count(group), violation.at)
        if self.ridge.at[group.first]:
            return Slack(square / (2 * self.ridge.at[group.first]), 0)
        return Slack(INFINITY if square else 0, 0)

    cdef int recentre(self, Matrix theta) except -1 nogil:
        return theta.centre_rows() if self.n_vectors > 1 else 0
