# cython: binding=False
"""Scoring from Python. NumPy's C API stands in for memoryviews, which cost more per call."""
cimport numpy as cnp
from libc.stdint cimport int64_t

from .kernels cimport cmlr_select_target, size

cnp.import_array()

SCORES, PROBA, LOG_PROBA, LABELS = CMLR_SCORES, CMLR_PROBA, CMLR_LOG_PROBA, CMLR_LABELS

# Below this many multiplications, handing over the GIL costs more than it frees.
cdef double WORTH_RELEASING = 1e5


cpdef bint is_plain(X) noexcept:
    """Whether X is a float matrix that the kernels read as it is."""
    return (
        cnp.PyArray_CheckExact(X) and cnp.PyArray_NDIM(X) == 2 and cnp.PyArray_ISNOTSWAPPED(X)
        and cnp.PyArray_TYPE(X) in (cnp.NPY_FLOAT32, cnp.NPY_FLOAT64)
    )


cdef inline bint is_float32(array) noexcept:
    return cnp.PyArray_TYPE(array) == cnp.NPY_FLOAT32


cdef inline cnp.ndarray packed(array, int number_type):
    return cnp.PyArray_FROM_OTF(array, number_type, cnp.NPY_ARRAY_IN_ARRAY)


cdef describe(X, cmlr_input *rows):
    """Point `rows` at a plain or CSR matrix. Return what must stay alive while it is read."""
    rows.indptr = rows.offset = NULL
    rows.matrix.rows = NULL
    if cnp.PyArray_Check(X):
        rows.matrix.data = cnp.PyArray_BYTES(X)
        rows.matrix.is_float32 = is_float32(X)
        rows.matrix.n_rows, rows.matrix.n_columns = cnp.PyArray_DIM(X, 0), cnp.PyArray_DIM(X, 1)
        rows.matrix.row_step = cnp.PyArray_STRIDE(X, 0)
        rows.matrix.column_step = cnp.PyArray_STRIDE(X, 1)
        rows.n_stored = rows.matrix.n_rows * rows.matrix.n_columns
        return X
    rows.matrix.n_rows, rows.matrix.n_columns = X.shape
    values, indices, indptr = X.data, X.indices, X.indptr
    rows.matrix.is_float32 = values.dtype.char == "f"
    rows.has_int64_indices = indices.dtype.itemsize == 8 or indptr.dtype.itemsize == 8
    cdef int index_type = cnp.NPY_INT64 if rows.has_int64_indices else cnp.NPY_INT32
    values = packed(values, cnp.NPY_FLOAT32 if rows.matrix.is_float32 else cnp.NPY_FLOAT64)
    indices, indptr = packed(indices, index_type), packed(indptr, index_type)
    rows.n_stored = cnp.PyArray_SIZE(values)
    if (
        cnp.PyArray_SIZE(indices) != rows.n_stored
        or cnp.PyArray_SIZE(indptr) != rows.matrix.n_rows + 1
    ):
        raise failure(CMLR_BAD_SPARSE)
    rows.matrix.data = cnp.PyArray_BYTES(values)
    rows.indices, rows.indptr = cnp.PyArray_DATA(indices), cnp.PyArray_DATA(indptr)
    return values, indices, indptr


cdef failure(cmlr_status status):
    if status == CMLR_NOT_FINITE:
        return ValueError("X contains NaN or infinity.")
    if status == CMLR_BAD_SPARSE:
        return ValueError("X is a malformed sparse array: its indices do not fit its shape.")
    return ValueError(
        "The scores overflow their floating-point type: X is too large for these coefficients, "
        "or they contain NaN or infinity."
    )


cdef cnp.ndarray new_array(int n_axes, size n_rows, size n_columns, int number_type):
    cdef cnp.npy_intp[2] shape = [n_rows, n_columns]
    return cnp.PyArray_EMPTY(n_axes, shape, number_type, False)


cdef int run(const cmlr_weights *weights, const cmlr_input *rows, const cmlr_output *out) except -1:
    cdef cmlr_status status
    if <double>(rows.n_stored + rows.matrix.n_rows) * weights.n_classes < WORTH_RELEASING:
        status = cmlr_score(weights, rows, out)
    else:
        with nogil:
            status = cmlr_score(weights, rows, out)
    if status:
        raise failure(status)
    return 0


cdef cnp.ndarray compute(const cmlr_weights *weights, const cmlr_input *rows, cmlr_result kind):
    cdef cmlr_output out = cmlr_output(kind, weights.n_classes, weights.is_float32, NULL, NULL)
    cdef cnp.ndarray result
    if kind == CMLR_LABELS:
        result = new_array(1, rows.matrix.n_rows, 1, cnp.NPY_INT64)
    else:
        result = new_array(2, rows.matrix.n_rows, weights.n_classes,
                           cnp.NPY_FLOAT32 if weights.is_float32 else cnp.NPY_FLOAT64)
    out.values = out.classes = <int64_t *>cnp.PyArray_DATA(result)
    run(weights, rows, &out)
    return result


def score(cmlr_result kind, coef, intercept, size n_classes, X, offset, owner):
    """Score a plain or CSR matrix with coefficients as they stand, in any array-like form."""
    cdef cmlr_input rows
    cdef cmlr_weights weights
    _held = describe(X, &rows)
    weights.is_float32 = rows.matrix.is_float32 and cnp.PyArray_Check(coef) and is_float32(coef)
    cdef int number_type = cnp.NPY_FLOAT32 if weights.is_float32 else cnp.NPY_FLOAT64
    cdef int loosely = cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST
    coef = packed(coef, number_type)
    intercept = cnp.PyArray_FROM_OTF(intercept, number_type, loosely)
    weights.n_vectors = cnp.PyArray_SIZE(intercept)
    if (
        cnp.PyArray_NDIM(coef) != 2 or cnp.PyArray_DIM(coef, 0) != weights.n_vectors
        or not (weights.n_vectors == n_classes or weights.n_vectors == 1 and n_classes == 2)
    ):
        raise ValueError(
            f"coef_ has shape {coef.shape} and intercept_ {intercept.shape}, "
            f"which do not fit {n_classes} classes."
        )
    weights.n_features, weights.n_classes = cnp.PyArray_DIM(coef, 1), n_classes
    if rows.matrix.n_columns != weights.n_features:
        raise ValueError(
            f"X has {rows.matrix.n_columns} features, "
            f"but {owner} is expecting {weights.n_features} features as input."
        )
    if offset is not None:
        offset = cnp.PyArray_FROM_OTF(offset, number_type, loosely)
        if offset.shape != (rows.matrix.n_rows, n_classes):
            raise ValueError(
                f"offset has shape {offset.shape}, not {(rows.matrix.n_rows, n_classes)}."
            )
        rows.offset = cnp.PyArray_DATA(offset)
    weights.target = cmlr_select_target()
    if not weights.target:
        raise ValueError("CMLR_ISA names no instruction set that this processor runs.")
    weights.is_packed = False
    weights.coef, weights.intercept = cnp.PyArray_DATA(coef), cnp.PyArray_DATA(intercept)
    return compute(&weights, &rows, kind)
