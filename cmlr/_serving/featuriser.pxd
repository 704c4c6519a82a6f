cimport cython
from libc.stdint cimport int32_t, uint32_t

from .._data.records cimport Rows
from .._runtime.kernels cimport size
from .handle cimport Handle


cdef extern from "features/graph.h" nogil:
    enum:
        CMLR_MAX_TEXT

    ctypedef struct cmlr_cell:
        double number
        const char *text
        size_t length

    ctypedef struct cmlr_buffer:
        void *data

    ctypedef struct cmlr_scratch:
        pass

    ctypedef struct cmlr_vector:
        const int32_t *indices
        const double *values
        size_t count

    int cmlr_graph_evaluate(
        const void *, const cmlr_cell *, bint, cmlr_scratch *, cmlr_vector *, uint32_t *
    )
    bint cmlr_reserve(cmlr_buffer *, size_t)
    void cmlr_scratch_free(cmlr_scratch *)


@cython.final
cdef class Featuriser:
    cdef Handle handle
    cdef object reader
    cdef bint is_whole, reads_one_text
    cdef tuple names
    cdef const int32_t[::1] n_levels, text_columns

    cpdef Rows features(self, X, n_jobs)
    cdef int point_to(self, text, size column, cmlr_cell *out) except -1
    cdef failure(self, int status, size column, size row)
