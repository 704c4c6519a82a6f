/* Scoring by name. A record becomes a sparse row: a value for each column, or the model's f(x). */
#include <math.h>
#include <stdlib.h>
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
    if (column == CMLR_NOT_FOUND || model->graph.nodes ||
        find_in_column(model, column, level, &feature))
        return CMLR_UNKNOWN_NAME;
    *feature_out = (size_t)feature;
    return CMLR_OK;
}

static int is_missing(const cmlr_model *model, const cmlr_field *field) {
    if (field->level) return cmlr_model_is_missing_text(model, field->level);
    return isnan(field->number) || cmlr_is_missing_code(&model->codes, field->number);
}

static cmlr_status read_cell(const cmlr_model *model, int32_t column, const cmlr_field *field,
                             cmlr_cell *out) {
    if (model->features[column].is_text) {
        const char *text = field->level ? field->level : cmlr_model_imputes(model) ? "" : NULL;
        *out = (cmlr_cell){0, text, text ? strlen(text) : 0};
        return field->level || is_missing(model, field) ? CMLR_OK : CMLR_WRONG_TYPE;
    }
    int32_t feature = column;
    const cmlr_status status = find_in_column(model, column, field->level, &feature);
    *out = (cmlr_cell){field->level ? feature - column : field->number, NULL, 0};
    if ((status || !field->level) && is_missing(model, field)) return out->number = NAN, CMLR_OK;
    return status == CMLR_UNSEEN_LEVEL && cmlr_model_ignores_unseen(model) ? CMLR_OK : status;
}

/* A walk over a record's fields. The sum of its columns' tokens shows if each came once. */
typedef struct {
    const cmlr_field *next;
    size_t n_left, n_columns;
    uint64_t tokens;
    cmlr_status status;
    int32_t column;
    cmlr_cell cell;
} walk;

/* Moves to the next column that the model uses. At the end, the status is the whole record's. */
static int next_cell(const cmlr_model *model, walk *at) {
    while (at->n_left) {
        const cmlr_field *field = at->next++;
        at->n_left--;
        if (!field->name) return at->status = CMLR_BAD_ARGUMENT, 0;
        at->column = find(model, CMLR_COLUMNS, field->name);
        if (at->column == CMLR_NOT_FOUND || !model->features[at->column].is_used) continue;
        at->n_columns++;
        at->tokens += cmlr_column_token(at->column);
        return !(at->status = read_cell(model, at->column, field, &at->cell));
    }
    if (at->n_columns > model->n_columns) at->status = CMLR_REPEATED_COLUMN;
    else if (at->n_columns < model->n_columns || at->tokens != model->tokens)
        at->status = CMLR_MISSING_COLUMN;
    return 0;
}

static cmlr_status score_row(const cmlr_weights *weights, cmlr_vector row, const double *offset,
                             cmlr_output out) {
    const int32_t ends[] = {0, (int32_t)row.count};
    const cmlr_input x = {{(const char *)row.values, 0, 1, weights->n_features, 0, 0, NULL},
                          ends, row.indices, 0, ends[1], offset};
    return cmlr_score(weights, &x, &out);
}

static cmlr_status score_columns(const cmlr_model *model, walk at, cmlr_output out) {
    int32_t features[BATCH];
    double values[BATCH];
    const double *offset = NULL;
    cmlr_vector row = {features, values, 0};
    cmlr_weights weights = model->weights;
    while (next_cell(model, &at)) {
        const int is_level = model->features[at.column].level && !isnan(at.cell.number);
        if (is_level && at.cell.number < 0) continue;
        features[row.count] = at.column + (is_level ? (int32_t)at.cell.number : 0);
        values[row.count++] = is_level ? 1 : at.cell.number;
        if (row.count < BATCH) continue;
        /* The scores so far wait in the output, as the offset of the next batch. */
        cmlr_output so_far = out;
        so_far.kind = CMLR_SCORES;
        const cmlr_status status = score_row(&weights, row, offset, so_far);
        if (status) return status;
        offset = out.values, weights.intercept = NULL, row.count = 0;
    }
    return at.status ? at.status : score_row(&weights, row, offset, out);
}

static cmlr_status score_features(const cmlr_model *model, walk at, cmlr_output out) {
    cmlr_cell *cells = calloc(model->n_all_columns, sizeof *cells);
    if (!cells) return CMLR_NO_MEMORY;
    while (next_cell(model, &at)) cells[model->features[at.column].position] = at.cell;
    cmlr_scratch scratch = {.count = 0};
    cmlr_vector row;
    uint32_t column;
    cmlr_status status = at.status;
    if (!status) status = cmlr_graph_evaluate(&model->graph, cells, 0, &scratch, &row, &column);
    if (!status) status = score_row(&model->weights, row, NULL, out);
    cmlr_scratch_free(&scratch);
    free(cells);
    return status;
}

cmlr_status cmlr_predict_proba_record(const cmlr_model *model, const cmlr_field *fields,
                                      size_t n_fields, double *proba_out, size_t n_classes) {
    if (!model || (n_fields && !fields) || !proba_out) return CMLR_BAD_ARGUMENT;
    if (n_classes != model->n_classes) return CMLR_WRONG_SHAPE;
    if (!model->features) return CMLR_UNKNOWN_NAME;
    const walk start = {.next = fields, .n_left = n_fields};
    const cmlr_output out = {CMLR_PROBA, n_classes, 0, proba_out, NULL};
    return (model->graph.nodes ? score_features : score_columns)(model, start, out);
}
