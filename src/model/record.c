/* Scoring by name. A record becomes a sparse row, with a value for each of the model's columns. */
#include <math.h>
#include <string.h>

#include "model.h"

enum { BATCH = 256 }; /* fields that are scored at a time, to bound the stack */

static int32_t find(const cmlr_model *model, int32_t scope, const char *text) {
    return model->features ? cmlr_lookup_find(&model->lookup, scope, text, strlen(text))
                           : CMLR_NOT_FOUND;
}

/* A column is known by its first feature. */
static cmlr_status find_in_column(const cmlr_model *model, int32_t column, const char *level,
                                  int32_t *feature_out) {
    if (!level != !model->features[column].level) return CMLR_WRONG_TYPE;
    *feature_out = level ? find(model, column, level) : column;
    return *feature_out == CMLR_NOT_FOUND ? CMLR_UNSEEN_LEVEL : CMLR_OK;
}

cmlr_status cmlr_model_find_feature(const cmlr_model *model, const char *name, const char *level,
                                    size_t *feature_out) {
    if (!model || !name || !feature_out) return CMLR_BAD_ARGUMENT;
    int32_t feature, column = find(model, CMLR_COLUMNS, name);
    if (column == CMLR_NOT_FOUND || find_in_column(model, column, level, &feature))
        return CMLR_UNKNOWN_NAME;
    *feature_out = (size_t)feature;
    return CMLR_OK;
}

/* A record on its way to the scorer. The sum of its columns' tokens shows if each came once. */
typedef struct {
    size_t n_columns;
    uint64_t tokens;
    int32_t ends[2], features[BATCH];
    double values[BATCH];
} sparse_row;

static int is_missing(const cmlr_model *model, const cmlr_field *field) {
    if (field->level) return cmlr_model_is_missing_text(model, field->level);
    return isnan(field->number) || cmlr_is_missing_code(&model->codes, field->number);
}

static cmlr_status take_field(const cmlr_model *model, const cmlr_field *field, sparse_row *row) {
    if (!field->name) return CMLR_BAD_ARGUMENT;
    const int32_t column = find(model, CMLR_COLUMNS, field->name), at = row->ends[1];
    if (column == CMLR_NOT_FOUND || !model->features[column].is_used) return CMLR_OK;
    row->n_columns++;
    row->tokens += cmlr_column_token(column);
    cmlr_status status = find_in_column(model, column, field->level, &row->features[at]);
    row->values[at] = field->level ? 1 : field->number;
    if (status && is_missing(model, field)) {
        row->features[at] = column;
        row->values[at] = NAN;
        status = CMLR_OK;
    }
    if (status == CMLR_UNSEEN_LEVEL && cmlr_model_ignores_unseen(model)) return CMLR_OK;
    if (status) return status;
    row->ends[1]++;
    return CMLR_OK;
}

cmlr_status cmlr_predict_proba_record(const cmlr_model *model, const cmlr_field *fields,
                                      size_t n_fields, double *proba_out, size_t n_classes) {
    if (!model || (n_fields && !fields) || !proba_out) return CMLR_BAD_ARGUMENT;
    if (n_classes != model->n_classes) return CMLR_WRONG_SHAPE;
    if (!model->features) return CMLR_UNKNOWN_NAME;
    sparse_row row;
    row.n_columns = row.tokens = row.ends[0] = row.ends[1] = 0;
    cmlr_weights weights = model->weights;
    cmlr_input x = {{(const char *)row.values, 0, 1, model->n_features, 0, 0, NULL},
                    row.ends, row.features, 0, BATCH, NULL};
    cmlr_output out = {CMLR_SCORES, n_classes, 0, proba_out, NULL};
    for (size_t at = 0; at < n_fields; at++) {
        cmlr_status status = take_field(model, &fields[at], &row);
        if (!status && row.ends[1] == BATCH) {
            /* The scores so far wait in the output, as the offset of the next batch. */
            status = cmlr_score(&weights, &x, &out);
            x.offset = proba_out;
            weights.intercept = NULL;
            row.ends[1] = 0;
        }
        if (status) return status;
    }
    if (row.n_columns > model->n_columns) return CMLR_REPEATED_COLUMN;
    if (row.n_columns < model->n_columns || row.tokens != model->tokens) return CMLR_MISSING_COLUMN;
    out.kind = CMLR_PROBA;
    return cmlr_score(&weights, &x, &out);
}
