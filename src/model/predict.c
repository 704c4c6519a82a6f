/* The scoring functions of cmlr.h. They check the shapes, and leave the rest to cmlr_score. */
#include "model.h"

static cmlr_status predict(const cmlr_model *model, cmlr_input x, cmlr_output out) {
    if (!model || !cmlr_has_arrays(&x)) return CMLR_BAD_ARGUMENT;
    if (x.indptr && model->codes.has_zero) return CMLR_BAD_ARGUMENT;
    const ptrdiff_t n_classes = (ptrdiff_t)model->n_classes;
    const int has_labels = out.kind == CMLR_LABELS || out.kind == CMLR_TOP_K;
    if (x.matrix.n_columns != (ptrdiff_t)model->n_features) return CMLR_WRONG_SHAPE;
    if (has_labels ? out.n_columns < 1 || out.n_columns > n_classes : out.n_columns != n_classes)
        return CMLR_WRONG_SHAPE;
    if (!x.matrix.n_rows) return CMLR_OK;
    if ((has_labels && !out.classes) || (out.kind != CMLR_LABELS && !out.values))
        return CMLR_BAD_ARGUMENT;
    out.is_float32 = x.matrix.type == CMLR_FLOAT32;
    return cmlr_score(&model->weights, &x, &out);
}

/* The dense and the sparse function for one result, whose own parameters come last. */
#define PREDICT(NAME, SUFFIX, REAL, KIND, WIDTH, VALUES, LABELS, ...)                           \
    cmlr_status cmlr_predict_##NAME##_##SUFFIX(const cmlr_model *model, const REAL *x,          \
                                               size_t n_rows, size_t n_features, __VA_ARGS__) { \
        return predict(model, cmlr_dense_input(x, sizeof(REAL), n_rows, n_features),            \
                       (cmlr_output){KIND, WIDTH, 0, VALUES, LABELS});                          \
    }                                                                                           \
    cmlr_status cmlr_predict_##NAME##_csr_##SUFFIX(const cmlr_model *model,                     \
                                                   const cmlr_csr_##SUFFIX *x, __VA_ARGS__) {   \
        if (!x || !x->indptr) return CMLR_BAD_ARGUMENT;                                         \
        return predict(model, CMLR_SPARSE_INPUT(x),                                             \
                       (cmlr_output){KIND, WIDTH, 0, VALUES, LABELS});                          \
    }

#define PREDICT_ALL(SUFFIX, REAL)                                                       \
    PREDICT(labels, SUFFIX, REAL, CMLR_LABELS, 1, NULL, labels, int64_t *labels)        \
    PREDICT(scores, SUFFIX, REAL, CMLR_SCORES, n, out, NULL, REAL *out, size_t n)       \
    PREDICT(proba, SUFFIX, REAL, CMLR_PROBA, n, out, NULL, REAL *out, size_t n)         \
    PREDICT(log_proba, SUFFIX, REAL, CMLR_LOG_PROBA, n, out, NULL, REAL *out, size_t n) \
    PREDICT(top_k, SUFFIX, REAL, CMLR_TOP_K, k, out, labels, int64_t *labels, REAL *out, size_t k)

PREDICT_ALL(f32, float)
PREDICT_ALL(f64, double)
