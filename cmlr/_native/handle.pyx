# cython: binding=False
"""A model of libcmlr, with the scoring methods that `Model` inherits at C speed."""
cimport numpy as cnp
from libc.stdint cimport int64_t

from .kernels cimport size
from .scorer cimport (
    CMLR_LABELS, CMLR_LOG_PROBA, CMLR_NO_MEMORY, CMLR_PROBA, CMLR_TOP_K, cmlr_input, cmlr_output,
    cmlr_result, cmlr_status, cmlr_weights, compute, describe, is_plain, new_array, run,
)

cnp.import_array()


cdef extern from "model/model.h" nogil:
    ctypedef struct cmlr_feature:
        const char *name
        const char *level

    ctypedef struct cmlr_model:
        size_t n_classes, n_features
        bint is_float32, ignores_unseen
        void *coef
        void *intercept
        cmlr_weights narrow, wide
        const char **class_names
        const char *class_type
        cmlr_feature *features

    const char *cmlr_status_message(cmlr_status)
    cmlr_status cmlr_model_load_memory(const void *, size_t, cmlr_model **)
    cmlr_status cmlr_model_create_f32(const void *, const void *, size_t, size_t, cmlr_model **)
    cmlr_status cmlr_model_create_f64(const void *, const void *, size_t, size_t, cmlr_model **)
    void cmlr_model_free(cmlr_model *)


cdef int check(cmlr_status status) except -1:
    if status:
        error = MemoryError if status == CMLR_NO_MEMORY else ValueError
        raise error(cmlr_status_message(status).decode())
    return 0


cdef class Handle:
    """Owns the C model. The arrays that view its memory keep it alive."""

    cdef cmlr_model *model

    def __dealloc__(self):
        cmlr_model_free(self.model)

    @staticmethod
    def create(cnp.ndarray coef, cnp.ndarray intercept):
        """From packed arrays of one float type and of matching shapes."""
        cdef Handle handle = Handle()
        cdef void *weights = cnp.PyArray_DATA(coef)
        cdef void *biases = cnp.PyArray_DATA(intercept)
        cdef size n_classes = cnp.PyArray_DIM(coef, 0), n_features = cnp.PyArray_DIM(coef, 1)
        if cnp.PyArray_TYPE(coef) == cnp.NPY_FLOAT32:
            check(cmlr_model_create_f32(weights, biases, n_classes, n_features, &handle.model))
        else:
            check(cmlr_model_create_f64(weights, biases, n_classes, n_features, &handle.model))
        return handle

    @staticmethod
    def read(bytes data):
        cdef Handle handle = Handle()
        check(cmlr_model_load_memory(<const char *>data, len(data), &handle.model))
        return handle

    def arrays(self):
        """Read-only views of the coefficients and the intercepts."""
        return self.view(2, self.model.coef), self.view(1, self.model.intercept)

    cdef view(self, int n_axes, void *data):
        cdef cnp.npy_intp[2] shape = [self.model.n_classes, self.model.n_features]
        cdef int number_type = cnp.NPY_FLOAT32 if self.model.is_float32 else cnp.NPY_FLOAT64
        cdef cnp.ndarray array = cnp.PyArray_SimpleNewFromData(n_axes, shape, number_type, data)
        cnp.set_array_base(array, self)
        array.setflags(write=False)
        return array

    def class_names(self):
        """Of a model that was read: the name of the labels' type, and the labels as text."""
        names = [self.model.class_names[k].decode() for k in range(self.model.n_classes)]
        return self.model.class_type.decode(), names

    def columns(self):
        """Of a model that was read: each column's levels, by name."""
        cdef cmlr_feature *features = self.model.features
        cdef size_t j
        columns = {}
        for j in range(self.model.n_features if features else 0):
            if not j or features[j].name != features[j - 1].name:
                columns[features[j].name.decode()] = levels = []
            if features[j].level:
                levels.append(features[j].level.decode())
        return columns

    @property
    def ignores_unseen(self):
        return self.model.ignores_unseen


