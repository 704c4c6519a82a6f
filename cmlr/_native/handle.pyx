# cython: binding=False
"""A model of libcmlr, with the scoring methods that `Model` inherits at C speed."""
cimport numpy as cnp
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdlib cimport calloc, free

from .kernels cimport size
from .records cimport Lookup, are_records
from .scorer cimport compute, describe, is_csr, is_plain
from .scoring cimport (
    CMLR_LABELS,
    CMLR_LOG_PROBA,
    CMLR_NO_MEMORY,
    CMLR_PROBA,
    CMLR_SCORES,
    CMLR_SHORT_BUFFER,
    CMLR_TOP_K,
    cmlr_input,
    cmlr_result,
    cmlr_status,
    cmlr_weights,
    cmlr_weights_expand,
)

cnp.import_array()


cdef extern from "model/writer.h" nogil:
    ctypedef struct cmlr_section:
        const unsigned char *data
        size_t size

    ctypedef struct cmlr_names:
        cmlr_section classes, columns, level_counts
        bint ignores_unseen

    ctypedef struct cmlr_feature:
        const char *name
        const char *level

    ctypedef struct cmlr_model:
        size_t n_classes, n_features
        bint is_float32
        cmlr_names names
        void *coef
        void *intercept
        cmlr_weights weights
        const char **class_names
        const char *class_type
        cmlr_feature *features

    const char *cmlr_status_message(cmlr_status)
    cmlr_status cmlr_model_load_memory(const void *, size_t, cmlr_model **)
    cmlr_status cmlr_model_create_f32(const void *, const void *, size_t, size_t, cmlr_model **)
    cmlr_status cmlr_model_create_f64(const void *, const void *, size_t, size_t, cmlr_model **)
    cmlr_status cmlr_model_write(const cmlr_model *, const cmlr_names *, void *, size_t, size_t *)
    void cmlr_model_free(cmlr_model *)


cdef int check(cmlr_status status) except -1:
    if status:
        error = MemoryError if status == CMLR_NO_MEMORY else ValueError
        raise error(cmlr_status_message(status).decode())
    return 0


cdef point_to(cmlr_section *section, bytes data):
    section.data, section.size = NULL, len(data)
    if data:
        section.data = data


cdef class Zeros:
    """Memory of which only the written pages count. NumPy's own would come in large pages."""

    cdef void *data

    def __cinit__(self, size_t count, size_t item_size):
        self.data = calloc(count, item_size)
        if not self.data:
            check(CMLR_NO_MEMORY)

    def __dealloc__(self):
        free(self.data)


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

    def write(self, bytes classes, bytes columns, bytes level_counts, bint ignores_unseen):
        """The model file, with these sections for names. Empty ones are left out."""
        cdef cmlr_names names
        point_to(&names.classes, classes)
        point_to(&names.columns, columns)
        point_to(&names.level_counts, level_counts)
        names.ignores_unseen = ignores_unseen
        cdef size_t n_bytes = 0
        cdef cmlr_status status = cmlr_model_write(self.model, &names, NULL, 0, &n_bytes)
        if status != CMLR_SHORT_BUFFER:
            check(status)
        cdef bytes data = PyBytes_FromStringAndSize(NULL, n_bytes)
        check(cmlr_model_write(self.model, &names, <char *>data, n_bytes, &n_bytes))
        return data

    @property
    def shape(self):
        return self.model.n_classes, self.model.n_features

    def intercept(self):
        return self.view(1, self.model.intercept, self)

    def coef(self):
        """A read-only view. If the model is sparse, it views an array that is made for it."""
        if self.model.coef:
            return self.view(2, self.model.coef, self)
        cdef size_t count = self.model.n_classes * self.model.n_features
        cdef Zeros zeros = Zeros(count, sizeof(float) if self.model.is_float32 else sizeof(double))
        cmlr_weights_expand(&self.model.weights, self.model.is_float32, zeros.data)
        return self.view(2, zeros.data, zeros)

    cdef view(self, int n_axes, void *data, owner):
        cdef cnp.npy_intp[2] shape = [self.model.n_classes, self.model.n_features]
        cdef int number_type = cnp.NPY_FLOAT32 if self.model.is_float32 else cnp.NPY_FLOAT64
        cdef cnp.ndarray array = cnp.PyArray_SimpleNewFromData(n_axes, shape, number_type, data)
        cnp.set_array_base(array, owner)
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
        return self.model.names.ignores_unseen


