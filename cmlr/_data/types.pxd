"""NumPy's number types, as the kernels name them."""
cimport numpy as cnp

from .._runtime cimport kernels


cdef inline int type_of(array) noexcept:
    """The `cmlr_type`, or -1. A structured array counts as the bfloat16 of `narrow.py`."""
    cdef int number = cnp.PyArray_TYPE(array)
    if number == cnp.NPY_FLOAT32:
        return kernels.CMLR_FLOAT32
    if number == cnp.NPY_FLOAT64:
        return kernels.CMLR_FLOAT64
    if number == cnp.NPY_FLOAT16:
        return kernels.CMLR_FLOAT16
    if number == cnp.NPY_VOID:
        return kernels.CMLR_BFLOAT16
    if number == cnp.NPY_INT16:
        return kernels.CMLR_INT16
    if number == cnp.NPY_UINT16:
        return kernels.CMLR_UINT16
    if number == cnp.NPY_INT8:
        return kernels.CMLR_INT8
    if number == cnp.NPY_UINT8:
        return kernels.CMLR_UINT8
    return kernels.CMLR_BOOL if number == cnp.NPY_BOOL else -1
