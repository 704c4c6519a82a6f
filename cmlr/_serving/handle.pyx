# cython: binding=False
"""A model of libcmlr."""
cimport numpy as cnp
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdlib cimport calloc, free

from .._data.types cimport type_of
from .._runtime.kernels cimport size
from .scoring cimport CMLR_NO_MEMORY, CMLR_SHORT_BUFFER, cmlr_weights_expand

cnp.import_array()


cdef int check(cmlr_status status) except -1:
    if status:
        error = MemoryError if status == CMLR_NO_MEMORY else ValueError
        raise error(cmlr_status_message(status).decode())
    return 0


cdef cmlr_sections pointing_to(dict sections) except *:
    """From the bytes of sections, by tag."""
    cdef cmlr_sections found
    cdef bytes data
    cdef int kind
    for kind in range(<int>CMLR_N_KINDS):
        data = sections.get(cmlr_tag(<cmlr_kind>kind).decode())
        found.of[kind] = cmlr_section(NULL, 0) if data is None else cmlr_section(data, len(data))
    return found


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
    def create(cnp.ndarray coef, cnp.ndarray scale, cnp.ndarray intercept, dict sections):
        """From packed arrays of matching shapes and types, and the sections that score.

        Only int8 coefficients have a scale, which is zero just where a feature's all are.
        """
        cdef Handle handle = Handle()
        cdef size n_classes = cnp.PyArray_DIM(coef, 0), n_features = cnp.PyArray_DIM(coef, 1)
        cdef cmlr_listing listing = cmlr_listing(
            n_classes * n_features, cnp.PyArray_DATA(coef), NULL, <cmlr_type>type_of(coef), NULL
        )
        if scale is not None:
            listing.scale = <float *>cnp.PyArray_DATA(scale)
        cdef void *biases = cnp.PyArray_DATA(intercept)
        check(cmlr_check_shape(n_classes, n_features))
        check(cmlr_model_build(listing, biases, n_classes, n_features, &handle.model))
        cdef cmlr_sections given = pointing_to(sections)
        check(cmlr_model_read_unrounded(handle.model, &given))
        check(cmlr_model_read_missing(handle.model, &given))
        check(cmlr_model_read_graph(handle.model, &given))
        return handle

    @staticmethod
    def read(bytes data):
        cdef Handle handle = Handle()
        check(cmlr_model_load_memory(<const char *>data, len(data), &handle.model))
        return handle

    def write(self, dict sections):
        """The model file, with these sections beside the coefficients."""
        cdef cmlr_sections extras = pointing_to(sections)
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
        return self.view(self.shape[:1], self.model.intercept, self)

    def scale(self):
        """That of each feature's int8 coefficients, or None if they are floats."""
        return self.view(self.shape[1:], self.model.scale, self) if self.model.scale else None

    def coef(self):
        """A read-only view. A sparse or int8 model makes an array for it."""
        if self.model.coef and not self.model.scale:
            return self.view(self.shape, self.model.coef, self)
        cdef size_t count = self.model.n_classes * self.model.n_features
        cdef Zeros zeros = Zeros(count, sizeof(float) if self.model.is_float32 else sizeof(double))
        cmlr_weights_expand(&self.model.weights, self.model.is_float32, zeros.data)
        return self.view(self.shape, zeros.data, zeros)

    cdef view(self, tuple shape, void *data, owner):
        cdef cnp.npy_intp[2] sizes = [shape[0], shape[len(shape) - 1]]
        cdef int number_type = cnp.NPY_FLOAT32 if self.model.is_float32 else cnp.NPY_FLOAT64
        cdef cnp.ndarray array = cnp.PyArray_SimpleNewFromData(len(shape), sizes, number_type, data)
        cnp.set_array_base(array, owner)
        array.setflags(write=False)
        return array

    def class_names(self):
        """Of a model that was read: the name of the labels' type, and the labels as text."""
        names = [self.model.class_names[k].decode() for k in range(self.model.n_classes)]
        return self.model.class_type.decode(), names

    def readings(self):
        """For each node that reads a column: its kind, that column, and whether it is used."""
        cdef cmlr_node *nodes = self.model.graph.nodes
        return [
            (nodes[at].kind, nodes[at].column, nodes[at].is_used)
            for at in range(self.model.graph.n_nodes)
            if not nodes[at].n_inputs
        ]

    def sections(self):
        """Of a model that was read: the bytes of its sections beside the coefficients, by tag."""
        cdef cmlr_section *kept = self.model.kept.of
        return {
            cmlr_tag(<cmlr_kind>kind).decode(): kept[kind].data[:kept[kind].size]
            for kind in range(<int>CMLR_N_KINDS)
            if kept[kind].data
        }
