cimport cython

from .buffer cimport Buffer
from .kernels cimport size
from .storage cimport Design, Storage
from .team cimport Team


@cython.final
cdef class Copy:
    cdef Team team
    cdef readonly Storage storage
    cdef Buffer values, indices, indptr
    cdef Design source

    cdef int fill(self, Design source) except -1 nogil
    cdef Design design(self) noexcept nogil
    cdef int fill_dense(self, size n_pieces) except -1 nogil
    cdef int fill_sparse(self, size n_pieces) except -1 nogil
