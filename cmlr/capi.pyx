"""Hands the C library and the likelihood to other Cython modules, through capi.pxd."""
from ._runtime cimport blas
from ._serving.scoring cimport cmlr_dense_input, cmlr_input


cdef extern from "likelihood/likelihood.h" nogil:
    ctypedef void cmlr_blas(int, int, int, int, int, const void *, const void *, void *) noexcept
    cmlr_status cmlr_evaluate(
        const void *, cmlr_input, const int32_t *, const double *, size_t, double *, void *,
        cmlr_blas *,
    )


cdef extern from "cmlr.h":
    void *abi_version "cmlr_abi_version"
    void *status_message "cmlr_status_message"
    void *model_load "cmlr_model_load"
    void *model_load_memory "cmlr_model_load_memory"
    void *model_create_f64 "cmlr_model_create_f64"
    void *model_create_f32 "cmlr_model_create_f32"
    void *model_free "cmlr_model_free"
    void *model_n_features "cmlr_model_n_features"
    void *model_n_classes "cmlr_model_n_classes"
    void *model_class_name "cmlr_model_class_name"
    void *model_feature_name "cmlr_model_feature_name"
    void *model_feature_level "cmlr_model_feature_level"
    void *model_find_feature "cmlr_model_find_feature"
    void *predict_labels_f64 "cmlr_predict_labels_f64"
    void *predict_labels_f32 "cmlr_predict_labels_f32"
    void *predict_proba_f64 "cmlr_predict_proba_f64"
    void *predict_proba_f32 "cmlr_predict_proba_f32"
    void *predict_log_proba_f64 "cmlr_predict_log_proba_f64"
    void *predict_log_proba_f32 "cmlr_predict_log_proba_f32"
    void *predict_top_k_f64 "cmlr_predict_top_k_f64"
    void *predict_top_k_f32 "cmlr_predict_top_k_f32"
    void *predict_labels_csr_f64 "cmlr_predict_labels_csr_f64"
    void *predict_labels_csr_f32 "cmlr_predict_labels_csr_f32"
    void *predict_proba_csr_f64 "cmlr_predict_proba_csr_f64"
    void *predict_proba_csr_f32 "cmlr_predict_proba_csr_f32"
    void *predict_log_proba_csr_f64 "cmlr_predict_log_proba_csr_f64"
    void *predict_log_proba_csr_f32 "cmlr_predict_log_proba_csr_f32"
    void *predict_top_k_csr_f64 "cmlr_predict_top_k_csr_f64"
    void *predict_top_k_csr_f32 "cmlr_predict_top_k_csr_f32"
    void *predict_proba_record "cmlr_predict_proba_record"
    void *model_save "cmlr_model_save"
    void *model_save_memory "cmlr_model_save_memory"
    void *model_is_float32 "cmlr_model_is_float32"
    void *model_coefficients_f64 "cmlr_model_coefficients_f64"
    void *model_coefficients_f32 "cmlr_model_coefficients_f32"
    void *model_ignores_unseen "cmlr_model_ignores_unseen"
    void *model_imputes "cmlr_model_imputes"
    void *model_fingerprint "cmlr_model_fingerprint"
    void *predict_scores_f64 "cmlr_predict_scores_f64"
    void *predict_scores_f32 "cmlr_predict_scores_f32"
    void *predict_scores_csr_f64 "cmlr_predict_scores_csr_f64"
    void *predict_scores_csr_f32 "cmlr_predict_scores_csr_f32"
    void *log_likelihood_csr_f64 "cmlr_log_likelihood_csr_f64"
    void *log_likelihood_csr_f32 "cmlr_log_likelihood_csr_f32"
    void *gradient_csr_f64 "cmlr_gradient_csr_f64"
    void *gradient_csr_f32 "cmlr_gradient_csr_f32"
    void *log_likelihood_and_gradient_csr_f64 "cmlr_log_likelihood_and_gradient_csr_f64"
    void *log_likelihood_and_gradient_csr_f32 "cmlr_log_likelihood_and_gradient_csr_f32"


