# cython: binding=False
"""Scoring from Python. NumPy's C API stands in for memoryviews, which cost more per call."""
cimport numpy as cnp
from libc.stdint cimport int64_t, uint32_t
from libc.stdlib cimport free

from .._data.records cimport Rows
from .._data.types cimport type_of
from .._runtime.kernels cimport (
    CMLR_FLOAT64,
    cmlr_is_single,
    cmlr_item_size,
    cmlr_type,
    real_type,
    size,
)
from .scoring cimport (
    CMLR_BAD_SPARSE,
    CMLR_LABELS,
    CMLR_LOG_PROBA,
    CMLR_NOT_FINITE,
    CMLR_PROBA,
    CMLR_SCORES,
    CMLR_TOP_K,
    cmlr_imputation,
    cmlr_output,
    cmlr_status,
    cmlr_weights_pack,
    cmlr_weights_view,
)
from .sharing cimport score_shared

cnp.import_array()

SCORES, PROBA, LOG_PROBA = CMLR_SCORES, CMLR_PROBA, CMLR_LOG_PROBA
LABELS, TOP_K = CMLR_LABELS, CMLR_TOP_K

# From this many values for each feature, dense or sparse, a packed copy of the coefficients pays.
cdef size DENSE_REUSE = 512, SPARSE_REUSE = 2

cdef int LOOSELY = cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST


cpdef bint is_plain(X) noexcept:
    """Whether X is a float matrix that the kernels read as it is."""
    return (
        cnp.PyArray_CheckExact(X) and cnp.PyArray_NDIM(X) == 2 and cnp.PyArray_ISNOTSWAPPED(X)
        and is_float(X)
    )


cdef bint is_csr(X) except -1:
    """Whether X is a sparse array of floats that `describe` takes as it is."""
    if not hasattr(type(X), "tocsr") or X.format != "csr" or len(X.shape) != 2:
        return False
    values = X.data
    return cnp.PyArray_Check(values) and is_float(values)


cdef inline bint is_float(array) noexcept:
    return cnp.PyArray_TYPE(array) in (cnp.NPY_FLOAT32, cnp.NPY_FLOAT64)


cdef inline bint is_float32(array) noexcept:
    return cnp.PyArray_TYPE(array) == cnp.NPY_FLOAT32


cdef inline cnp.ndarray packed(array, int number_type):
    return cnp.PyArray_FROM_OTF(array, number_type, cnp.NPY_ARRAY_IN_ARRAY)


cdef describe(X, cmlr_input *rows):
    """Point `rows` at a result of `as_matrix`, or at `Rows`. Return what must stay alive for it."""
    rows.indptr = rows.offset = NULL
    rows.matrix.rows = NULL
    if cnp.PyArray_Check(X):
        rows.matrix.data = cnp.PyArray_BYTES(X)
        rows.matrix.type = <cmlr_type>type_of(X)
        rows.matrix.n_rows, rows.matrix.n_columns = cnp.PyArray_DIM(X, 0), cnp.PyArray_DIM(X, 1)
        rows.matrix.row_step = cnp.PyArray_STRIDE(X, 0)
        rows.matrix.column_step = cnp.PyArray_STRIDE(X, 1)
        rows.n_stored = rows.matrix.n_rows * rows.matrix.n_columns
        return X
    if isinstance(X, Rows):
        rows.matrix.data, rows.matrix.type = <char *>(<Rows>X).values, CMLR_FLOAT64
        rows.matrix.n_rows, rows.matrix.n_columns = (<Rows>X).n_rows, (<Rows>X).n_features
        rows.indptr, rows.indices = (<Rows>X).indptr, (<Rows>X).indices
        rows.n_stored, rows.has_int64_indices = (<Rows>X).n_stored, True
        return X
    rows.matrix.n_rows, rows.matrix.n_columns = X.shape
    values, indices, indptr = X.data, X.indices, X.indptr
    cdef bint is_single = cnp.PyArray_Check(values) and is_float32(values)
    rows.matrix.type = real_type(is_single)
    rows.has_int64_indices = indices.itemsize == 8 or indptr.itemsize == 8
    cdef int index_type = cnp.NPY_INT64 if rows.has_int64_indices else cnp.NPY_INT32
    values = packed(values, cnp.NPY_FLOAT32 if is_single else cnp.NPY_FLOAT64)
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


