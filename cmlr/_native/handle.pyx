# cython: binding=False
"""A model of libcmlr."""
cimport numpy as cnp
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdlib cimport calloc, free

from .kernels cimport size
from .scoring cimport CMLR_NO_MEMORY, CMLR_SHORT_BUFFER, cmlr_weights_expand

cnp.import_array()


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

    def __dealloc__(self):
        cmlr_model_free(self.model)

    @staticmethod
    def create(cnp.ndarray coef, cnp.ndarray intercept, bytes imputation):
        """From packed arrays of one float type and of matching shapes, and a section or none."""
        cdef Handle handle = Handle()
        cdef void *weights = cnp.PyArray_DATA(coef)
        cdef void *biases = cnp.PyArray_DATA(intercept)
        cdef size n_classes = cnp.PyArray_DIM(coef, 0), n_features = cnp.PyArray_DIM(coef, 1)
        if cnp.PyArray_TYPE(coef) == cnp.NPY_FLOAT32:
            check(cmlr_model_create_f32(weights, biases, n_classes, n_features, &handle.model))
        else:
            check(cmlr_model_create_f64(weights, biases, n_classes, n_features, &handle.model))
        cdef cmlr_section section
        if imputation:
            point_to(&section, imputation)
            check(cmlr_model_read_imputation(handle.model, section))
        return handle

    @staticmethod
    def read(bytes data):
        cdef Handle handle = Handle()
        check(cmlr_model_load_memory(<const char *>data, len(data), &handle.model))
        return handle

    def write(self, classes, columns, level_counts, imputation, moments, bint ignores_unseen):
        """The model file, with these bytes for sections. Empty ones are left out."""
        cdef cmlr_extras extras
        point_to(&extras.classes, classes)
        point_to(&extras.columns, columns)
        point_to(&extras.level_counts, level_counts)
        point_to(&extras.imputation, imputation)
        point_to(&extras.moments, moments)
        extras.ignores_unseen = ignores_unseen
        cdef size_t n_bytes = 0
        cdef cmlr_status status = cmlr_model_write(self.model, &extras, NULL, 0, &n_bytes)
        if status != CMLR_SHORT_BUFFER:
            check(status)
        cdef bytes data = PyBytes_FromStringAndSize(NULL, n_bytes)
        check(cmlr_model_write(self.model, &extras, <char *>data, n_bytes, &n_bytes))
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

    def sections(self):
        """Of a model that was read: the bytes of its imputation and of its moments."""
        cdef cmlr_section gaps = self.model.extras.imputation, moments = self.model.extras.moments
        return (
            gaps.data[:gaps.size] if gaps.data else b"",
            moments.data[:moments.size] if moments.data else b"",
        )

    @property
    def ignores_unseen(self):
        return self.model.extras.ignores_unseen
