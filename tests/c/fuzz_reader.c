/* A libFuzzer target for the model file. It mends the size and the checksum of each input, so
 * that mutations reach the code behind them, and then uses and saves whatever loads. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "../../src/model/model.h"

enum { TAIL = 200 };

static unsigned char *save(const cmlr_model *model, size_t *size_out) {
    if (cmlr_model_save_memory(model, NULL, 0, size_out) != CMLR_SHORT_BUFFER) abort();
    unsigned char *bytes = malloc(*size_out);
    if (cmlr_model_save_memory(model, bytes, *size_out, size_out)) abort();
    return bytes;
}

/* What is saved loads as the same model, and is saved again as the same bytes. */
static void go_round(const cmlr_model *model, size_t n_classes, size_t d) {
    size_t size, size_again;
    cmlr_model *copy;
    unsigned char *bytes = save(model, &size);
    if (cmlr_model_load_memory(bytes, size, &copy)) abort();
    unsigned char *again = save(copy, &size_again);
    if (size != size_again || memcmp(bytes, again, size) ||
        cmlr_model_fingerprint(model) != cmlr_model_fingerprint(copy) ||
        cmlr_model_ignores_unseen(model) != cmlr_model_ignores_unseen(copy) ||
        cmlr_model_imputes(model) != cmlr_model_imputes(copy) ||
        cmlr_model_is_float32(model) != cmlr_model_is_float32(copy))
        abort();
    const size_t count = n_classes * (d + 1);
    double *before = malloc(2 * count * sizeof *before), *after = before + count;
    if (cmlr_model_coefficients_f64(model, before + n_classes, before, n_classes, d) ||
        cmlr_model_coefficients_f64(copy, after + n_classes, after, n_classes, d))
        abort();
    for (size_t at = 0; at < count; at++)
        if (before[at] != after[at]) abort();
    for (size_t k = 0; k < n_classes; k++)
        if (strcmp(cmlr_model_class_name(model, k), cmlr_model_class_name(copy, k))) abort();
    free(bytes), free(again), free(before);
    cmlr_model_free(copy);
}

/* A model that computes its features gets a record whose texts and numbers are the input's tail. */
static void use_graph(const cmlr_model *model, const unsigned char *bytes, size_t size) {
    const size_t length = size < TAIL ? size : TAIL;
    char *text = memcpy(calloc(length + 1, 1), bytes + size - length, length);
    cmlr_field *fields = calloc(model->n_all_columns, sizeof *fields);
    double *proba = calloc(model->n_classes, sizeof *proba), number;
    memcpy(&number, bytes + size - sizeof number, sizeof number);
    const double numbers[] = {1.5, 0, NAN, number};
    for (size_t round = 0; round < sizeof numbers / sizeof *numbers; round++) {
        const cmlr_feature *first = model->features;
        for (uint32_t column = 0; column < model->n_all_columns; column++) {
            while (first->position < column) first++;
            const char *words = round ? text + round * length / 5 : "A bb";
            const char *level = first->is_text ? words : first->level;
            fields[column] = (cmlr_field){first->name, level, numbers[round]};
        }
        const size_t n_fields = model->n_all_columns;
        if (!cmlr_predict_proba_record(model, fields, n_fields, proba, model->n_classes) &&
            !(proba[0] >= 0 && proba[0] <= 1))
            abort();
    }
    free(proba), free(fields), free(text);
}

static void load_and_use(const unsigned char *bytes, size_t size) {
    cmlr_model *model;
    if (cmlr_model_load_memory(bytes, size, &model)) return;
    if (model->graph.nodes) use_graph(model, bytes, size);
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
    const cmlr_status refusal = model->weights.codes ? CMLR_NOT_FINITE : CMLR_OVERFLOW;
    if (status ? status != CMLR_OVERFLOW && status != refusal : !(proba[0] >= 0 && proba[0] <= 1))
        abort();
    for (size_t j = 0; j < d; j++) x[j] = NAN;
    if (!cmlr_predict_proba_f32(model, x, 1, d, proba, n_classes) &&
        !(cmlr_model_imputes(model) && proba[0] >= 0 && proba[0] <= 1))
        abort();
    cmlr_field *fields = calloc(d, sizeof *fields);
    double *wide = calloc(n_classes, sizeof *wide);
    size_t n_fields = 0;
    for (size_t j = 0; j < d && cmlr_model_feature_name(model, j); j++) {
        const cmlr_field field = {cmlr_model_feature_name(model, j),
                                  cmlr_model_feature_level(model, j), 1};
        if (!n_fields || strcmp(fields[n_fields - 1].name, field.name)) fields[n_fields++] = field;
    }
    const cmlr_status by_name = cmlr_predict_proba_record(model, fields, n_fields, wide, n_classes);
    const int is_refused = by_name == CMLR_OVERFLOW || by_name == refusal;
    if (n_fields && (by_name ? !is_refused : !(wide[0] >= 0 && wide[0] <= 1))) abort();
    go_round(model, n_classes, d);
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
    cmlr_put_unsigned(mended + 16, size, 8);
    cmlr_put_unsigned(mended + CMLR_CHECKSUM_AT, cmlr_checksum(mended, size), 4);
    load_and_use(mended, size);
    free(mended);
    return 0;
}
