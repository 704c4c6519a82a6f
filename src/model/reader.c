/* From a file's sections to a model. No stated size is trusted until its bytes are seen. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

/* A section's little-endian numbers, as this machine has them. If that takes a copy, it is also
   stored in *copy_out, for free(). */
static const void *decoded(cmlr_section section, size_t item, void **copy_out) {
    const uint32_t one = 1;
    const int is_in_order = item == 1 || *(const char *)&one;
    if (section.data && is_in_order && (uintptr_t)section.data % item == 0)
        return section.data;
    char *array = *copy_out = malloc(section.size + 1);
    for (size_t at = 0; array && at < section.size; at += item) {
        const unsigned char *bytes = section.data + at;
        const uint32_t narrow = (uint32_t)cmlr_unsigned(bytes, 4);
        const uint64_t wide = item == 8 ? cmlr_unsigned(bytes, 8) : 0;
        if (item == 4) memcpy(array + at, &narrow, 4);
        else memcpy(array + at, &wide, 8);
    }
    return array;
}

static cmlr_status read_numbers(const cmlr_sections *file, cmlr_model **model_out) {
    const cmlr_section shape = file->of[CMLR_SHAP], listed = file->of[CMLR_INDX];
    if (shape.size != 24) return CMLR_MALFORMED;
    const uint64_t n_classes = cmlr_unsigned(shape.data, 8);
    const uint64_t n_features = cmlr_unsigned(shape.data + 8, 8);
    const uint64_t item = cmlr_unsigned(shape.data + 16, 8);
    if ((item != 4 && item != 8) || n_classes < 2 || !n_features) return CMLR_MALFORMED;
    if (cmlr_check_shape(n_classes, n_features)) return CMLR_TOO_LARGE;
    const int is_listed = listed.data != NULL, is_int8 = file->of[CMLR_SCAL].data != NULL;
    const cmlr_type type = is_int8 ? CMLR_INT8 : item == 4 ? CMLR_FLOAT32 : CMLR_FLOAT64;
    const uint64_t n_values = is_listed ? listed.size / 4 : n_classes * n_features;
    if (file->of[CMLR_BIAS].size != n_classes * item || (is_int8 && item != 4) ||
        file->of[CMLR_COEF].size != n_values * cmlr_item_size(type) || listed.size % 4)
        return CMLR_MALFORMED;

    void *copies[3] = {NULL, NULL, NULL};
    const void *intercept = decoded(file->of[CMLR_BIAS], item, &copies[0]);
    const void *values = decoded(file->of[CMLR_COEF], cmlr_item_size(type), &copies[1]);
    const uint32_t *positions = decoded(listed, 4, &copies[2]);
    float *scale = is_int8 ? calloc(n_features, sizeof *scale) : NULL;
    const cmlr_listing coef = {n_values, values, is_listed ? positions : NULL, type, scale};
    cmlr_status status =
        intercept && values && positions && (scale || !is_int8) ? CMLR_OK : CMLR_NO_MEMORY;
    if (!status && !cmlr_rise_below(positions, listed.size / 4, n_classes * n_features))
        status = CMLR_MALFORMED;
    if (!status && is_int8) status = cmlr_read_scales(file->of[CMLR_SCAL], coef, n_features, scale);
    if (!status) status = cmlr_model_build(coef, intercept, n_classes, n_features, model_out);
    free(scale);
    for (int i = 0; i < 3; i++) free(copies[i]);
    return status;
}

/* Copies the sections that say more than the coefficients do, so that the model can be saved. */
static cmlr_status keep_sections(const cmlr_sections *file, cmlr_model *model) {
    size_t size = 0;
    for (int kind = CMLR_CLAS; kind < CMLR_N_KINDS; kind++) size += file->of[kind].size;
    unsigned char *end = model->text = malloc(size);
    if (!end) return CMLR_NO_MEMORY;
    for (int kind = CMLR_CLAS; kind < CMLR_N_KINDS; kind++) {
        const cmlr_section section = file->of[kind];
        if (!section.data) continue;
        memcpy(end, section.data, section.size);
        model->kept.of[kind] = (cmlr_section){end, section.size};
        end += section.size;
    }
    return CMLR_OK;
}

