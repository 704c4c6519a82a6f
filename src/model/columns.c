/* The sections that say which columns a model reads, and how those become its features. */
#include <stdlib.h>
#include <string.h>

#include "model.h"

/* For each feature, 1 if it has a coefficient or an indicator with one. For free(). */
static unsigned char *used_features(const cmlr_model *model) {
    const size_t d = model->n_features;
    const cmlr_imputation *missing = &model->imputation;
    unsigned char *is_used = calloc(d, 1);
    if (!is_used) return NULL;
    for (size_t at = 0; model->coef && at < model->n_classes * d; at += d)
        for (size_t j = 0; j < d; j++)
            is_used[j] |= cmlr_number_at(model->coef, model->weights.type, at + j) != 0;
    for (size_t s = 0; s < model->weights.n_entries; s++)
        is_used[model->weights.entries[s].feature] = 1;
    for (ptrdiff_t s = 0; s < model->weights.unrounded.count; s++)
        is_used[model->weights.unrounded.features[s]] = 1;
    for (ptrdiff_t at = 0; at < missing->n_vectors * missing->n_indicators; at++)
        is_used[missing->features[at % missing->n_indicators]] |= missing->coef[at] != 0;
    return is_used;
}

cmlr_status cmlr_model_read_graph(cmlr_model *model, const cmlr_sections *sections) {
    const cmlr_section section = sections->of[CMLR_TERM];
    cmlr_graph *graph = &model->graph;
    if (!section.data) return CMLR_OK;
    const cmlr_status status =
        cmlr_graph_read(section.data, section.size, CMLR_MAX_COEFFICIENTS, graph);
    if (status) return status;
    if (graph->nodes[graph->n_nodes - 1].width != model->n_features) return CMLR_MALFORMED;
    unsigned char *is_used = used_features(model);
    if (!is_used) return CMLR_NO_MEMORY;
    cmlr_graph_mark_used(graph, is_used);
    free(is_used);
    return CMLR_OK;
}

static uint32_t count_levels(cmlr_section level_counts, size_t column) {
    return (uint32_t)cmlr_unsigned(level_counts.data + 4 * column, 4);
}

/* Notes where each column's features begin. */
static cmlr_status read_names(cmlr_model *model, const char *cursor, cmlr_section level_counts,
                              int32_t *firsts_out) {
    cmlr_feature *features = model->features;
    int32_t at = 0;
    for (uint32_t position = 0; position < model->n_all_columns; position++) {
        const uint32_t n_levels = count_levels(level_counts, position);
        const char *name = cmlr_next_string(&cursor);
        const int32_t first = firsts_out[position] = at;
        if (!cmlr_lookup_add(&model->lookup, CMLR_COLUMNS, name, strlen(name), first))
            return CMLR_MALFORMED;
        if (!n_levels) features[at++] = (cmlr_feature){.name = name, .position = position};
        for (; (uint32_t)(at - first) < n_levels; at++) {
            const char *level = cmlr_next_string(&cursor);
            features[at] = (cmlr_feature){.name = name, .level = level, .position = position};
            if (at > first && strcmp(features[at - 1].level, level) >= 0) return CMLR_MALFORMED;
            cmlr_lookup_add(&model->lookup, first, level, strlen(level), at);
        }
    }
    return CMLR_OK;
}

static cmlr_status mark_by_coefficients(cmlr_model *model, const int32_t *firsts) {
    unsigned char *is_used = used_features(model);
    if (!is_used) return CMLR_NO_MEMORY;
    for (size_t j = 0; j < model->n_features; j++)
        model->features[firsts[model->features[j].position]].is_used |= is_used[j];
    free(is_used);
    return CMLR_OK;
}

/* Each node that reads a column must agree with the others on what that holds. */
static cmlr_status mark_by_nodes(cmlr_model *model, cmlr_section level_counts,
                                 const int32_t *firsts) {
    const cmlr_node *const nodes = model->graph.nodes, *const end = nodes + model->graph.n_nodes;
    for (const cmlr_node *node = nodes; node < end; node++) {
        if (node->n_inputs) continue;
        const int is_text = node->kind == CMLR_TEXT;
        if (node->column >= model->n_all_columns ||
            count_levels(level_counts, node->column) != (is_text ? 0 : node->integers[1]))
            return CMLR_MALFORMED;
        model->features[firsts[node->column]].is_used |= node->is_used;
        model->features[firsts[node->column]].is_text |= is_text;
    }
    for (const cmlr_node *node = nodes; node < end; node++)
        if (node->kind == CMLR_COLUMN && model->features[firsts[node->column]].is_text)
            return CMLR_MALFORMED;
    return CMLR_OK;
}

cmlr_status cmlr_model_read_columns(cmlr_model *model, cmlr_section names,
                                    cmlr_section level_counts) {
    const size_t n_columns = model->n_all_columns = level_counts.size / 4;
    uint64_t count = 0, n_strings = 0;
    for (size_t column = 0; column < n_columns && count <= CMLR_MAX_COEFFICIENTS; column++) {
        const uint64_t n_levels = count_levels(level_counts, column);
        count += n_levels ? n_levels : 1;
        n_strings += n_levels + 1;
    }
    if (level_counts.size % 4 || !cmlr_holds_strings(names, n_strings) ||
        (model->graph.nodes ? count > CMLR_MAX_COEFFICIENTS : count != model->n_features))
        return CMLR_MALFORMED;

    model->features = calloc((size_t)count, sizeof *model->features);
    if (!model->features || cmlr_lookup_create(n_strings, &model->lookup)) return CMLR_NO_MEMORY;
    int32_t *firsts = calloc(n_columns, sizeof *firsts);
    if (!firsts) return CMLR_NO_MEMORY;
    cmlr_status status = read_names(model, (const char *)names.data, level_counts, firsts);
    if (!status)
        status = model->graph.nodes ? mark_by_nodes(model, level_counts, firsts)
                                    : mark_by_coefficients(model, firsts);
    for (size_t column = 0; !status && column < n_columns; column++) {
        if (!model->features[firsts[column]].is_used) continue;
        model->n_columns++;
        model->tokens += cmlr_column_token(firsts[column]);
    }
    free(firsts);
    return status;
}
