/* From a file's sections to a model. No stated size is trusted until its bytes are seen. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "container.h"
#include "model.h"

static void read_number(void *array, size_t at, const unsigned char *bytes, size_t item) {
    const uint64_t wide = cmlr_unsigned(bytes, item);
    const uint32_t narrow = (uint32_t)wide;
    if (item == 4) memcpy((char *)array + at * 4, &narrow, 4);
    else memcpy((char *)array + at * 8, &wide, 8);
}

static cmlr_status read_numbers(const cmlr_sections *file, cmlr_model **model_out) {
    if (file->shape.size != 24) return CMLR_MALFORMED;
    const uint64_t n_classes = cmlr_unsigned(file->shape.data, 8);
    const uint64_t n_features = cmlr_unsigned(file->shape.data + 8, 8);
    const uint64_t item = cmlr_unsigned(file->shape.data + 16, 8);
    if ((item != 4 && item != 8) || n_classes < 2 || !n_features) return CMLR_MALFORMED;
    if (n_features > CMLR_MAX_COEFFICIENTS / n_classes) return CMLR_TOO_LARGE;
    const unsigned char *positions = file->positions.data;
    const uint64_t n_values = positions ? file->positions.size / 4 : n_classes * n_features;
    if (file->intercepts.size != n_classes * item || file->values.size != n_values * item ||
        file->positions.size % 4)
        return CMLR_MALFORMED;

    const cmlr_status status = cmlr_model_allocate(n_classes, n_features, item == 4, model_out);
    if (status) return status;
    for (size_t k = 0; k < n_classes; k++)
        read_number((*model_out)->intercept, k, file->intercepts.data + k * item, item);
    for (uint64_t i = 0, next = 0; i < n_values; i++) {
        const uint64_t at = positions ? cmlr_unsigned(positions + 4 * i, 4) : i;
        if (at < next || at >= n_classes * n_features) return CMLR_MALFORMED;
        read_number((*model_out)->coef, at, file->values.data + i * item, item);
        next = at + 1;
    }
    return CMLR_OK;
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
    cmlr_feature *by_name = model->by_name = calloc(d, sizeof *by_name);
    if (!features || !by_name) return CMLR_NO_MEMORY;
    for (size_t column = 0, at = 0; column < n_columns; column++) {
        const uint64_t n_levels = cmlr_unsigned(file->level_counts.data + 4 * column, 4);
        const char *name = next_string(&cursor);
        for (uint64_t level = 0; level < n_levels || !level; level++, at++) {
            by_name[at] = features[at] = (cmlr_feature){name, n_levels ? next_string(&cursor) : NULL, at};
            if (level && strcmp(features[at - 1].level, features[at].level) >= 0) return CMLR_MALFORMED;
        }
    }
    qsort(by_name, d, sizeof *by_name, cmlr_compare_features);
    for (size_t at = 1; at < d; at++) {
        const char *before = by_name[at - 1].name, *name = by_name[at].name;
        if (before != name && !strcmp(before, name)) return CMLR_MALFORMED;
    }
    return CMLR_OK;
}

static cmlr_status read_names(const cmlr_sections *file, cmlr_model *model) {
    if (!holds_strings(file->classes, model->n_classes + 1)) return CMLR_MALFORMED;
    model->text = malloc(file->classes.size + file->columns.size);
    model->class_names = calloc(model->n_classes, sizeof *model->class_names);
    if (!model->text || !model->class_names) return CMLR_NO_MEMORY;
    const char *cursor = memcpy(model->text, file->classes.data, file->classes.size);
    model->class_type = next_string(&cursor);
    for (size_t k = 0; k < model->n_classes; k++) model->class_names[k] = next_string(&cursor);
    model->ignores_unseen = file->ignore_unseen.data != NULL;
    if (!file->columns.data) return file->level_counts.data ? CMLR_MALFORMED : CMLR_OK;
    memcpy(model->text + file->classes.size, file->columns.data, file->columns.size);
    return read_columns(file, cursor, model);
}

cmlr_status cmlr_model_load_memory(const void *bytes, size_t size, cmlr_model **model_out) {
    cmlr_sections file = {.shape = {NULL, 0}};
    cmlr_model *model = NULL;
    cmlr_status status = bytes ? cmlr_find_sections(bytes, size, &file) : CMLR_BAD_ARGUMENT;
    if (!status) status = read_numbers(&file, &model);
    if (!status) status = read_names(&file, model);
    if (!status) status = cmlr_model_prepare(model);
    return cmlr_model_deliver(status == CMLR_NOT_FINITE ? CMLR_MALFORMED : status, model, model_out);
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
        if (*size < room || cmlr_read_header(grown, *size, &stated) || *size > stated) return CMLR_OK;
    }
}

cmlr_status cmlr_model_load(const char *path, cmlr_model **model_out) {
    FILE *file = path ? fopen(path, "rb") : NULL;
    if (!file) return cmlr_model_deliver(path ? CMLR_CANNOT_READ : CMLR_BAD_ARGUMENT, NULL, model_out);
    unsigned char *bytes = NULL;
    size_t size = 0;
    cmlr_status status = read_file(file, &bytes, &size);
    fclose(file);
    status = status ? cmlr_model_deliver(status, NULL, model_out)
                    : cmlr_model_load_memory(bytes, size, model_out);
    free(bytes);
    return status;
}
