/* A model's numbers, in the layouts that the scorer reads. */
#ifndef CMLR_WEIGHTS_H
#define CMLR_WEIGHTS_H

#include "../include/cmlr.h"
#include "../kernels/kernels.h"
#include "numbers.h"

enum { CMLR_SPARSE_CHUNK = 4096 /* classes */, CMLR_MAX_MISSING_CODES = 64 };

/* A feature that is NaN counts as its `fill`, which is NaN itself where that is an error. If it is
   among the rising `features`, the last n_vectors classes also get its indicator's `coef`. */
typedef struct {
    const double *fill;
    const uint32_t *features;
    const double *coef; /* (n_vectors, n_indicators) */
    ptrdiff_t n_indicators, n_vectors;
} cmlr_imputation;

/* Numbers such as -999, which count as NaN in the features that they apply to. */
typedef struct {
    double values[CMLR_MAX_MISSING_CODES];
    ptrdiff_t count;
    const unsigned char *applies; /* (n_features,) */
    int has_zero;                 /* which a sparse row could not tell from what it leaves out */
} cmlr_missing_codes;

/* The value may have been a float on its way. */
static inline int cmlr_is_missing_code(const cmlr_missing_codes *codes, double value) {
    for (ptrdiff_t s = 0; s < codes->count; s++)
        if (value == codes->values[s] || value == (float)codes->values[s]) return 1;
    return 0;
}

/* The rising `features` of an int8 model that would lose too much by rounding. */
typedef struct {
    const uint32_t *features;
    float *coef; /* (count, n_classes), and the memory of both */
    ptrdiff_t count;
} cmlr_unrounded;

/* With one vector for two classes, the first class scores zero.
 *
 * Dense weights are `by_class` (n_vectors, n_features), and may be `packed` in panels as well.
 * If they are int8, each stands for its product with its feature's `scale`.
 * Sparse ones are `entries`, with n_features `starts` for each chunk of classes, and a last one.
 * An entry's label counts from its chunk's first class. See cmlr_coef.
 */
typedef struct {
    const cmlr_target *widest, *fitted; /* for vectors along the features, and along the classes */
    int is_float32; /* the intercepts, and the values that the weights stand for */
    cmlr_type type; /* of the dense weights */
    const float *scale;
    cmlr_unrounded unrounded;
    ptrdiff_t n_features, n_classes, n_vectors;
    const void *intercept, *by_class;
    const char *packed;
    const cmlr_entry *entries;
    const int32_t *starts;
    void *memory; /* of the last three, for free() */
    size_t n_entries;
    const cmlr_imputation *imputation; /* or NULL */
    const cmlr_missing_codes *codes;   /* or NULL */
} cmlr_weights;

/* Some coefficients of an (n_vectors, n_features) matrix whose others are zero. */
typedef struct {
    size_t count;
    const void *values;
    const uint32_t *positions; /* rising, or NULL if every coefficient is there */
    cmlr_type type;
    const float *scale; /* (n_features,) for int8 values, and otherwise NULL */
} cmlr_listing;

/* Weights that read the caller's arrays where they lie. */
cmlr_status cmlr_weights_view(const void *by_class, const void *intercept, int is_float32,
                              size_t n_vectors, size_t n_classes, size_t n_features,
                              cmlr_weights *out);

/* Adds panels, where they can help. */
cmlr_status cmlr_weights_pack(cmlr_weights *weights);

/* Whether entries would be both smaller and faster than dense weights. */
int cmlr_weights_are_sparse(const cmlr_weights *weights, size_t n_non_zero);

/* Gives entries to a view that has no `by_class`. */
cmlr_status cmlr_weights_list(cmlr_weights *weights, cmlr_listing listing, size_t n_non_zero);

/* The reverse: writes the entries' rising positions, and their values as the listing had them. */
cmlr_status cmlr_weights_unlist(const cmlr_weights *weights, const float *scale, void *values_out,
                                uint32_t *positions_out);

/* Writes the weights' values into (n_classes, n_features) zeros of either precision. */
void cmlr_weights_expand(const cmlr_weights *weights, int is_float32, void *out);

#endif
