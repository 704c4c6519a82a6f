/* The sections IMPU and MISS, decoded for the scorer. See docs/model-file.md. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

static cmlr_status read_imputation(cmlr_model *model, cmlr_section section) {
    const size_t d = model->n_features, indicator_size = 8 * model->n_classes + 4;
    if (section.size / 8 < d || (section.size - 8 * d) % indicator_size) return CMLR_MALFORMED;
    const size_t count = (section.size - 8 * d) / indicator_size;
    const size_t n_reals = d + count * model->n_classes;
    double *reals = model->imputation_memory = malloc(section.size);
    if (!reals) return CMLR_NO_MEMORY;
    for (size_t at = 0; at < n_reals; at++) {
        reals[at] = cmlr_double(section.data + 8 * at);
        if (at < d ? isinf(reals[at]) : !isfinite(reals[at])) return CMLR_NOT_FINITE;
    }
    uint32_t *features = (uint32_t *)(void *)(reals + n_reals);
    for (size_t s = 0; s < count; s++)
        features[s] = (uint32_t)cmlr_unsigned(section.data + 8 * n_reals + 4 * s, 4);
    if (!cmlr_rise_below(features, count, d)) return CMLR_MALFORMED;
    model->imputation = (cmlr_imputation){reals, features, reals + d, count, model->n_classes};
    model->weights.imputation = &model->imputation;
    return CMLR_OK;
}

static cmlr_status read_codes(cmlr_model *model, cmlr_section section) {
    const size_t d = model->n_features;
    if (section.size <= 8 + d || section.data[section.size - 1]) return CMLR_MALFORMED;
    const uint64_t count = cmlr_unsigned(section.data, 8);
    if (count > CMLR_MAX_MISSING_CODES || section.size <= 8 + 8 * count + d) return CMLR_MALFORMED;
    unsigned char *rest = model->codes_memory = malloc(section.size - 8 - 8 * count);
    if (!rest) return CMLR_NO_MEMORY;
    memcpy(rest, section.data + 8 + 8 * count, section.size - 8 - 8 * count);
    model->missing_texts = (cmlr_section){rest + d, section.size - 8 - 8 * count - d};
    model->codes = (cmlr_missing_codes){.count = (ptrdiff_t)count, .applies = rest};
    for (size_t s = 0; s < count; s++) {
        const double code = model->codes.values[s] = cmlr_double(section.data + 8 + 8 * s);
        if (!isfinite(code)) return CMLR_NOT_FINITE;
        model->codes.has_zero |= code == 0;
    }
    model->weights.codes = count ? &model->codes : NULL;
    return CMLR_OK;
}

cmlr_status cmlr_model_read_missing(cmlr_model *model, const cmlr_sections *sections) {
    const cmlr_section imputation = sections->of[CMLR_IMPU], codes = sections->of[CMLR_MISS];
    const cmlr_status status = imputation.data ? read_imputation(model, imputation) : CMLR_OK;
    return !status && codes.data ? read_codes(model, codes) : status;
}

int cmlr_model_is_missing_text(const cmlr_model *model, const char *text) {
    const char *texts = (const char *)model->missing_texts.data;
    for (size_t at = 0; at < model->missing_texts.size; at += strlen(texts + at) + 1)
        if (!strcmp(texts + at, text)) return 1;
    return !text[strspn(text, " \t\r\n")];
}

int cmlr_model_imputes(const cmlr_model *model) { return model && model->weights.imputation; }