cdef class Scorer:
    cdef Handle handle
    cdef Lookup lookup
    cdef bint ignores_unseen
    cdef readonly object classes

    def _attach(self, Handle handle not None, classes, bint ignores_unseen):
        if self.handle is not None:
            raise AttributeError("A Model cannot be changed.")
        self.handle, self.classes, self.ignores_unseen = handle, classes, ignores_unseen

    def predict(self, X, *, n_jobs=None):
        """predict($self, X, *, n_jobs=None)\n--\n
        The likeliest class of each row. Ties go to the earlier class.

        Parameters
        ----------
        X : array, sparse array, data frame, dict or list of dicts
            The rows. A dict is one row, with a value for each of the model's `columns`.
        n_jobs : int, optional
            The most threads for a long call; by default, all usable cores. It changes no result.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self.classes.take(self.result(CMLR_LABELS, X, None, None, n_jobs))

    def predict_proba(self, X, out=None, *, n_jobs=None):
        """predict_proba($self, X, out=None, *, n_jobs=None)\n--\n
        The probabilities, in the order of `classes`.

        Parameters
        ----------
        X : array, sparse array, data frame, dict or list of dicts
            The rows. A dict is one row, with a value for each of the model's `columns`.
        out : ndarray of shape (n_rows, n_classes), optional
            A C-ordered array of either float type, to write the result to.
        n_jobs : int, optional
            The most threads for a long call; by default, all usable cores. It changes no result.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            It is float32 if both the model and X are.
        """
        return self.result(CMLR_PROBA, X, None, out, n_jobs)

    def predict_log_proba(self, X, out=None, *, n_jobs=None):
        """predict_log_proba($self, X, out=None, *, n_jobs=None)\n--\n
        The logarithms of the probabilities, which stay finite where those round to zero.

        Parameters
        ----------
        X : array, sparse array, data frame, dict or list of dicts
            The rows. A dict is one row, with a value for each of the model's `columns`.
        out : ndarray of shape (n_rows, n_classes), optional
            A C-ordered array of either float type, to write the result to.
        n_jobs : int, optional
            The most threads for a long call; by default, all usable cores. It changes no result.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            It is float32 if both the model and X are.
        """
        return self.result(CMLR_LOG_PROBA, X, None, out, n_jobs)

    def decision_function(self, X, out=None, *, n_jobs=None):
        """decision_function($self, X, out=None, *, n_jobs=None)\n--\n
        The scores `X @ coef.T + intercept`, with a column for each class, even of two.

        Parameters
        ----------
        X : array, sparse array, data frame, dict or list of dicts
            The rows. A dict is one row, with a value for each of the model's `columns`.
        out : ndarray of shape (n_rows, n_classes), optional
            A C-ordered array of either float type, to write the result to.
        n_jobs : int, optional
            The most threads for a long call; by default, all usable cores. It changes no result.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            It is float32 if both the model and X are.
        """
        return self.result(CMLR_SCORES, X, None, out, n_jobs)

    def top_k(self, X, k, *, n_jobs=None):
        """top_k($self, X, k, *, n_jobs=None)\n--\n
        The k likeliest classes of each row, best first. Ties go to the earlier class.

        Parameters
        ----------
        X : array, sparse array, data frame, dict or list of dicts
            The rows. A dict is one row, with a value for each of the model's `columns`.
        k : int
            From 1 to the count of classes.
        n_jobs : int, optional
            The most threads for a long call; by default, all usable cores. It changes no result.

        Returns
        -------
        classes, probabilities : ndarray of shape (n_rows, k)
        """
        codes, proba = self.result(CMLR_TOP_K, X, k, None, n_jobs)
        return self.classes.take(codes), proba

    cdef result(self, cmlr_result kind, X, k, out, n_jobs):
        cdef cmlr_input rows
        if self.handle is None:
            raise ValueError("This Model was never initialised.")
        _held = describe(X if is_plain(X) else self.prepared(X), &rows)
        cdef cmlr_model *model = self.handle.model
        if <size_t>rows.matrix.n_columns != model.n_features:
            raise ValueError(
                f"X has {rows.matrix.n_columns} features, but the model has {model.n_features}."
            )
        return compute(&model.weights, &rows, kind, k, out, n_jobs)

    cdef prepared(self, X):
        if not are_records(X):
            return X if is_csr(X) else self._prepare(X)
        if self.lookup is None:
            self.lookup = self._lookup()
        return self.lookup.encode(X, self.ignores_unseen)
