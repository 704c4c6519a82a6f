/* Making a model, which lays its weights out for the kernels once. */
#include "model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    ALIGNMENT = 64,
    /* So few classes leave most of a vector empty, so long rows run along the features instead. */
    FEW_CLASSES = 4,
    LONG_ROW = 32
};

static size_t item_size(int is_float32) { return is_float32 ? sizeof(float) : sizeof(double); }

static double get(const void *array, int is_float32, size_t at) {
    return is_float32 ? ((const float *)array)[at] : ((const double *)array)[at];
}

/* Zeros are skipped, so the pages of a mostly zero model are never touched. */
static void put(void *array, int is_float32, size_t at, double value) {
    if (value == 0) return;
    if (is_float32) ((float *)array)[at] = (float)value;
    else ((double *)array)[at] = value;
}

cmlr_status cmlr_model_allocate(uint64_t n_classes, uint64_t n_features, int is_float32,
                                cmlr_model **model_out) {
    if (n_classes < 2 || n_features < 1) return CMLR_WRONG_SHAPE;
    if (n_features > CMLR_MAX_COEFFICIENTS / n_classes) return CMLR_TOO_LARGE;
    cmlr_model *model = *model_out = malloc(sizeof *model);
    if (!model) return CMLR_NO_MEMORY;
    *model = (cmlr_model){.n_classes = n_classes, .n_features = n_features, .is_float32 = is_float32};
    model->coef = calloc(n_classes * n_features, item_size(is_float32));
    model->intercept = calloc(n_classes, item_size(is_float32));
    return model->coef && model->intercept ? CMLR_OK : CMLR_NO_MEMORY;
}

static int class_scores_zero(const cmlr_model *model) {
    for (size_t j = 0; j < model->n_features; j++)
        if (get(model->coef, model->is_float32, j) != 0) return 0;
    return get(model->intercept, model->is_float32, 0) == 0;
}

/* score.h describes the two layouts. */
static cmlr_status lay_out(const cmlr_model *model, const cmlr_target *widest, int is_float32,
                           cmlr_weights *weights, void **block_out) {
    const size_t n_classes = model->n_classes, d = model->n_features, item = item_size(is_float32);
    const int is_packed = n_classes > FEW_CLASSES || d < LONG_ROW;
    const cmlr_target *target = is_packed ? cmlr_fit_target(widest, n_classes, is_float32) : widest;
    const size_t first = !is_packed && class_scores_zero(model);
    const size_t width = is_packed ? (size_t)cmlr_width(target, n_classes, is_float32) : n_classes;
    char *block = *block_out = calloc((d + 1) * width + ALIGNMENT, item);
    if (!block) return CMLR_NO_MEMORY;
    char *coef = block + -(uintptr_t)block % ALIGNMENT, *intercept = coef + d * width * item;

    for (size_t k = first; k < n_classes; k++) {
        const size_t chunk = k - k % CMLR_CHUNK;
        const size_t start = is_packed ? chunk * d + k - chunk : (k - first) * d;
        const size_t step = !is_packed ? 1 : width - chunk < CMLR_CHUNK ? width - chunk : CMLR_CHUNK;
        for (size_t j = 0; j <= d; j++) {
            double value = j < d ? get(model->coef, model->is_float32, k * d + j)
                                 : get(model->intercept, model->is_float32, k);
            if (!isfinite(value)) return CMLR_NOT_FINITE;
            if (j < d) put(coef, is_float32, start + j * step, value);
            else put(intercept, is_float32, k - first, value);
        }
    }
    *weights = (cmlr_weights){target, is_float32, is_packed, d, n_classes, n_classes - first,
                              coef, intercept};
    return CMLR_OK;
}

cmlr_status cmlr_model_prepare(cmlr_model *model) {
    const cmlr_target *target = cmlr_select_target();
    if (!target) return CMLR_UNKNOWN_ISA;
    cmlr_status status = lay_out(model, target, 0, &model->wide, &model->wide_block);
    if (status || !model->is_float32) return status;
    return lay_out(model, target, 1, &model->narrow, &model->narrow_block);
}

cmlr_status cmlr_model_deliver(cmlr_status status, cmlr_model *model, cmlr_model **model_out) {
    if (!model_out) status = CMLR_BAD_ARGUMENT;
    if (status) cmlr_model_free(model);
    if (model_out) *model_out = status ? NULL : model;
    return status;
}

static cmlr_status create(const void *coef, const void *intercept, size_t n_classes,
                          size_t n_features, int is_float32, cmlr_model **model_out) {
    cmlr_model *model = NULL;
    cmlr_status status =
        coef ? cmlr_model_allocate(n_classes, n_features, is_float32, &model) : CMLR_BAD_ARGUMENT;
    if (!status) {
        memcpy(model->coef, coef, n_classes * n_features * item_size(is_float32));
        if (intercept) memcpy(model->intercept, intercept, n_classes * item_size(is_float32));
        status = cmlr_model_prepare(model);
    }
    return cmlr_model_deliver(status, model, model_out);
}

cmlr_status cmlr_model_create_f64(const double *coef, const double *intercept, size_t n_classes,
                                  size_t n_features, cmlr_model **model_out) {
    return create(coef, intercept, n_classes, n_features, 0, model_out);
}

cmlr_status cmlr_model_create_f32(const float *coef, const float *intercept, size_t n_classes,
                                  size_t n_features, cmlr_model **model_out) {
    return create(coef, intercept, n_classes, n_features, 1, model_out);
}

void cmlr_model_free(cmlr_model *model) {
    if (!model) return;
    free(model->coef);
    free(model->intercept);
    free(model->narrow_block);
    free(model->wide_block);
    free(model->text);
    free((void *)model->class_names);
    free(model->features);
    free(model->by_name);
    free(model);
}
