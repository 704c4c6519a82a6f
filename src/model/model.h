/* What lies behind the opaque handle. */
#ifndef CMLR_MODEL_H
#define CMLR_MODEL_H

#include "../features/graph.h"
#include "../scoring/score.h"
#include "container.h"
#include "lookup.h"

/* A fuzzer lowers this, to spend its time on the reader and not on memory. */
#ifndef CMLR_MAX_COEFFICIENTS
#define CMLR_MAX_COEFFICIENTS (UINT64_C(1) << 30)
#endif

/* A number, a text or a level of a column. Unless the model has a graph, these are its features.
   A column's first one answers for the whole column. */
typedef struct {
    const char *name, *level;
    int is_used, is_text;
    uint32_t position; /* of the column */
} cmlr_feature;

struct cmlr_model {
    size_t n_classes, n_features, n_non_zero;
    int is_float32;
    void *coef;   /* (n_classes, n_features) of the weights' type, or NULL if they are sparse */
    float *scale; /* of int8 coefficients: above zero where a feature has any, and else zero */
    void *intercept;
    void *memory; /* of coef, for free() */
    cmlr_weights weights;
    cmlr_imputation imputation; /* if the weights point to it */
    void *imputation_memory;    /* for free() */
    cmlr_missing_codes codes;   /* likewise */
    void *codes_memory;
    cmlr_graph graph;           /* if it has nodes */
    uint64_t fingerprint;

    /* Only a file has these. They all point into `text`. */
    unsigned char *text;
    cmlr_sections kept;
    cmlr_section missing_texts; /* the strings of MISS */
    const char **class_names, *class_type;
    cmlr_feature *features;
    cmlr_lookup lookup; /* to features; a column's first is the scope of its levels */
    size_t n_all_columns, n_columns; /* all, and those that are used */
    uint64_t tokens;                 /* the sum of the latter's */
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

static inline int cmlr_rise_below(const uint32_t *positions, size_t count, uint64_t end) {
    for (size_t s = 1; s < count; s++)
        if (positions[s] <= positions[s - 1]) return 0;
    return !count || positions[count - 1] < end;
}

/* Returns whether the numbers are all finite. */
int cmlr_count_non_zero(const void *array, cmlr_type type, size_t length, size_t *count_out);

cmlr_status cmlr_check_shape(uint64_t n_classes, uint64_t n_features);

/* From SCAL, which lists the features that have a coefficient. `out` starts as zeros. */
cmlr_status cmlr_read_scales(cmlr_section section, cmlr_listing coef, size_t n_features,
                             float *out);

/* Takes FULL, where it is present, into a model that is still being built. */
cmlr_status cmlr_model_read_unrounded(cmlr_model *model, const cmlr_sections *sections);

/* The same for IMPU and MISS. */
cmlr_status cmlr_model_read_missing(cmlr_model *model, const cmlr_sections *sections);

/* The same for TERM, after those. */
cmlr_status cmlr_model_read_graph(cmlr_model *model, const cmlr_sections *sections);

/* Takes COLS and NLEV, after that. The names must outlive the model. */
cmlr_status cmlr_model_read_columns(cmlr_model *model, cmlr_section names,
                                    cmlr_section level_counts);

/* Whether a text in a record stands for a missing value. */
int cmlr_model_is_missing_text(const cmlr_model *model, const char *text);

/* A model with no names, of a checked shape. The intercept may be NULL. Free it on failure too. */
cmlr_status cmlr_model_build(cmlr_listing coef, const void *intercept, size_t n_classes,
                             size_t n_features, cmlr_model **model_out);

/* Hands over the model on success, and frees it otherwise. */
cmlr_status cmlr_model_deliver(cmlr_status status, cmlr_model *model, cmlr_model **model_out);

#endif
