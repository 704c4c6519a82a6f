/* From a file's sections to a model. No stated size is trusted until its bytes are seen. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

/* A section's little-endian numbers, as this machine has them. If that takes a copy, it is also
   stored in *copy_out, for free(). */
static const void *decoded(cmlr_section section, size_t item, void **copy_out) {
    const uint32_t one = 1;
    if (section.data && *(const char *)&one && (uintptr_t)section.data % item == 0)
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
    if (file->shape.size != 24) return CMLR_MALFORMED;
    const uint64_t n_classes = cmlr_unsigned(file->shape.data, 8);
    const uint64_t n_features = cmlr_unsigned(file->shape.data + 8, 8);
    const uint64_t item = cmlr_unsigned(file->shape.data + 16, 8);
    if ((item != 4 && item != 8) || n_classes < 2 || !n_features) return CMLR_MALFORMED;
    if (cmlr_check_shape(n_classes, n_features)) return CMLR_TOO_LARGE;
    const int is_listed = file->positions.data != NULL;
    const uint64_t n_values = is_listed ? file->positions.size / 4 : n_classes * n_features;
    if (file->intercepts.size != n_classes * item || file->values.size != n_values * item ||
        file->positions.size % 4)
        return CMLR_MALFORMED;

    void *copies[3] = {NULL, NULL, NULL};
    const void *intercept = decoded(file->intercepts, item, &copies[0]);
    const void *values = decoded(file->values, item, &copies[1]);
    const uint32_t *positions = decoded(file->positions, 4, &copies[2]);
    const cmlr_listing coef = {n_values, values, is_listed ? positions : NULL};
    cmlr_status status = intercept && values && positions ? CMLR_OK : CMLR_NO_MEMORY;
    if (!status && !cmlr_rise_below(positions, file->positions.size / 4, n_classes * n_features))
        status = CMLR_MALFORMED;
    if (!status)
        status = cmlr_model_build(coef, intercept, n_classes, n_features, item == 4, model_out);
    for (int i = 0; i < 3; i++) free(copies[i]);
    return status;
}

/* Whether a section is exactly `count` strings, each ending in a zero byte. */
static int holds_strings(cmlr_section section, uint64_t count) {
    for (size_t at = 0; at < section.size; at++) count -= !section.data[at];
    return section.size && !section.data[section.size - 1] && !count;
}

static const char *next_string(const char **cursor) {
    const char *string = *cursor;
    *cursor += strlen(string) + 1;
    return string;
}

static cmlr_status read_columns(const cmlr_sections *file, const char *cursor, cmlr_model *model) {
    const size_t n_columns = file->level_counts.size / 4, d = model->n_features;
    uint64_t n_features = 0, n_strings = 0;
    for (size_t column = 0; column < n_columns && n_features <= d; column++) {
        const uint64_t n_levels = cmlr_unsigned(file->level_counts.data + 4 * column, 4);
        n_features += n_levels ? n_levels : 1;
        n_strings += n_levels + 1;
    }
    if (file->level_counts.size % 4 || n_features != d || !holds_strings(file->columns, n_strings))
        return CMLR_MALFORMED;

    cmlr_feature *features = model->features = calloc(d, sizeof *features);
    if (!features || cmlr_lookup_create(n_strings, &model->lookup)) return CMLR_NO_MEMORY;
    for (int32_t at = 0; model->n_columns < n_columns; model->n_columns++) {
        const uint64_t n_levels = cmlr_unsigned(file->level_counts.data + 4 * model->n_columns, 4);
        const char *name = next_string(&cursor);
        const int32_t column = at;
        if (!cmlr_lookup_add(&model->lookup, CMLR_COLUMNS, name, strlen(name), column))
            return CMLR_MALFORMED;
        model->tokens += cmlr_column_token(column);
        if (!n_levels) features[at++] = (cmlr_feature){name, NULL};
        for (; (uint64_t)(at - column) < n_levels; at++) {
            const char *level = next_string(&cursor);
            features[at] = (cmlr_feature){name, level};
            if (at > column && strcmp(features[at - 1].level, level) >= 0) return CMLR_MALFORMED;
            cmlr_lookup_add(&model->lookup, column, level, strlen(level), at);
        }
    }
    return CMLR_OK;
}

static cmlr_section kept(cmlr_section section, unsigned char **end) {
    if (section.data) section.data = memcpy(*end, section.data, section.size);
    *end += section.size;
    return section;
}

static cmlr_status read_extras(const cmlr_sections *file, cmlr_model *model) {
    if (file->moments.data && file->moments.size != (uint64_t)16 * model->n_features)
        return CMLR_MALFORMED;
    if (!holds_strings(file->classes, model->n_classes + 1)) return CMLR_MALFORMED;
    unsigned char *end = model->text =
        malloc(file->classes.size + file->columns.size + file->level_counts.size +
               file->imputation.size + file->moments.size);
    model->class_names = calloc(model->n_classes, sizeof *model->class_names);
    if (!model->text || !model->class_names) return CMLR_NO_MEMORY;
    model->extras.classes = kept(file->classes, &end);
    model->extras.columns = kept(file->columns, &end);
    model->extras.level_counts = kept(file->level_counts, &end);
    model->extras.imputation = kept(file->imputation, &end);
    model->extras.moments = kept(file->moments, &end);
    model->extras.ignores_unseen = file->ignore_unseen.data != NULL;
    model->fingerprint = cmlr_fingerprint_more(model->fingerprint, file->columns);
    model->fingerprint = cmlr_fingerprint_more(model->fingerprint, file->level_counts);
    const char *cursor = (const char *)model->text;
    model->class_type = next_string(&cursor);
    for (size_t k = 0; k < model->n_classes; k++) model->class_names[k] = next_string(&cursor);
    if (!file->columns.data) return file->level_counts.data ? CMLR_MALFORMED : CMLR_OK;
    return read_columns(file, cursor, model);
}

cmlr_status cmlr_model_load_memory(const void *bytes, size_t size, cmlr_model **model_out) {
    cmlr_sections file = {.shape = {NULL, 0}};
    cmlr_model *model = NULL;
    cmlr_status status = bytes ? cmlr_find_sections(bytes, size, &file) : CMLR_BAD_ARGUMENT;
    if (!status) status = read_numbers(&file, &model);
    if (!status) status = read_extras(&file, model);
    if (!status && file.imputation.data)
        status = cmlr_model_read_imputation(model, file.imputation);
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
