/* Reading the nodes, and evaluating them in turn. */
#include <stdlib.h>
#include <string.h>

#include "../model/container.h"
#include "kinds.h"

enum { HEADER_SIZE = 24 };

static const cmlr_kind_of_node *const KINDS[CMLR_N_NODE_KINDS] = {
    [CMLR_COLUMN] = &cmlr_column_kind,       [CMLR_TEXT] = &cmlr_text_kind,
    [CMLR_PIECEWISE] = &cmlr_piecewise_kind, [CMLR_FUNCTION] = &cmlr_function_kind,
    [CMLR_PRODUCT] = &cmlr_product_kind,     [CMLR_STACK] = &cmlr_stack_kind,
    [CMLR_SCALE] = &cmlr_scale_kind,         [CMLR_LINEAR] = &cmlr_linear_kind,
    [CMLR_NORM] = &cmlr_norm_kind,
};

static uint32_t take_integer(cmlr_section *rest) {
    rest->data += 4, rest->size -= 4;
    return (uint32_t)cmlr_unsigned(rest->data - 4, 4);
}

static cmlr_status read_arrays(cmlr_section *rest, cmlr_node *node) {
    if (rest->size < HEADER_SIZE) return CMLR_MALFORMED;
    uint32_t *header[] = {&node->kind,       &node->width,   &node->n_inputs,
                          &node->n_integers, &node->n_reals, &node->n_bytes};
    for (int at = 0; at < HEADER_SIZE / 4; at++) *header[at] = take_integer(rest);
    const uint64_t n_integers = (uint64_t)node->n_inputs + node->n_integers;
    const uint64_t size = 4 * n_integers + 8 * (uint64_t)node->n_reals + node->n_bytes;
    if (size > rest->size) return CMLR_MALFORMED;
    double *reals = malloc((size_t)size + 1);
    if (!(node->reals = reals)) return CMLR_NO_MEMORY;
    uint32_t *integers = (uint32_t *)(void *)(reals + node->n_reals);
    for (size_t at = 0; at < n_integers; at++) integers[at] = take_integer(rest);
    for (size_t at = 0; at < node->n_reals; at++) reals[at] = cmlr_double(rest->data + 8 * at);
    const size_t size_of_reals = (size_t)8 * node->n_reals;
    node->inputs = integers, node->integers = integers + node->n_inputs;
    node->bytes = memcpy(integers + n_integers, rest->data + size_of_reals, node->n_bytes);
    rest->data += size_of_reals + node->n_bytes, rest->size -= size_of_reals + node->n_bytes;
    return CMLR_OK;
}

static cmlr_status open_node(cmlr_node *nodes, size_t position) {
    cmlr_node *node = &nodes[position];
    if (node->kind >= CMLR_N_NODE_KINDS) return CMLR_NEWER_FORMAT;
    const int wanted = KINDS[node->kind]->n_inputs;
    if (!node->width || (wanted < 0 ? !node->n_inputs : node->n_inputs != (uint32_t)wanted))
        return CMLR_MALFORMED;
    for (size_t s = 0; s < node->n_inputs; s++)
        if (node->inputs[s] >= position) return CMLR_MALFORMED;
    if (!node->n_inputs && !node->n_integers) return CMLR_MALFORMED;
    node->column = node->n_inputs ? nodes[node->inputs[0]].column : node->integers[0];
    return KINDS[node->kind]->open(node, nodes);
}

cmlr_status cmlr_graph_read(const unsigned char *bytes, size_t size, uint64_t most_width,
                            cmlr_graph *out) {
    cmlr_section rest = {bytes, size};
    const size_t count = size < 4 ? 0 : take_integer(&rest);
    if (!count || count > size / HEADER_SIZE) return CMLR_MALFORMED;
    if (!(out->nodes = calloc(count, sizeof *out->nodes))) return CMLR_NO_MEMORY;
    out->n_nodes = count;
    for (size_t at = 0; at < count; at++) {
        cmlr_status status = read_arrays(&rest, &out->nodes[at]);
        if (!status && out->nodes[at].width > most_width) status = CMLR_TOO_LARGE;
        if (status || (status = open_node(out->nodes, at))) return status;
        most_width -= out->nodes[at].width;
    }
    return cmlr_well_formed_if(!rest.size);
}

void cmlr_graph_free(cmlr_graph *graph) {
    for (size_t at = 0; at < graph->n_nodes; at++) {
        free((void *)graph->nodes[at].reals);
        cmlr_tokeniser_free(graph->nodes[at].tokeniser);
    }
    free(graph->nodes);
}

/* If the last node is a stack, each of its parts has features of its own. */
void cmlr_graph_mark_used(cmlr_graph *graph, const unsigned char *is_feature_used) {
    cmlr_node *nodes = graph->nodes, *last = &nodes[graph->n_nodes - 1];
    const int has_parts = last->kind == CMLR_STACK;
    last->is_used = memchr(is_feature_used, 1, last->width) != NULL;
    for (size_t s = 0; has_parts && s < last->n_inputs; s++) {
        cmlr_node *part = &nodes[last->inputs[s]];
        part->is_used |= memchr(is_feature_used, 1, part->width) != NULL;
        is_feature_used += part->width;
    }
    for (size_t at = graph->n_nodes - has_parts; at--;)
        for (size_t s = 0; s < nodes[at].n_inputs; s++)
            nodes[nodes[at].inputs[s]].is_used |= nodes[at].is_used;
}

cmlr_status cmlr_graph_evaluate(const cmlr_graph *graph, const cmlr_cell *cells, int is_whole,
                                cmlr_scratch *scratch, cmlr_vector *out, uint32_t *column_out) {
    scratch->count = 0;
    if (!cmlr_reserve(&scratch->ends, (graph->n_nodes + 1) * sizeof(size_t)) ||
        !cmlr_make_room(scratch, 1))
        return CMLR_NO_MEMORY;
    size_t *ends = scratch->ends.data;
    ends[0] = 0;
    for (size_t at = 0; at < graph->n_nodes; at++) {
        const cmlr_node *node = &graph->nodes[at];
        if (is_whole || node->is_used) {
            const cmlr_status status = KINDS[node->kind]->write(node, graph->nodes, cells, scratch);
            if (status) return *column_out = node->column, status;
        }
        ends[at + 1] = scratch->count;
    }
    *out = cmlr_vector_of(scratch, (uint32_t)graph->n_nodes - 1);
    return CMLR_OK;
}