cdef inline new_array(int n_axes, size n_rows, size n_columns, int number_type):
    cdef cnp.npy_intp[2] shape = [n_rows, n_columns]
    return cnp.PyArray_EMPTY(n_axes, shape, number_type, False)


cdef inline bint is_integer(value) except -1:
    return type(value) is int or (hasattr(value, "__index__") and not isinstance(value, bool))


cdef int check_n_jobs(n_jobs) except -1:
    if n_jobs is not None and not (is_integer(n_jobs) and n_jobs):
        raise ValueError(f"n_jobs must be None or an integer other than zero; got {n_jobs!r}.")
    return 0


cdef compute(
    const cmlr_weights *weights, const cmlr_input *rows, cmlr_result kind, k, out, n_jobs, owner, X
):
    """Labels, values, or for the top k both. The values go to `out`, unless that is None.

    If the rows, which describe X, are not finite, any owner says where.
    """
    cdef size n_rows = rows.matrix.n_rows
    cdef bint in_float32 = weights.is_float32 and cmlr_is_single(rows.matrix.type)
    cdef cmlr_output output = cmlr_output(kind, weights.n_classes, in_float32, NULL, NULL)
    check_n_jobs(n_jobs)
    if kind == CMLR_TOP_K:
        if not (is_integer(k) and 1 <= k <= weights.n_classes):
            raise ValueError(f"k must be an integer from 1 to {weights.n_classes}; got {k!r}.")
        output.n_columns = k
    labels = None
    if kind == CMLR_LABELS or kind == CMLR_TOP_K:
        labels = new_array(1 + (kind == CMLR_TOP_K), n_rows, output.n_columns, cnp.NPY_INT64)
        output.classes = <int64_t *>cnp.PyArray_DATA(labels)
    if out is not None:
        check_out(out, rows, weights.n_classes)
    elif kind != CMLR_LABELS:
        out = new_array(
            2, n_rows, output.n_columns, cnp.NPY_FLOAT32 if in_float32 else cnp.NPY_FLOAT64
        )
    if out is not None:
        output.values, output.is_float32 = cnp.PyArray_DATA(out), is_float32(out)
    cdef cmlr_status status = <cmlr_status>score_shared(weights, rows, &output, n_jobs)
    if status:
        can_say_where = status == CMLR_NOT_FINITE and owner is not None
        raise owner._not_finite_error(X) if can_say_where else failure(status)
    return (labels, out) if kind == CMLR_TOP_K else labels if kind == CMLR_LABELS else out


cdef int check_out(out, const cmlr_input *rows, size n_classes) except -1:
    cdef size n_rows = rows.matrix.n_rows, item = cmlr_item_size(rows.matrix.type)
    if not (
        cnp.PyArray_Check(out) and is_float(out)
        and cnp.PyArray_ISCARRAY(out) and cnp.PyArray_NDIM(out) == 2
        and cnp.PyArray_DIM(out, 0) == n_rows and cnp.PyArray_DIM(out, 1) == n_classes
    ):
        raise ValueError(
            f"out must be a writable, C-ordered float array of shape {(n_rows, n_classes)}."
        )
    cdef size down = 0, across = (rows.n_stored - 1) * item
    if not rows.indptr:
        down = (n_rows - 1) * rows.matrix.row_step
        across = (rows.matrix.n_columns - 1) * rows.matrix.column_step
    cdef const char *first = rows.matrix.data + min(down, 0) + min(across, 0)
    cdef const char *end = rows.matrix.data + max(down, 0) + max(across, 0) + item
    cdef const char *start = cnp.PyArray_BYTES(out)
    if rows.n_stored and start < end and first < start + cnp.PyArray_NBYTES(out):
        raise ValueError("out must not share memory with X.")
    return 0