(<void **>&cmlr_abi_version)[0] = abi_version
(<void **>&cmlr_status_message)[0] = status_message
(<void **>&cmlr_model_load)[0] = model_load
(<void **>&cmlr_model_load_memory)[0] = model_load_memory
(<void **>&cmlr_model_create_f64)[0] = model_create_f64
(<void **>&cmlr_model_create_f32)[0] = model_create_f32
(<void **>&cmlr_model_free)[0] = model_free
(<void **>&cmlr_model_n_features)[0] = model_n_features
(<void **>&cmlr_model_n_classes)[0] = model_n_classes
(<void **>&cmlr_model_class_name)[0] = model_class_name
(<void **>&cmlr_model_feature_name)[0] = model_feature_name
(<void **>&cmlr_model_feature_level)[0] = model_feature_level
(<void **>&cmlr_model_find_feature)[0] = model_find_feature
(<void **>&cmlr_predict_labels_f64)[0] = predict_labels_f64
(<void **>&cmlr_predict_labels_f32)[0] = predict_labels_f32
(<void **>&cmlr_predict_proba_f64)[0] = predict_proba_f64
(<void **>&cmlr_predict_proba_f32)[0] = predict_proba_f32
(<void **>&cmlr_predict_log_proba_f64)[0] = predict_log_proba_f64
(<void **>&cmlr_predict_log_proba_f32)[0] = predict_log_proba_f32
(<void **>&cmlr_predict_top_k_f64)[0] = predict_top_k_f64
(<void **>&cmlr_predict_top_k_f32)[0] = predict_top_k_f32
(<void **>&cmlr_predict_labels_csr_f64)[0] = predict_labels_csr_f64
(<void **>&cmlr_predict_labels_csr_f32)[0] = predict_labels_csr_f32
(<void **>&cmlr_predict_proba_csr_f64)[0] = predict_proba_csr_f64
(<void **>&cmlr_predict_proba_csr_f32)[0] = predict_proba_csr_f32
(<void **>&cmlr_predict_log_proba_csr_f64)[0] = predict_log_proba_csr_f64
(<void **>&cmlr_predict_log_proba_csr_f32)[0] = predict_log_proba_csr_f32
(<void **>&cmlr_predict_top_k_csr_f64)[0] = predict_top_k_csr_f64
(<void **>&cmlr_predict_top_k_csr_f32)[0] = predict_top_k_csr_f32
(<void **>&cmlr_predict_proba_record)[0] = predict_proba_record
(<void **>&cmlr_model_save)[0] = model_save
(<void **>&cmlr_model_save_memory)[0] = model_save_memory
(<void **>&cmlr_model_is_float32)[0] = model_is_float32
(<void **>&cmlr_model_coefficients_f64)[0] = model_coefficients_f64
(<void **>&cmlr_model_coefficients_f32)[0] = model_coefficients_f32
(<void **>&cmlr_model_ignores_unseen)[0] = model_ignores_unseen
(<void **>&cmlr_model_imputes)[0] = model_imputes
(<void **>&cmlr_model_fingerprint)[0] = model_fingerprint
(<void **>&cmlr_predict_scores_f64)[0] = predict_scores_f64
(<void **>&cmlr_predict_scores_f32)[0] = predict_scores_f32
(<void **>&cmlr_predict_scores_csr_f64)[0] = predict_scores_csr_f64
(<void **>&cmlr_predict_scores_csr_f32)[0] = predict_scores_csr_f32
(<void **>&cmlr_log_likelihood_csr_f64)[0] = log_likelihood_csr_f64
(<void **>&cmlr_log_likelihood_csr_f32)[0] = log_likelihood_csr_f32
(<void **>&cmlr_gradient_csr_f64)[0] = gradient_csr_f64
(<void **>&cmlr_gradient_csr_f32)[0] = gradient_csr_f32
(<void **>&cmlr_log_likelihood_and_gradient_csr_f64)[0] = log_likelihood_and_gradient_csr_f64
(<void **>&cmlr_log_likelihood_and_gradient_csr_f32)[0] = log_likelihood_and_gradient_csr_f32


cdef void add_product(
    int is_float32, int is_transposed, int n_rows, int depth, int width, const void *a,
    const void *b, void *c,
) noexcept nogil:
    if is_float32:
        blas.add_matrix_product(
            is_transposed, n_rows, depth, width, <const float *>a, <const float *>b, <float *>c
        )
    else:
        blas.add_matrix_product(
            is_transposed, n_rows, depth, width, <const double *>a, <const double *>b, <double *>c
        )


cdef cmlr_status cmlr_log_likelihood_f64(
    const double *W, const double *x, const int32_t *y, const double *weight, size_t n_rows,
    size_t n_features, size_t n_classes, double *result_out
) noexcept nogil:
    cdef cmlr_input rows = cmlr_dense_input(x, sizeof(x[0]), n_rows, n_features)
    return cmlr_evaluate(W, rows, y, weight, n_classes, result_out, NULL, add_product)


cdef cmlr_status cmlr_log_likelihood_f32(
    const float *W, const float *x, const int32_t *y, const double *weight, size_t n_rows,
    size_t n_features, size_t n_classes, double *result_out
) noexcept nogil:
    cdef cmlr_input rows = cmlr_dense_input(x, sizeof(x[0]), n_rows, n_features)
    return cmlr_evaluate(W, rows, y, weight, n_classes, result_out, NULL, add_product)


cdef cmlr_status cmlr_gradient_f64(
    const double *W, const double *x, const int32_t *y, const double *weight, size_t n_rows,
    size_t n_features, size_t n_classes, double *gradient_out
) noexcept nogil:
    cdef cmlr_input rows = cmlr_dense_input(x, sizeof(x[0]), n_rows, n_features)
    return cmlr_evaluate(W, rows, y, weight, n_classes, NULL, gradient_out, add_product)


cdef cmlr_status cmlr_gradient_f32(
    const float *W, const float *x, const int32_t *y, const double *weight, size_t n_rows,
    size_t n_features, size_t n_classes, float *gradient_out
) noexcept nogil:
    cdef cmlr_input rows = cmlr_dense_input(x, sizeof(x[0]), n_rows, n_features)
    return cmlr_evaluate(W, rows, y, weight, n_classes, NULL, gradient_out, add_product)


cdef cmlr_status cmlr_log_likelihood_and_gradient_f64(
    const double *W, const double *x, const int32_t *y, const double *weight, size_t n_rows,
    size_t n_features, size_t n_classes, double *result_out, double *gradient_out
) noexcept nogil:
    if not (result_out and gradient_out):
        return CMLR_BAD_ARGUMENT
    cdef cmlr_input rows = cmlr_dense_input(x, sizeof(x[0]), n_rows, n_features)
    return cmlr_evaluate(W, rows, y, weight, n_classes, result_out, gradient_out, add_product)


cdef cmlr_status cmlr_log_likelihood_and_gradient_f32(
    const float *W, const float *x, const int32_t *y, const double *weight, size_t n_rows,
    size_t n_features, size_t n_classes, double *result_out, float *gradient_out
) noexcept nogil:
    if not (result_out and gradient_out):
        return CMLR_BAD_ARGUMENT
    cdef cmlr_input rows = cmlr_dense_input(x, sizeof(x[0]), n_rows, n_features)
    return cmlr_evaluate(W, rows, y, weight, n_classes, result_out, gradient_out, add_product)
