from ..._runtime.kernels cimport size


cdef class ConjugateGradients:
    cdef size n_iterations
    cdef double gain

    cdef int iterate(self, size max_iterations, double floor) except -1 nogil
    cdef double advance(self, double length) except? -1 nogil
    cdef double aim(self, double turn) except? -1 nogil
    cdef bint finishes(self, double length, double gain) except -1 nogil
