#include "writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The file so far. Without `bytes` it is only measured. */
typedef struct {
    unsigned char *bytes;
    uint64_t size, section_start;
    size_t n_sections;
} draft;

static void put_bytes(draft *file, const void *data, size_t size) {
    if (file->bytes && size) memcpy(file->bytes + file->size, data, size);
    file->size += size;
}

static void put_unsigned(draft *file, uint64_t value, size_t size) {
    if (file->bytes) cmlr_put_unsigned(file->bytes + file->size, value, size);
    file->size += size;
}

static void put_real(draft *file, double value, int is_float32) {
    const float narrow = is_float32 ? (float)value : 0;
    uint32_t narrow_bits;
    uint64_t wide_bits;
    memcpy(&narrow_bits, &narrow, 4);
    memcpy(&wide_bits, &value, 8);
    if (is_float32) put_unsigned(file, narrow_bits, 4);
    else put_unsigned(file, wide_bits, 8);
}

static void put_reals(draft *file, const void *array, int is_float32, size_t count) {
    if (!file->bytes) file->size += count * cmlr_item_size(is_float32);
    for (size_t at = 0; file->bytes && at < count; at++)
        put_real(file, cmlr_number_at(array, is_float32, at), is_float32);
}

static void begin_section(draft *file) {
    while (file->size % CMLR_SECTION_ALIGNMENT) put_unsigned(file, 0, 1);
    file->section_start = file->size;
}

static void end_section(draft *file, cmlr_kind kind) {
    if (file->bytes)
        cmlr_write_entry(file->bytes, file->n_sections, kind, file->section_start,
                         file->size - file->section_start);
    file->n_sections++;
}

static void put_section(draft *file, cmlr_kind kind, cmlr_section section) {
    begin_section(file);
    put_bytes(file, section.data, section.size);
    end_section(file, kind);
}

/* A model that has no names has the labels 0, 1, 2 and so on. */
static void put_positions_as_classes(draft *file, size_t n_classes) {
    char text[24];
    begin_section(file);
    put_bytes(file, "int64", sizeof "int64");
    for (unsigned long k = 0; k < n_classes; k++)
        put_bytes(file, text, (size_t)snprintf(text, sizeof text, "%lu", k) + 1);
    end_section(file, CMLR_CLAS);
}

static void put_sections(draft *file, const cmlr_model *model, const cmlr_sections *extras,
                         cmlr_listing coef) {
    begin_section(file);
    put_unsigned(file, model->n_classes, 8);
    put_unsigned(file, model->n_features, 8);
    put_unsigned(file, cmlr_item_size(model->is_float32), 8);
    end_section(file, CMLR_SHAP);
    begin_section(file);
    put_reals(file, model->intercept, model->is_float32, model->n_classes);
    end_section(file, CMLR_BIAS);
    if (extras->of[CMLR_CLAS].data) put_section(file, CMLR_CLAS, extras->of[CMLR_CLAS]);
    else put_positions_as_classes(file, model->n_classes);
    if (coef.positions) {
        begin_section(file);
        for (size_t s = 0; s < coef.count; s++) put_unsigned(file, coef.positions[s], 4);
        end_section(file, CMLR_INDX);
    }
    begin_section(file);
    if (coef.scale) put_bytes(file, coef.values, coef.count);
    else put_reals(file, coef.values, model->is_float32, coef.count);
    end_section(file, CMLR_COEF);
    if (coef.scale) {
        begin_section(file);
        for (size_t j = 0; j < model->n_features; j++)
            if (coef.scale[j]) put_real(file, coef.scale[j], 1);
        end_section(file, CMLR_SCAL);
    }
    for (int kind = CMLR_COLS; kind < CMLR_N_KINDS; kind++)
        if (extras->of[kind].data) put_section(file, (cmlr_kind)kind, extras->of[kind]);
}

/* The coefficients in their smaller form. Any memory that this takes is stored in *memory_out. */
static cmlr_status list_coefficients(const cmlr_model *model, cmlr_listing *out,
                                     void **memory_out) {
    const cmlr_type type = model->weights.type;
    const size_t item = cmlr_item_size(type), count = model->n_non_zero;
    const size_t size = model->n_classes * model->n_features;
    *out = (cmlr_listing){size, model->coef, NULL, type, model->scale};
    if (model->coef && (uint64_t)count * (4 + item) >= (uint64_t)size * item) return CMLR_OK;
    char *values = *memory_out = malloc(count * (4 + item) + 4);
    if (!values) return CMLR_NO_MEMORY;
    uint32_t *positions = (uint32_t *)(void *)(values + (count * item + 3) / 4 * 4);
    *out = (cmlr_listing){count, values, positions, type, model->scale};
    if (!model->coef) return cmlr_weights_unlist(&model->weights, model->scale, values, positions);
    for (size_t at = 0, s = 0; at < size; at++) {
        const double value = cmlr_number_at(model->coef, type, at);
        if (value == 0) continue;
        cmlr_put_number(values, type, s, value);
        positions[s++] = (uint32_t)at;
    }
    return CMLR_OK;
}

cmlr_status cmlr_model_write(const cmlr_model *model, const cmlr_sections *extras, void *bytes_out,
                             size_t capacity, size_t *size_out) {
    cmlr_listing coef;
    void *memory = NULL;
    cmlr_status status = list_coefficients(model, &coef, &memory);
    if (status) return free(memory), status;
    /* The table's size shifts the sections by whole multiples of their alignment. */
    draft measured = {NULL, 0, 0, 0};
    put_sections(&measured, model, extras, coef);
    draft file = {NULL, cmlr_table_end(measured.n_sections), 0, 0};
    begin_section(&file);
    const uint64_t size = file.size + measured.size;
    *size_out = (size_t)size;
    if (size > capacity) status = size > SIZE_MAX ? CMLR_NO_MEMORY : CMLR_SHORT_BUFFER;
    if (!status) {
        file.bytes = memset(bytes_out, 0, (size_t)file.size);
        put_sections(&file, model, extras, coef);
        cmlr_write_header(file.bytes, (size_t)size, file.n_sections);
    }
    free(memory);
    return status;
}

cmlr_status cmlr_model_save_memory(const cmlr_model *model, void *bytes_out, size_t capacity,
                                   size_t *size_out) {
    if (!model || !size_out || (capacity && !bytes_out)) return CMLR_BAD_ARGUMENT;
    return cmlr_model_write(model, &model->kept, bytes_out, capacity, size_out);
}
