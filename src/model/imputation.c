/* The section IMPU, decoded for the scorer. See docs/model-file.md. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

cmlr_status cmlr_model_read_imputation(cmlr_model *model, cmlr_section section) {
    const size_t d = model->n_features, indicator_size = 8 * model->n_classes + 4;
    if (section.size / 8 < d || (section.size - 8 * d) % indicator_size) return CMLR_MALFORMED;
    const size_t count = (section.size - 8 * d) / indicator_size;
    const size_t n_reals = d + count * model->n_classes;
    double *reals = model->imputation_memory = malloc(section.size);
    if (!reals) return CMLR_NO_MEMORY;
    for (size_t at = 0; at < n_reals; at++) {
        const uint64_t bits = cmlr_unsigned(section.data + 8 * at, 8);
        memcpy(&reals[at], &bits, 8);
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

int cmlr_model_imputes(const cmlr_model *model) { return model && model->weights.imputation; }
