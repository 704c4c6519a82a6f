cimport cython

from .._runtime.buffer cimport Buffer
from .._runtime.kernels cimport size
from .._runtime.pool cimport ThreadPool
from .storage cimport Design, Storage


@cython.final
cdef class Copy:
    cdef ThreadPool pool
    cdef readonly Storage storage
    cdef Buffer values, indices, indptr
    cdef Design source

    cdef int fill(self, Design source) except -1 nogil
    cdef Design design(self) noexcept nogil
    cdef int fill_dense(self, size n_pieces) except -1 nogil
    cdef int fill_sparse(self, size n_pieces) except -1 nogil
