"""The likelihood of a small batch, by libcmlr. A fit's machinery would take longer to set up."""
cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

from .._runtime.kernels cimport CMLR_FLOAT32, size
from .._serving.scorer cimport describe, is_csr, is_plain
from .._serving.scoring cimport cmlr_input

cnp.import_array()


cdef extern from "likelihood/likelihood.h" nogil:
    int cmlr_evaluate(
        const void *, cmlr_input, const int32_t *, const double *, size_t, double *, void *, void *
    )


cdef double SMALL = 2e7  # multiplications, or about a millisecond; more go faster on threads
cdef size MOST_COPIED = 1 << 16  # values of X. A fit's tiles read any layout in place.


def evaluate_small(W, X, y, weight, bint with_gradient):
    """The log-likelihood, and its gradient or None. It takes float matrices with arrays of codes
    and weights. For anything else, and for any fault, it returns None."""
    cdef cmlr_input rows
    if not (is_plain(W) and (is_plain(X) or is_csr(X))):
        return None
    _held = describe(X, &rows)
    cdef size n_rows = rows.matrix.n_rows, n_classes = cnp.PyArray_DIM(W, 0)
    cdef bint has_floats = rows.matrix.type == CMLR_FLOAT32
    cdef bint is_narrow = has_floats and cnp.PyArray_TYPE(W) == cnp.NPY_FLOAT32
    cdef int number_type = cnp.NPY_FLOAT32 if is_narrow else cnp.NPY_FLOAT64
    if (
        <double>rows.n_stored * n_classes > SMALL or cnp.PyArray_DIM(W, 1) != rows.matrix.n_columns
        or not (is_column(y, n_rows) and cnp.PyArray_ISINTEGER(y))
        or not (weight is None or (is_column(weight, n_rows) and cnp.PyArray_ISFLOAT(weight)))
    ):
        return None
    cdef bint has_type = has_floats == is_narrow
    if rows.indptr:
        if rows.has_int64_indices or not has_type or (<const int32_t *>rows.indptr)[0]:
            return None
    elif rows.n_stored <= MOST_COPIED or (has_type and cnp.PyArray_ISCARRAY_RO(X)):
        _held = describe(packed(X, number_type), &rows)
    else:
        return None
    W, y = packed(W, number_type), as_codes(y, n_classes)
    cdef const double *weights = NULL
    if weight is not None:
        weight = packed(weight, cnp.NPY_FLOAT64)
        weights = <double *>cnp.PyArray_DATA(weight)
    gradient = cnp.PyArray_EMPTY(2, cnp.PyArray_DIMS(W), number_type, 0) if with_gradient else None
    cdef void *gradient_out = cnp.PyArray_DATA(gradient) if with_gradient else NULL
    cdef const void *coef = cnp.PyArray_DATA(W)
    cdef const int32_t *codes = <int32_t *>cnp.PyArray_DATA(y)
    cdef double result
    cdef int status
    with nogil:
        status = cmlr_evaluate(coef, rows, codes, weights, n_classes, &result, gradient_out, NULL)
    return None if status else (result, gradient)


cdef inline bint is_column(array, size length) noexcept:
    return (
        cnp.PyArray_CheckExact(array) and cnp.PyArray_NDIM(array) == 1
        and cnp.PyArray_DIM(array, 0) == length
    )


cdef inline packed(array, int number_type):
    cdef int flags = cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST
    return cnp.PyArray_FROM_OTF(array, number_type, flags)


cdef as_codes(labels, size n_classes):
    """As int32, with -1 for any that is out of range."""
    labels = packed(labels, cnp.NPY_INT64)
    codes = cnp.PyArray_EMPTY(1, cnp.PyArray_DIMS(labels), cnp.NPY_INT32, 0)
    cdef const int64_t *wide = <int64_t *>cnp.PyArray_DATA(labels)
    cdef int32_t *narrow = <int32_t *>cnp.PyArray_DATA(codes)
    cdef size i
    for i in range(cnp.PyArray_DIM(labels, 0)):
        narrow[i] = <int32_t>wide[i] if 0 <= wide[i] < n_classes else -1
    return codes
