/* Scoring: scores, softmax and the check for finite values, fused over tiles on the stack. */
#ifndef CMLR_SCORE_H
#define CMLR_SCORE_H

#include "input.h"
#include "weights.h"

typedef enum { CMLR_SCORES, CMLR_PROBA, CMLR_LOG_PROBA, CMLR_LABELS, CMLR_TOP_K } cmlr_result;

/* Packed outputs with `n_columns` entries a row: the classes, k for the top k, or one label. */
typedef struct {
    cmlr_result kind;
    ptrdiff_t n_columns;
    int is_float32;
    void *values;
    int64_t *classes;
} cmlr_output;

static inline int cmlr_scores_in_float(const cmlr_weights *weights, const cmlr_input *input) {
    return weights->is_float32 && cmlr_is_single(input->matrix.type);
}

/* Checks the values and the sparse structure of the input; the shapes are the caller's to check.
   An output in the arithmetic's precision may be the offset too. Weights may lack intercepts. */
cmlr_status cmlr_score(const cmlr_weights *weights, const cmlr_input *input,
                       const cmlr_output *output);

/* The same for the rows from `start` up to `stop`, so that threads can share a call. */
cmlr_status cmlr_score_rows(const cmlr_weights *weights, const cmlr_input *input,
                            const cmlr_output *output, ptrdiff_t start, ptrdiff_t stop);

/* Rough nanoseconds on one core. */
double cmlr_score_cost(const cmlr_weights *weights, const cmlr_input *input);

#endif
