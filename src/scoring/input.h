/* A caller's rows, and the checks on them. */
#ifndef CMLR_INPUT_H
#define CMLR_INPUT_H

#include "../include/cmlr.h"
#include "../kernels/kernels.h"
#include "numbers.h"

/* With an indptr the rows are CSR, and matrix.data holds n_stored floats or doubles. */
typedef struct {
    cmlr_strided matrix;
    const void *indptr, *indices;
    int has_int64_indices;
    ptrdiff_t n_stored;
    const void *offset; /* (n_rows, n_classes) in the arithmetic's precision, or NULL */
} cmlr_input;

/* Packed rows of numbers that have `item` bytes. */
static inline cmlr_input cmlr_dense_input(const void *x, size_t item, size_t n_rows, size_t d) {
    return (cmlr_input){.matrix = {x, item == sizeof(float), n_rows, d, d * item, item, NULL},
                        .n_stored = n_rows * d};
}

/* From a cmlr_csr of either precision, which has an indptr. */
#define CMLR_SPARSE_INPUT(x)                                                                       \
    ((cmlr_input){.matrix = {(const char *)(x)->values, sizeof *(x)->values == sizeof(float),      \
                             (x)->n_rows, (x)->n_features, 0, 0, NULL},                            \
                  .indptr = (x)->indptr, .indices = (x)->indices, .n_stored = (x)->n_stored})

/* Whether the counts are in range, and there are arrays for any values. */
static inline int cmlr_has_arrays(const cmlr_input *x) {
    return x->matrix.n_rows >= 0 && x->n_stored >= 0 &&
           (!x->n_stored || (x->matrix.data && (!x->indptr || x->indices)));
}

/* Of the input's indptr or indices. */
static inline int64_t cmlr_index_at(const cmlr_input *x, const void *array, int64_t at) {
    return x->has_int64_indices ? ((const int64_t *)array)[at] : ((const int32_t *)array)[at];
}

int cmlr_indices_rise(const cmlr_input *x, int64_t start, int64_t stop);

/* Any NaN or infinity in the input spoils its row's scores, so only a failure needs this search. */
int cmlr_is_finite(const cmlr_input *x, ptrdiff_t first_row, ptrdiff_t n_rows);

/* Whether the indices of sparse rows can be trusted. It notes where the rows begin and end. */
int cmlr_is_well_formed(const cmlr_input *x, ptrdiff_t first_row, ptrdiff_t n_rows, int64_t *ends);

#endif
