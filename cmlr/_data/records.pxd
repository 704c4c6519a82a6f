cimport cython
from libc.stdint cimport int32_t, int64_t

from .._runtime.kernels cimport size


cdef extern from "Python.h":
    # NULL is left to the caller, since even a `try` that catches nothing costs as much as a lookup.
    const char *utf8_of "PyUnicode_AsUTF8AndSize"(object text, Py_ssize_t *length_out)


cdef extern from "model/lookup.h" nogil:
    ctypedef struct cmlr_lookup:
        void *slots

    enum:
        CMLR_NOT_FOUND

    int cmlr_lookup_create(size_t count, cmlr_lookup *out)
    bint cmlr_lookup_add(cmlr_lookup *, int32_t scope, const char *, size_t, int32_t position)
    int32_t cmlr_lookup_find(const cmlr_lookup *, int32_t scope, const char *, size_t)


@cython.final
cdef class Rows:
    cdef size n_rows, n_features, n_stored
    cdef double *values
    cdef int64_t *indices
    cdef int64_t *indptr


@cython.final
cdef class Lookup:
    cdef cmlr_lookup table
    cdef tuple names
    cdef list texts
    cdef object code_of_other
    cdef readonly object n_levels
    cdef const int32_t[::1] counts  # the same, for quick reading
    cdef readonly size n_features
    cdef bytes is_unused

    cpdef Rows encode(self, records, bint ignores_unseen)
    cpdef int32_t code(self, size column, value, bint ignores_unseen, bint in_record=*) except? -1
    cdef int32_t find(self, size column, str text) except? -1


cpdef bint are_records(X) except -1
cdef bint is_missing(value) except -1
