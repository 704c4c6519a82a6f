/* The sections SCAL and FULL of an int8 model. See docs/model-file.md. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "model.h"

static float float_at(const unsigned char *bytes) {
    return cmlr_float_of_bits((uint32_t)cmlr_unsigned(bytes, 4));
}

cmlr_status cmlr_read_scales(cmlr_section section, cmlr_listing coef, size_t n_features,
                             float *out) {
    for (size_t s = 0; s < coef.count; s++)
        if (((const int8_t *)coef.values)[s])
            out[(coef.positions ? coef.positions[s] : (uint32_t)s) % (uint32_t)n_features] = 1;
    size_t at = 0;
    for (size_t j = 0; j < n_features; j++) {
        if (!out[j]) continue;
        if (section.size - at < 4) return CMLR_MALFORMED;
        out[j] = float_at(section.data + at);
        if (!(out[j] > 0 && out[j] <= FLT_MAX / 128)) return CMLR_MALFORMED;
        at += 4;
    }
    return at == section.size ? CMLR_OK : CMLR_MALFORMED;
}

cmlr_status cmlr_model_read_unrounded(cmlr_model *model, const cmlr_sections *sections) {
    const cmlr_section section = sections->of[CMLR_FULL];
    if (!section.data) return CMLR_OK;
    const size_t n_classes = model->n_classes, count = section.size / 4 / (n_classes + 1);
    if (!model->scale || n_classes < 3 || !count || section.size != count * 4 * (n_classes + 1))
        return CMLR_MALFORMED;
    float *coef = model->weights.unrounded.coef = malloc(section.size);
    if (!coef) return CMLR_NO_MEMORY;
    for (size_t at = 0; at < count * n_classes; at++)
        if (!isfinite(coef[at] = float_at(section.data + 4 * at))) return CMLR_NOT_FINITE;
    uint32_t *features = (uint32_t *)(void *)(coef + count * n_classes);
    for (size_t s = 0; s < count; s++) {
        features[s] = (uint32_t)cmlr_unsigned(section.data + 4 * (count * n_classes + s), 4);
        if (features[s] < model->n_features && model->scale[features[s]]) return CMLR_MALFORMED;
    }
    if (!cmlr_rise_below(features, count, model->n_features)) return CMLR_MALFORMED;
    model->weights.unrounded = (cmlr_unrounded){features, coef, (ptrdiff_t)count};
    return CMLR_OK;
}
