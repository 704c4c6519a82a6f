"""Hands the C library and the likelihood to other Cython modules, through capi.pxd."""
import numpy as np

from ._native.kernels cimport real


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


cdef cmlr_status likelihood(
    const real *W, const real *x, const int32_t *y, const double *weight,
    size_t n_rows, size_t n_features, size_t n_classes, double *result_out, real *gradient_out,
) noexcept with gil:
    if not (W and x and y and (result_out or gradient_out)):
        return CMLR_BAD_ARGUMENT
    if not (n_rows and n_features and n_classes):
        return CMLR_WRONG_SHAPE
    try:
        from .equations import _evaluate  # here, so that scoring never waits for SciPy
        result, gradient = _evaluate(
            np.asarray(<real[:n_classes, :n_features]><real *>W),
            np.asarray(<real[:n_rows, :n_features]><real *>x),
            np.asarray(<int32_t[:n_rows]><int32_t *>y),
            np.asarray(<double[:n_rows]><double *>weight) if weight else None,
            with_gradient=gradient_out != NULL,
            n_jobs=1,
        )
        if gradient_out:
            np.asarray(<real[:n_classes, :n_features]>gradient_out)[:] = gradient
        else:
            result_out[0] = result
    except MemoryError:
        return CMLR_NO_MEMORY
    except BaseException:  # one that escaped would read as CMLR_OK
        return CMLR_BAD_ARGUMENT
    return CMLR_OK


cdef cmlr_status cmlr_log_likelihood_f64(
    const double *W, const double *x, const int32_t *y, const double *weight,
    size_t n_rows, size_t n_features, size_t n_classes, double *result_out,
) noexcept nogil:
    return likelihood[double](W, x, y, weight, n_rows, n_features, n_classes, result_out, NULL)


cdef cmlr_status cmlr_log_likelihood_f32(
    const float *W, const float *x, const int32_t *y, const double *weight,
    size_t n_rows, size_t n_features, size_t n_classes, double *result_out,
) noexcept nogil:
    return likelihood[float](W, x, y, weight, n_rows, n_features, n_classes, result_out, NULL)


cdef cmlr_status cmlr_gradient_f64(
    const double *W, const double *x, const int32_t *y, const double *weight,
    size_t n_rows, size_t n_features, size_t n_classes, double *gradient_out,
) noexcept nogil:
    return likelihood[double](W, x, y, weight, n_rows, n_features, n_classes, NULL, gradient_out)


cdef cmlr_status cmlr_gradient_f32(
    const float *W, const float *x, const int32_t *y, const double *weight,
    size_t n_rows, size_t n_features, size_t n_classes, float *gradient_out,
) noexcept nogil:
    return likelihood[float](W, x, y, weight, n_rows, n_features, n_classes, NULL, gradient_out)
