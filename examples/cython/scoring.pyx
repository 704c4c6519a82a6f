"""Scoring and a gradient from Cython, without the GIL."""
import numpy as np

from libc.stdint cimport int32_t

from cmlr cimport capi


cdef int check(capi.cmlr_status status) except -1 nogil:
    if status != capi.CMLR_OK:
        with gil:
            raise ValueError(capi.cmlr_status_message(status).decode())
    return 0


def predict_proba(bytes path, const double[:, ::1] X):
    cdef capi.cmlr_model *model
    cdef double[:, ::1] proba
    check(capi.cmlr_model_load(path, &model))
    try:
        proba = np.empty((X.shape[0], capi.cmlr_model_n_classes(model)))
        with nogil:
            check(capi.cmlr_predict_proba_f64(
                model, &X[0, 0], X.shape[0], X.shape[1], &proba[0, 0], proba.shape[1]
            ))
    finally:
        capi.cmlr_model_free(model)
    return np.asarray(proba)


def likelihood_and_gradient(const double[:, ::1] W, const double[:, ::1] X, const int32_t[::1] y):
    cdef size_t n = X.shape[0], d = X.shape[1], n_classes = W.shape[0]
    if W.shape[1] != X.shape[1] or y.shape[0] != X.shape[0]:
        raise ValueError("The shapes of W, X and y do not fit together.")
    cdef double[:, ::1] slope = np.empty((n_classes, d))
    cdef double value
    with nogil:
        check(capi.cmlr_log_likelihood_and_gradient_f64(
            &W[0, 0], &X[0, 0], &y[0], NULL, n, d, n_classes, &value, &slope[0, 0]
        ))
    return value, np.asarray(slope)