static cmlr_status read_names(const cmlr_sections *file, cmlr_model *model) {
    const cmlr_section moments = file->of[CMLR_MOMS];
    if (moments.data && moments.size != (uint64_t)16 * model->n_features) return CMLR_MALFORMED;
    const cmlr_section shares = file->of[CMLR_SHAR];
    if (shares.data && shares.size != (size_t)8 * model->imputation.n_indicators)
        return CMLR_MALFORMED;
    if (!cmlr_holds_strings(file->of[CMLR_CLAS], model->n_classes + 1)) return CMLR_MALFORMED;
    model->class_names = calloc(model->n_classes, sizeof *model->class_names);
    if (!model->class_names || keep_sections(file, model)) return CMLR_NO_MEMORY;
    model->fingerprint = cmlr_fingerprint_more(model->fingerprint, file->of[CMLR_COLS]);
    model->fingerprint = cmlr_fingerprint_more(model->fingerprint, file->of[CMLR_NLEV]);
    model->fingerprint = cmlr_fingerprint_more(model->fingerprint, file->of[CMLR_TERM]);
    const char *cursor = (const char *)model->kept.of[CMLR_CLAS].data;
    model->class_type = cmlr_next_string(&cursor);
    for (size_t k = 0; k < model->n_classes; k++) model->class_names[k] = cmlr_next_string(&cursor);
    if (!file->of[CMLR_COLS].data)
        return file->of[CMLR_NLEV].data || model->graph.nodes ? CMLR_MALFORMED : CMLR_OK;
    return cmlr_model_read_columns(model, model->kept.of[CMLR_COLS], file->of[CMLR_NLEV]);
}

cmlr_status cmlr_model_load_memory(const void *bytes, size_t size, cmlr_model **model_out) {
    cmlr_sections file = {{{NULL, 0}}};
    cmlr_model *model = NULL;
    cmlr_status status = bytes ? cmlr_find_sections(bytes, size, &file) : CMLR_BAD_ARGUMENT;
    if (!status) status = read_numbers(&file, &model);
    if (!status) status = cmlr_model_read_unrounded(model, &file);
    if (!status) status = cmlr_model_read_missing(model, &file);
    if (!status) status = cmlr_model_read_graph(model, &file);
    if (!status) status = read_names(&file, model);
    return cmlr_model_deliver(status == CMLR_NOT_FINITE ? CMLR_MALFORMED : status, model,
                              model_out);
}

/* Reads until the file ends, is seen to be no model, or has passed its stated size. */
static cmlr_status read_file(FILE *file, unsigned char **bytes, size_t *size) {
    uint64_t stated = 0;
    for (size_t room = 1 << 16;; room *= 2) {
        unsigned char *grown = room > *size ? realloc(*bytes, room) : NULL;
        if (!grown) return CMLR_NO_MEMORY;
        *bytes = grown;
        *size += fread(grown + *size, 1, room - *size, file);
        if (ferror(file)) return CMLR_CANNOT_READ;
        if (*size < room || cmlr_read_header(grown, *size, &stated) || *size > stated)
            return CMLR_OK;
    }
}

cmlr_status cmlr_model_load(const char *path, cmlr_model **model_out) {
    FILE *file = path ? fopen(path, "rb") : NULL;
    if (!file)
        return cmlr_model_deliver(path ? CMLR_CANNOT_READ : CMLR_BAD_ARGUMENT, NULL, model_out);
    unsigned char *bytes = NULL;
    size_t size = 0;
    cmlr_status status = read_file(file, &bytes, &size);
    fclose(file);
    status = status ? cmlr_model_deliver(status, NULL, model_out)
                    : cmlr_model_load_memory(bytes, size, model_out);
    free(bytes);
    return status;
}