cdef class Scorer:
    cdef Handle handle
    cdef readonly object classes

    def _attach(self, Handle handle not None, classes):
        if self.handle is not None:
            raise AttributeError("A Model cannot be changed.")
        self.handle, self.classes = handle, classes

    def predict(self, X):
        """predict(X): the likeliest class of each row."""
        return self.classes.take(self.result(CMLR_LABELS, X, None))

    def predict_proba(self, X, out=None):
        """predict_proba(X, out=None): the probabilities, (n_rows, n_classes).

        They are float32 if both the model and X are. `out` is a C-ordered array of either float
        type to write them to; with it, nothing is allocated.
        """
        return self.result(CMLR_PROBA, X, out)

    def predict_log_proba(self, X, out=None):
        """predict_log_proba(X, out=None): the logarithms of the probabilities, always finite."""
        return self.result(CMLR_LOG_PROBA, X, out)

    def top_k(self, X, k):
        """top_k(X, k): the k likeliest classes, best first, and their probabilities."""
        cdef cmlr_input rows
        _held = describe(X if is_plain(X) else self._prepare(X), &rows)
        cdef const cmlr_weights *weights = self.weights_for(&rows)
        if isinstance(k, bool) or not hasattr(k, "__index__") or not 1 <= k <= weights.n_classes:
            raise ValueError(f"k must be an integer from 1 to {weights.n_classes}; got {k!r}.")
        cdef int number_type = cnp.NPY_FLOAT32 if weights.is_float32 else cnp.NPY_FLOAT64
        codes = new_array(2, rows.matrix.n_rows, k, cnp.NPY_INT64)
        proba = new_array(2, rows.matrix.n_rows, k, number_type)
        cdef cmlr_output out = cmlr_output(
            CMLR_TOP_K, k, weights.is_float32, cnp.PyArray_DATA(proba),
            <int64_t *>cnp.PyArray_DATA(codes),
        )
        run(weights, &rows, &out)
        return self.classes.take(codes), proba

    cdef const cmlr_weights *weights_for(self, const cmlr_input *rows) except NULL:
        if self.handle is None:
            raise ValueError("This Model was never initialised.")
        cdef cmlr_model *model = self.handle.model
        if <size_t>rows.matrix.n_columns != model.n_features:
            raise ValueError(
                f"X has {rows.matrix.n_columns} features, but the model has {model.n_features}."
            )
        return &model.narrow if model.is_float32 and rows.matrix.is_float32 else &model.wide

    cdef result(self, cmlr_result kind, X, out):
        cdef cmlr_input rows
        held = describe(X if is_plain(X) else self._prepare(X), &rows)
        cdef const cmlr_weights *weights = self.weights_for(&rows)
        if out is None:
            return compute(weights, &rows, kind)
        check_out(out, rows.matrix.n_rows, weights.n_classes, held[0] if rows.indptr else held)
        cdef cmlr_output output = cmlr_output(
            kind, weights.n_classes, cnp.PyArray_TYPE(out) == cnp.NPY_FLOAT32,
            cnp.PyArray_DATA(out), NULL,
        )
        run(weights, &rows, &output)
        return out


cdef int check_out(out, size n_rows, size n_classes, cnp.ndarray values) except -1:
    if not (
        cnp.PyArray_Check(out) and cnp.PyArray_TYPE(out) in (cnp.NPY_FLOAT32, cnp.NPY_FLOAT64)
        and cnp.PyArray_ISCARRAY(out) and cnp.PyArray_NDIM(out) == 2
        and cnp.PyArray_DIM(out, 0) == n_rows and cnp.PyArray_DIM(out, 1) == n_classes
    ):
        raise ValueError(
            f"out must be a writable, C-ordered float array of shape {(n_rows, n_classes)}."
        )
    cdef char *first = cnp.PyArray_BYTES(values)
    cdef char *end = first + cnp.PyArray_ITEMSIZE(values)
    cdef size reach
    for axis in range(cnp.PyArray_NDIM(values)):
        reach = (cnp.PyArray_DIM(values, axis) - 1) * cnp.PyArray_STRIDE(values, axis)
        first, end = first + min(reach, 0), end + max(reach, 0)
    cdef char *start = cnp.PyArray_BYTES(out)
    if n_rows and start < end and first < start + cnp.PyArray_NBYTES(out):
        raise ValueError("out must not share memory with X.")
    return 0
