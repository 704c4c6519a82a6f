"""cmlr for Cython: `from cmlr cimport capi`, with `cmlr.get_include()` on the include path.

There is nothing to link. The functions are those of cmlr.h, which describes them, and none of them
touches the interpreter.
"""
from libc.stdint cimport int32_t, int64_t, uint64_t


cdef extern from "cmlr.h":
    ctypedef enum cmlr_status:
        CMLR_OK
        CMLR_BAD_ARGUMENT
        CMLR_WRONG_SHAPE
        CMLR_NOT_FINITE
        CMLR_OVERFLOW
        CMLR_BAD_SPARSE
        CMLR_NO_MEMORY
        CMLR_TOO_LARGE
        CMLR_UNKNOWN_ISA
        CMLR_CANNOT_READ
        CMLR_NOT_A_MODEL
        CMLR_NEWER_FORMAT
        CMLR_TRUNCATED
        CMLR_BAD_CHECKSUM
        CMLR_MALFORMED
        CMLR_UNKNOWN_NAME
        CMLR_MISSING_COLUMN
        CMLR_REPEATED_COLUMN
        CMLR_UNSEEN_LEVEL
        CMLR_WRONG_TYPE
        CMLR_CANNOT_WRITE
        CMLR_SHORT_BUFFER
        CMLR_BAD_TEXT
        CMLR_TEXT_TOO_LONG
        CMLR_OUT_OF_DOMAIN

    ctypedef struct cmlr_model:
        pass

    ctypedef struct cmlr_csr_f64:
        size_t n_rows, n_features, n_stored
        const int32_t *indptr
        const int32_t *indices
        const double *values

    ctypedef struct cmlr_csr_f32:
        size_t n_rows, n_features, n_stored
        const int32_t *indptr
        const int32_t *indices
        const float *values

    ctypedef struct cmlr_field:
        const char *name
        const char *level
        double number


