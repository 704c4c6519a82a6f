/* What lies behind the opaque handle. */
#ifndef CMLR_MODEL_H
#define CMLR_MODEL_H

#include "../scoring/score.h"

/* A fuzzer lowers this, to spend its time on the reader and not on memory. */
#ifndef CMLR_MAX_COEFFICIENTS
#define CMLR_MAX_COEFFICIENTS (UINT64_C(1) << 30)
#endif

typedef struct {
    const char *name, *level;
    size_t position;
} cmlr_feature;

struct cmlr_model {
    size_t n_classes, n_features;
    int is_float32;
    void *coef, *intercept; /* as they were given */

    /* Laid out for float and for double arithmetic. Only a float model has the first. */
    cmlr_weights narrow, wide;
    void *narrow_block, *wide_block;

    /* Only a file has these. The names point into `text`. */
    char *text;
    const char **class_names, *class_type;
    cmlr_feature *features, *by_name;
    int ignores_unseen;
};

/* A model whose coefficients are all zero. Write them, and then call cmlr_model_prepare. */
cmlr_status cmlr_model_allocate(uint64_t n_classes, uint64_t n_features, int is_float32,
                                cmlr_model **model_out);
cmlr_status cmlr_model_prepare(cmlr_model *model);

/* Hands over the model on success, and frees it otherwise. */
cmlr_status cmlr_model_deliver(cmlr_status status, cmlr_model *model, cmlr_model **model_out);

/* Orders two cmlr_feature by name and level, for qsort and bsearch. */
int cmlr_compare_features(const void *a, const void *b);

#endif
