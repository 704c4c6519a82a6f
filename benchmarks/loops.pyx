"""For gradient.py: repeated calls without the GIL, to libcmlr itself or through capi.pxd."""
import numpy as np

from cython cimport floating
from libc.stdint cimport int32_t

from cmlr cimport capi


cdef extern from "cmlr.h" nogil:
    capi.cmlr_status linked_f32 "cmlr_gradient_f32"(
        const float *, const float *, const int32_t *, const double *, size_t, size_t, size_t,
        float *,
    )
    capi.cmlr_status linked_f64 "cmlr_gradient_f64"(
        const double *, const double *, const int32_t *, const double *, size_t, size_t, size_t,
        double *,
    )


def repeat(floating[:, ::1] W, floating[:, ::1] X, int32_t[::1] y, int times, bint from_c):
    if floating is float:
        gradient = linked_f32 if from_c else capi.cmlr_gradient_f32
    else:
        gradient = linked_f64 if from_c else capi.cmlr_gradient_f64
    cdef floating[:, ::1] out = np.zeros_like(W)
    with nogil:
        for _ in range(times):
            gradient(&W[0, 0], &X[0, 0], &y[0], NULL, len(X), X.shape[1], len(W), &out[0, 0])
    return np.asarray(out)
