/* Scoring: scores, softmax and the check for finite values, fused over tiles on the stack. */
#ifndef CMLR_SCORE_H
#define CMLR_SCORE_H

#include "../include/cmlr.h"
#include "../kernels/kernels.h"

/* Classes are scored in chunks of at most this many, so that a tile has a bounded size. */
enum { CMLR_CHUNK = 1024 };

/* Coefficients, in the precision of the arithmetic.
 *
 * Unpacked, coef is (n_vectors, n_features). With one vector fewer than classes, class 0 scores
 * zero. Packed, there is a vector per class, and each chunk of classes is a padded matrix
 * (n_features, width) of its own, with the intercepts padded alike.
 */
typedef struct {
    const cmlr_target *target;
    int is_float32, is_packed;
    ptrdiff_t n_features, n_classes, n_vectors;
    const void *coef, *intercept;
} cmlr_weights;

/* Rows to score. With an indptr they are CSR, and matrix.data holds n_stored packed values. */
typedef struct {
    cmlr_strided matrix;
    const void *indptr, *indices;
    int has_int64_indices;
    ptrdiff_t n_stored;
    const void *offset; /* (n_rows, n_classes) in the weights' precision, or NULL */
} cmlr_input;

typedef enum { CMLR_SCORES, CMLR_PROBA, CMLR_LOG_PROBA, CMLR_LABELS, CMLR_TOP_K } cmlr_result;

/* Packed outputs with `n_columns` entries a row: the classes, k for the top k, or one label. */
typedef struct {
    cmlr_result kind;
    ptrdiff_t n_columns;
    int is_float32;
    void *values;
    int64_t *classes;
} cmlr_output;

/* Checks the values and the sparse structure of the input; the shapes are the caller's to check. */
cmlr_status cmlr_score(const cmlr_weights *weights, const cmlr_input *input,
                       const cmlr_output *output);

#endif