cdef int (*cmlr_abi_version)() noexcept nogil
cdef const char *(*cmlr_status_message)(cmlr_status status) noexcept nogil
cdef cmlr_status (*cmlr_model_load)(const char *path, cmlr_model **model_out) noexcept nogil
cdef cmlr_status (*cmlr_model_load_memory)(
    const void *data, size_t size, cmlr_model **model_out
) noexcept nogil
cdef cmlr_status (*cmlr_model_create_f64)(
    const double *coef, const double *intercept, size_t n_classes, size_t n_features,
    cmlr_model **model_out
) noexcept nogil
cdef cmlr_status (*cmlr_model_create_f32)(
    const float *coef, const float *intercept, size_t n_classes, size_t n_features,
    cmlr_model **model_out
) noexcept nogil
cdef void (*cmlr_model_free)(cmlr_model *model) noexcept nogil
cdef size_t (*cmlr_model_n_features)(const cmlr_model *model) noexcept nogil
cdef size_t (*cmlr_model_n_classes)(const cmlr_model *model) noexcept nogil
cdef const char *(*cmlr_model_class_name)(const cmlr_model *model, size_t label) noexcept nogil
cdef const char *(*cmlr_model_feature_name)(const cmlr_model *model, size_t feature) noexcept nogil
cdef const char *(*cmlr_model_feature_level)(const cmlr_model *model, size_t feature) noexcept nogil
cdef cmlr_status (*cmlr_model_find_feature)(
    const cmlr_model *model, const char *name, const char *level, size_t *feature_out
) noexcept nogil
cdef cmlr_status (*cmlr_predict_labels_f64)(
    const cmlr_model *model, const double *x, size_t n_rows, size_t n_features, int64_t *labels_out
) noexcept nogil
cdef cmlr_status (*cmlr_predict_labels_f32)(
    const cmlr_model *model, const float *x, size_t n_rows, size_t n_features, int64_t *labels_out
) noexcept nogil
cdef cmlr_status (*cmlr_predict_proba_f64)(
    const cmlr_model *model, const double *x, size_t n_rows, size_t n_features, double *proba_out,
    size_t n_classes
) noexcept nogil
cdef cmlr_status (*cmlr_predict_proba_f32)(
    const cmlr_model *model, const float *x, size_t n_rows, size_t n_features, float *proba_out,
    size_t n_classes
) noexcept nogil
cdef cmlr_status (*cmlr_predict_log_proba_f64)(
    const cmlr_model *model, const double *x, size_t n_rows, size_t n_features,
    double *log_proba_out, size_t n_classes
) noexcept nogil
cdef cmlr_status (*cmlr_predict_log_proba_f32)(
    const cmlr_model *model, const float *x, size_t n_rows, size_t n_features, float *log_proba_out,
    size_t n_classes
) noexcept nogil
cdef cmlr_status (*cmlr_predict_top_k_f64)(
    const cmlr_model *model, const double *x, size_t n_rows, size_t n_features, int64_t *labels_out,
    double *proba_out, size_t k
) noexcept nogil
cdef cmlr_status (*cmlr_predict_top_k_f32)(
    const cmlr_model *model, const float *x, size_t n_rows, size_t n_features, int64_t *labels_out,
    float *proba_out, size_t k
) noexcept nogil
cdef cmlr_status (*cmlr_predict_labels_csr_f64)(
    const cmlr_model *model, const cmlr_csr_f64 *x, int64_t *labels_out
) noexcept nogil
cdef cmlr_status (*cmlr_predict_labels_csr_f32)(
    const cmlr_model *model, const cmlr_csr_f32 *x, int64_t *labels_out
) noexcept nogil
cdef cmlr_status (*cmlr_predict_proba_csr_f64)(
    const cmlr_model *model, const cmlr_csr_f64 *x, double *proba_out, size_t n_classes
) noexcept nogil
cdef cmlr_status (*cmlr_predict_proba_csr_f32)(
    const cmlr_model *model, const cmlr_csr_f32 *x, float *proba_out, size_t n_classes
) noexcept nogil
cdef cmlr_status (*cmlr_predict_log_proba_csr_f64)(
    const cmlr_model *model, const cmlr_csr_f64 *x, double *log_proba_out, size_t n_classes
) noexcept nogil
cdef cmlr_status (*cmlr_predict_log_proba_csr_f32)(
    const cmlr_model *model, const cmlr_csr_f32 *x, float *log_proba_out, size_t n_classes
) noexcept nogil
cdef cmlr_status (*cmlr_predict_top_k_csr_f64)(
    const cmlr_model *model, const cmlr_csr_f64 *x, int64_t *labels_out, double *proba_out, size_t k
) noexcept nogil
cdef cmlr_status (*cmlr_predict_top_k_csr_f32)(
    const cmlr_model *model, const cmlr_csr_f32 *x, int64_t *labels_out, float *proba_out, size_t k
) noexcept nogil
cdef cmlr_status (*cmlr_predict_proba_record)(
    const cmlr_model *model, const cmlr_field *fields, size_t n_fields, double *proba_out,
    size_t n_classes
) noexcept nogil
cdef cmlr_status (*cmlr_model_save)(const cmlr_model *model, const char *path) noexcept nogil
cdef cmlr_status (*cmlr_model_save_memory)(
    const cmlr_model *model, void *bytes_out, size_t capacity, size_t *size_out
) noexcept nogil
cdef int (*cmlr_model_is_float32)(const cmlr_model *model) noexcept nogil
cdef cmlr_status (*cmlr_model_coefficients_f64)(
    const cmlr_model *model, double *coef_out, double *intercept_out, size_t n_classes,
    size_t n_features
) noexcept nogil
cdef cmlr_status (*cmlr_model_coefficients_f32)(
    const cmlr_model *model, float *coef_out, float *intercept_out, size_t n_classes,
    size_t n_features
) noexcept nogil
cdef int (*cmlr_model_ignores_unseen)(const cmlr_model *model) noexcept nogil
cdef int (*cmlr_model_imputes)(const cmlr_model *model) noexcept nogil
cdef uint64_t (*cmlr_model_fingerprint)(const cmlr_model *model) noexcept nogil
cdef cmlr_status (*cmlr_predict_scores_f64)(
    const cmlr_model *model, const double *x, size_t n_rows, size_t n_features, double *scores_out,
    size_t n_classes
) noexcept nogil
cdef cmlr_status (*cmlr_predict_scores_f32)(
    const cmlr_model *model, const float *x, size_t n_rows, size_t n_features, float *scores_out,
    size_t n_classes
) noexcept nogil
cdef cmlr_status (*cmlr_predict_scores_csr_f64)(
    const cmlr_model *model, const cmlr_csr_f64 *x, double *scores_out, size_t n_classes
) noexcept nogil
cdef cmlr_status (*cmlr_predict_scores_csr_f32)(
    const cmlr_model *model, const cmlr_csr_f32 *x, float *scores_out, size_t n_classes
) noexcept nogil
cdef cmlr_status (*cmlr_log_likelihood_csr_f64)(
    const double *W, const cmlr_csr_f64 *x, const int32_t *y, const double *weight,
    size_t n_classes, double *result_out
) noexcept nogil
cdef cmlr_status (*cmlr_log_likelihood_csr_f32)(
    const float *W, const cmlr_csr_f32 *x, const int32_t *y, const double *weight,
    size_t n_classes, double *result_out
) noexcept nogil
cdef cmlr_status (*cmlr_gradient_csr_f64)(
    const double *W, const cmlr_csr_f64 *x, const int32_t *y, const double *weight,
    size_t n_classes, double *gradient_out
) noexcept nogil
cdef cmlr_status (*cmlr_gradient_csr_f32)(
    const float *W, const cmlr_csr_f32 *x, const int32_t *y, const double *weight,
    size_t n_classes, float *gradient_out
) noexcept nogil
cdef cmlr_status (*cmlr_log_likelihood_and_gradient_csr_f64)(
    const double *W, const cmlr_csr_f64 *x, const int32_t *y, const double *weight,
    size_t n_classes, double *result_out, double *gradient_out
) noexcept nogil
cdef cmlr_status (*cmlr_log_likelihood_and_gradient_csr_f32)(
    const float *W, const cmlr_csr_f32 *x, const int32_t *y, const double *weight,
    size_t n_classes, double *result_out, float *gradient_out
) noexcept nogil