cdef describe_imputation(imputation, size n_vectors, size n_features, cmlr_imputation *out):
    """Return what must stay alive for it."""
    cdef object fill, coef
    fill = packed(imputation["fill"], cnp.NPY_FLOAT64)
    coef = packed(imputation["coef"], cnp.NPY_FLOAT64)
    features = cnp.PyArray_FROM_OTF(imputation["features"], cnp.NPY_UINT32, LOOSELY)
    if fill.shape != (n_features,) or coef.shape != (n_vectors, features.size):
        raise ValueError("The shapes in imputation_ do not fit that of coef_.")
    out[0] = cmlr_imputation(
        <double *>cnp.PyArray_DATA(fill), <uint32_t *>cnp.PyArray_DATA(features),
        <double *>cnp.PyArray_DATA(coef), features.size, n_vectors,
    )
    return fill, features, coef


def score(
    cmlr_result kind, coef, intercept, size n_classes, X, offset, owner=None, imputation=None,
    n_jobs=None, k=None,
):
    """Score what `describe` takes, with coefficients as they stand, in any array-like form."""
    cdef cmlr_input rows
    cdef cmlr_weights weights
    cdef cmlr_imputation imputing
    _held = describe(X, &rows)
    cdef bint in_float32 = cnp.PyArray_Check(coef) and is_float32(coef)
    in_float32 &= cmlr_is_single(rows.matrix.type)
    cdef int number_type = cnp.NPY_FLOAT32 if in_float32 else cnp.NPY_FLOAT64
    coef = packed(coef, number_type)
    intercept = cnp.PyArray_FROM_OTF(intercept, number_type, LOOSELY)
    if not cnp.PyArray_NDIM(intercept):
        intercept = intercept.repeat(len(coef))
    cdef size n_vectors = cnp.PyArray_SIZE(intercept)
    if (
        cnp.PyArray_NDIM(coef) != 2 or cnp.PyArray_DIM(coef, 0) != n_vectors
        or not (n_vectors == n_classes or n_vectors == 1 and n_classes == 2)
    ):
        raise ValueError(
            f"coef_ has shape {coef.shape} and intercept_ {intercept.shape}, "
            f"which do not fit {n_classes} classes."
        )
    cdef size n_features = cnp.PyArray_DIM(coef, 1)
    if rows.matrix.n_columns != n_features:
        name = "the model" if owner is None else type(owner).__name__
        raise ValueError(
            f"X has {rows.matrix.n_columns} features, "
            f"but {name} is expecting {n_features} features as input."
        )
    if offset is not None:
        offset = cnp.PyArray_FROM_OTF(offset, number_type, LOOSELY)
        if offset.shape != (rows.matrix.n_rows, n_classes):
            raise ValueError(
                f"offset has shape {offset.shape}, not {(rows.matrix.n_rows, n_classes)}."
            )
        rows.offset = cnp.PyArray_DATA(offset)
    if cmlr_weights_view(
        cnp.PyArray_DATA(coef), cnp.PyArray_DATA(intercept), in_float32, n_vectors, n_classes,
        n_features, &weights,
    ):
        raise ValueError("CMLR_ISA names no instruction set that this processor runs.")
    if imputation is not None:
        _held = _held, describe_imputation(imputation, n_vectors, n_features, &imputing)
        weights.imputation = &imputing
    try:
        if rows.n_stored >= (SPARSE_REUSE if rows.indptr else DENSE_REUSE) * n_features:
            with nogil:
                cmlr_weights_pack(&weights)  # without the memory for it, scoring is only slower
        return compute(&weights, &rows, kind, k, None, n_jobs, owner, X)
    finally:
        free(weights.memory)
