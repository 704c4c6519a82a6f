/* What lies behind the opaque handle. */
#ifndef CMLR_MODEL_H
#define CMLR_MODEL_H

#include "../scoring/score.h"
#include "lookup.h"

/* A fuzzer lowers this, to spend its time on the reader and not on memory. */
#ifndef CMLR_MAX_COEFFICIENTS
#define CMLR_MAX_COEFFICIENTS (UINT64_C(1) << 30)
#endif

typedef struct {
    const char *name, *level;
} cmlr_feature;

struct cmlr_model {
    size_t n_classes, n_features;
    int is_float32;
    void *coef; /* (n_classes, n_features), or NULL if the weights are sparse */
    void *intercept;
    void *memory; /* of coef, for free() */
    cmlr_weights weights;

    /* Only a file has these. The names point into `text`. */
    char *text;
    const char **class_names, *class_type;
    cmlr_feature *features;
    cmlr_lookup lookup; /* to features; a column's first is the scope of its levels */
    size_t n_columns;
    uint64_t tokens; /* the sum of the columns' */
    int ignores_unseen;
};

/* Sums of these differ between any two collections of columns, but for a chance of 2^-64. */
static inline uint64_t cmlr_column_token(int32_t column) {
    return cmlr_mix(cmlr_mix(cmlr_mix(0, (uint32_t)column), 1), 2);
}

cmlr_status cmlr_check_shape(uint64_t n_classes, uint64_t n_features);

/* A model with no names, of a checked shape. The intercept may be NULL. Free it on failure too. */
cmlr_status cmlr_model_build(cmlr_listing coef, const void *intercept, size_t n_classes,
                             size_t n_features, int is_float32, cmlr_model **model_out);

/* Hands over the model on success, and frees it otherwise. */
cmlr_status cmlr_model_deliver(cmlr_status status, cmlr_model *model, cmlr_model **model_out);

#endif