# With many classes, the dense likelihood hands its products to SciPy's BLAS, and so to its threads.
cdef cmlr_status cmlr_log_likelihood_f64(
    const double *W, const double *x, const int32_t *y, const double *weight, size_t n_rows,
    size_t n_features, size_t n_classes, double *result_out
) noexcept nogil
cdef cmlr_status cmlr_log_likelihood_f32(
    const float *W, const float *x, const int32_t *y, const double *weight, size_t n_rows,
    size_t n_features, size_t n_classes, double *result_out
) noexcept nogil
cdef cmlr_status cmlr_gradient_f64(
    const double *W, const double *x, const int32_t *y, const double *weight, size_t n_rows,
    size_t n_features, size_t n_classes, double *gradient_out
) noexcept nogil
cdef cmlr_status cmlr_gradient_f32(
    const float *W, const float *x, const int32_t *y, const double *weight, size_t n_rows,
    size_t n_features, size_t n_classes, float *gradient_out
) noexcept nogil
cdef cmlr_status cmlr_log_likelihood_and_gradient_f64(
    const double *W, const double *x, const int32_t *y, const double *weight, size_t n_rows,
    size_t n_features, size_t n_classes, double *result_out, double *gradient_out
) noexcept nogil
cdef cmlr_status cmlr_log_likelihood_and_gradient_f32(
    const float *W, const float *x, const int32_t *y, const double *weight, size_t n_rows,
    size_t n_features, size_t n_classes, double *result_out, float *gradient_out
) noexcept nogil
