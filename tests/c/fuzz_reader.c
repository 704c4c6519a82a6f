/* A libFuzzer target for the model reader. It mends the size and the checksum of each input, so
 * that mutations reach the code behind them, and then uses whatever loads. */
#include <stdlib.h>
#include <string.h>

#include "../../src/model/container.h"

static void put(unsigned char *bytes, uint64_t value, size_t size) {
    for (size_t i = 0; i < size; i++) bytes[i] = (unsigned char)(value >> 8 * i);
}

static void load_and_use(const unsigned char *bytes, size_t size) {
    cmlr_model *model;
    if (cmlr_model_load_memory(bytes, size, &model)) return;
    const size_t d = cmlr_model_n_features(model), n_classes = cmlr_model_n_classes(model);
    float *x = calloc(d, sizeof *x), *proba = calloc(n_classes, sizeof *proba);
    for (size_t j = 0, found; j < d; j++) {
        const char *name = cmlr_model_feature_name(model, j);
        const char *level = cmlr_model_feature_level(model, j);
        if (name && (cmlr_model_find_feature(model, name, level, &found) || found != j)) abort();
        x[j] = 1;
    }
    for (size_t k = 0; k < n_classes; k++)
        if (strlen(cmlr_model_class_name(model, k)) >= size) abort();
    const cmlr_status status = cmlr_predict_proba_f32(model, x, 1, d, proba, n_classes);
    if (status ? status != CMLR_OVERFLOW : !(proba[0] >= 0 && proba[0] <= 1)) abort();
    cmlr_field *fields = calloc(d, sizeof *fields);
    double *wide = calloc(n_classes, sizeof *wide);
    size_t n_fields = 0;
    for (size_t j = 0; j < d && cmlr_model_feature_name(model, j); j++) {
        const cmlr_field field = {cmlr_model_feature_name(model, j),
                                  cmlr_model_feature_level(model, j), 1};
        if (!n_fields || strcmp(fields[n_fields - 1].name, field.name)) fields[n_fields++] = field;
    }
    const cmlr_status by_name = cmlr_predict_proba_record(model, fields, n_fields, wide, n_classes);
    if (n_fields && (by_name ? by_name != CMLR_OVERFLOW : !(wide[0] >= 0 && wide[0] <= 1))) abort();
    free(fields);
    free(wide);
    free(x);
    free(proba);
    cmlr_model_free(model);
}

int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size) {
    load_and_use(data, size);
    if (size < CMLR_HEADER_SIZE) return 0;
    unsigned char *mended = memcpy(malloc(size), data, size);
    put(mended + 16, size, 8);
    put(mended + CMLR_CHECKSUM_AT, cmlr_checksum(mended, size), 4);
    load_and_use(mended, size);
    free(mended);
    return 0;
}
