cimport numpy as cnp
from libc.stdint cimport int64_t

from .kernels cimport Target, cmlr_strided, size


cdef extern from "scoring/score.h" nogil:
    ctypedef enum cmlr_status:
        CMLR_OK, CMLR_NOT_FINITE, CMLR_OVERFLOW, CMLR_BAD_SPARSE, CMLR_NO_MEMORY

    ctypedef enum cmlr_result:
        CMLR_SCORES, CMLR_PROBA, CMLR_LOG_PROBA, CMLR_LABELS, CMLR_TOP_K

    ctypedef struct cmlr_weights:
        Target *target
        bint is_float32, is_packed
        size n_features, n_classes, n_vectors
        const void *coef
        const void *intercept

    ctypedef struct cmlr_input:
        cmlr_strided matrix
        const void *indptr
        const void *indices
        bint has_int64_indices
        size n_stored
        const void *offset

    ctypedef struct cmlr_output:
        cmlr_result kind
        size n_columns
        bint is_float32
        void *values
        int64_t *classes

    cmlr_status cmlr_score(const cmlr_weights *, const cmlr_input *, const cmlr_output *)


cpdef bint is_plain(X) noexcept
cdef describe(X, cmlr_input *rows)
cdef cnp.ndarray new_array(int n_axes, size n_rows, size n_columns, int number_type)
cdef int run(const cmlr_weights *weights, const cmlr_input *rows, const cmlr_output *out) except -1
cdef cnp.ndarray compute(const cmlr_weights *weights, const cmlr_input *rows, cmlr_result kind)
