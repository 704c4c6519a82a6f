"""The scorer of libcmlr, which src/scoring/score.h describes."""
from libc.stdint cimport int64_t, uint32_t

from .._runtime.kernels cimport cmlr_strided, size


cdef extern from "scoring/score.h" nogil:
    ctypedef enum cmlr_status:
        CMLR_OK, CMLR_NOT_FINITE, CMLR_OVERFLOW, CMLR_BAD_SPARSE, CMLR_NO_MEMORY
        CMLR_SHORT_BUFFER, CMLR_BAD_TEXT, CMLR_TEXT_TOO_LONG, CMLR_OUT_OF_DOMAIN

    ctypedef enum cmlr_result:
        CMLR_SCORES, CMLR_PROBA, CMLR_LOG_PROBA, CMLR_LABELS, CMLR_TOP_K

    ctypedef struct cmlr_imputation:
        const double *fill
        const uint32_t *features
        const double *coef
        size n_indicators, n_vectors

    ctypedef struct cmlr_weights:
        bint is_float32
        size n_features, n_classes, n_vectors
        void *memory
        const cmlr_imputation *imputation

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

    cmlr_input cmlr_dense_input(const void *x, size_t item, size_t n_rows, size_t n_features)
    cmlr_status cmlr_weights_view(
        const void *by_class, const void *intercept, bint is_float32, size_t n_vectors,
        size_t n_classes, size_t n_features, cmlr_weights *out,
    )
    cmlr_status cmlr_weights_pack(cmlr_weights *weights)
    void cmlr_weights_expand(const cmlr_weights *weights, bint is_float32, void *out)
    cmlr_status cmlr_score_rows(
        const cmlr_weights *, const cmlr_input *, const cmlr_output *, size start, size stop
    )
    double cmlr_score_cost(const cmlr_weights *, const cmlr_input *)
