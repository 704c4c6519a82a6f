/* Making a model, which lays its weights out for the kernels once. */
#include "model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

cmlr_status cmlr_check_shape(uint64_t n_classes, uint64_t n_features) {
    if (n_classes < 2 || n_features < 1) return CMLR_WRONG_SHAPE;
    return n_features > CMLR_MAX_COEFFICIENTS / n_classes ? CMLR_TOO_LARGE : CMLR_OK;
}

int cmlr_count_non_zero(const void *array, cmlr_type type, size_t length, size_t *count_out) {
    size_t count = 0;
    int is_finite = 1;
    for (size_t at = 0; at < length; at++) {
        const double value = cmlr_number_at(array, type, at);
        count += value != 0;
        is_finite &= isfinite(value) != 0;
    }
    *count_out = count;
    return is_finite;
}

static cmlr_status hold_densely(cmlr_model *model, cmlr_listing listing) {
    const size_t d = model->n_features, item = cmlr_item_size(listing.type);
    if (!(model->memory = calloc(model->n_classes * d + CMLR_ALIGNMENT, item)))
        return CMLR_NO_MEMORY;
    char *coef = model->coef = cmlr_aligned(model->memory);
    if (!listing.positions) memcpy(coef, listing.values, listing.count * item);
    for (size_t s = 0; listing.positions && s < listing.count; s++)
        memcpy(coef + listing.positions[s] * item, (const char *)listing.values + s * item, item);

    size_t n_in_first = 1;
    if (model->n_classes == 2 && cmlr_number_at(model->intercept, model->is_float32, 0) == 0)
        cmlr_count_non_zero(coef, listing.type, d, &n_in_first);
    const size_t skipped = !n_in_first;
    model->weights.n_vectors -= skipped;
    model->weights.by_class = coef + skipped * d * item;
    model->weights.intercept =
        (char *)model->intercept + skipped * cmlr_item_size(model->is_float32);
    model->weights.scale = model->scale;
    return cmlr_weights_pack(&model->weights);
}

cmlr_status cmlr_model_build(cmlr_listing coef, const void *intercept, size_t n_classes,
                             size_t n_features, cmlr_model **model_out) {
    const int is_float32 = coef.type != CMLR_FLOAT64;
    cmlr_model *model = *model_out = malloc(sizeof *model);
    if (!model) return CMLR_NO_MEMORY;
    *model =
        (cmlr_model){.n_classes = n_classes, .n_features = n_features, .is_float32 = is_float32};
    unsigned char count[8];
    cmlr_put_unsigned(count, n_features, 8);
    model->fingerprint = cmlr_fingerprint_more(CMLR_FINGERPRINT_START, (cmlr_section){count, 8});
    if (!(model->intercept = calloc(n_classes, cmlr_item_size(is_float32)))) return CMLR_NO_MEMORY;
    if (intercept) memcpy(model->intercept, intercept, n_classes * cmlr_item_size(is_float32));
    size_t unused;
    if (!cmlr_count_non_zero(model->intercept, is_float32, n_classes, &unused) ||
        !cmlr_count_non_zero(coef.values, coef.type, coef.count, &model->n_non_zero))
        return CMLR_NOT_FINITE;
    const cmlr_status status = cmlr_weights_view(NULL, model->intercept, is_float32, n_classes,
                                                 n_classes, n_features, &model->weights);
    if (status) return status;
    model->weights.type = coef.type;
    if (coef.scale && !(model->scale = calloc(n_features, sizeof *model->scale)))
        return CMLR_NO_MEMORY;
    for (size_t j = 0; coef.scale && j < n_features; j++)
        if (coef.scale[j]) model->scale[j] = coef.scale[j]; /* unwritten pages take no memory */
    return cmlr_weights_are_sparse(&model->weights, model->n_non_zero)
               ? cmlr_weights_list(&model->weights, coef, model->n_non_zero)
               : hold_densely(model, coef);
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
    const cmlr_listing listing = {n_classes * n_features, coef, NULL, is_float32, NULL};
    cmlr_status status = coef ? cmlr_check_shape(n_classes, n_features) : CMLR_BAD_ARGUMENT;
    if (!status) status = cmlr_model_build(listing, intercept, n_classes, n_features, &model);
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
    free(model->memory);
    free(model->intercept);
    free(model->scale);
    free(model->weights.unrounded.coef);
    free(model->weights.memory);
    free(model->imputation_memory);
    free(model->codes_memory);
    free(model->text);
    free((void *)model->class_names);
    free(model->features);
    free(model->lookup.slots);
    cmlr_graph_free(&model->graph);
    free(model);
}
