from libc.stdint cimport uint32_t

from .._runtime.kernels cimport cmlr_type
from .scoring cimport cmlr_status, cmlr_weights


cdef extern from "model/writer.h" nogil:
    ctypedef struct cmlr_section:
        const unsigned char *data
        size_t size

    ctypedef enum cmlr_kind:
        CMLR_N_KINDS

    ctypedef struct cmlr_sections:
        cmlr_section *of

    ctypedef struct cmlr_missing_codes:
        bint has_zero

    ctypedef struct cmlr_node:
        unsigned kind, n_inputs, column
        bint is_used

    ctypedef struct cmlr_graph:
        cmlr_node *nodes
        size_t n_nodes

    ctypedef struct cmlr_listing:
        size_t count
        const void *values
        const uint32_t *positions
        cmlr_type type
        const float *scale

    ctypedef struct cmlr_model:
        size_t n_classes, n_features
        bint is_float32
        cmlr_sections kept
        cmlr_missing_codes codes
        void *coef
        float *scale
        void *intercept
        cmlr_weights weights
        const char **class_names
        const char *class_type
        cmlr_graph graph

    const char *cmlr_tag(cmlr_kind)
    const char *cmlr_status_message(cmlr_status)
    cmlr_status cmlr_model_load_memory(const void *, size_t, cmlr_model **)
    cmlr_status cmlr_check_shape(size_t n_classes, size_t n_features)
    cmlr_status cmlr_model_build(cmlr_listing, const void *, size_t, size_t, cmlr_model **)
    cmlr_status cmlr_model_write(
        const cmlr_model *, const cmlr_sections *, void *, size_t, size_t *
    )
    cmlr_status cmlr_model_read_unrounded(cmlr_model *, const cmlr_sections *)
    cmlr_status cmlr_model_read_missing(cmlr_model *, const cmlr_sections *)
    cmlr_status cmlr_model_read_graph(cmlr_model *, const cmlr_sections *)
    bint cmlr_is_missing_code(const cmlr_missing_codes *, double)
    void cmlr_model_free(cmlr_model *)


cdef class Handle:
    cdef cmlr_model *model

    cdef view(self, tuple shape, void *data, owner)
