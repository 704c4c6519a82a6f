/* What lies behind the opaque handle. */
#ifndef CMLR_MODEL_H
#define CMLR_MODEL_H

#include "../scoring/score.h"
#include "container.h"
#include "lookup.h"

/* A fuzzer lowers this, to spend its time on the reader and not on memory. */
#ifndef CMLR_MAX_COEFFICIENTS
#define CMLR_MAX_COEFFICIENTS (UINT64_C(1) << 30)
#endif

typedef struct {
    const char *name, *level;
} cmlr_feature;

/* What a file says beside the numbers, as the file spells it. Any of its sections may be absent. */
typedef struct {
    cmlr_section classes, columns, level_counts;
    int ignores_unseen;
} cmlr_names;

struct cmlr_model {
    size_t n_classes, n_features, n_non_zero;
    int is_float32;
    void *coef; /* (n_classes, n_features), or NULL if the weights are sparse */
    void *intercept;
    void *memory; /* of coef, for free() */
    cmlr_weights weights;
    uint64_t fingerprint;

    /* Only a file has these. They all point into `text`. */
    unsigned char *text;
    cmlr_names names;
    const char **class_names, *class_type;
    cmlr_feature *features;
    cmlr_lookup lookup; /* to features; a column's first is the scope of its levels */
    size_t n_columns;
    uint64_t tokens; /* the sum of the columns' */
};

/* Sums of these differ between any two collections of columns, but for a chance of 2^-64. */
static inline uint64_t cmlr_column_token(int32_t column) {
    return cmlr_mix(cmlr_mix(cmlr_mix(0, (uint32_t)column), 1), 2);
}

/* The fingerprint is 64-bit FNV-1a. docs/model-file.md says of what, and it must never change. */
#define CMLR_FINGERPRINT_START UINT64_C(0xCBF29CE484222325)
static inline uint64_t cmlr_fingerprint_more(uint64_t hash, cmlr_section bytes) {
    for (size_t at = 0; at < bytes.size; at++)
        hash = (hash ^ bytes.data[at]) * UINT64_C(0x100000001B3);
    return hash;
}

cmlr_status cmlr_check_shape(uint64_t n_classes, uint64_t n_features);

/* A model with no names, of a checked shape. The intercept may be NULL. Free it on failure too. */
cmlr_status cmlr_model_build(cmlr_listing coef, const void *intercept, size_t n_classes,
                             size_t n_features, int is_float32, cmlr_model **model_out);

/* Hands over the model on success, and frees it otherwise. */
cmlr_status cmlr_model_deliver(cmlr_status status, cmlr_model *model, cmlr_model **model_out);

#endif
