/* The kinds of node that combine, weigh or normalise vectors. */
#include <math.h>

#include "kinds.h"

/* An input, once there is room for as many entries again. */
static int take(const cmlr_node *node, size_t at, cmlr_scratch *scratch, cmlr_vector *out) {
    const int has_room = cmlr_make_room(scratch, cmlr_vector_of(scratch, node->inputs[at]).count);
    *out = cmlr_vector_of(scratch, node->inputs[at]);
    return has_room;
}

static int has_nan(cmlr_vector vector) {
    for (size_t s = 0; s < vector.count; s++)
        if (isnan(vector.values[s])) return 1;
    return 0;
}

static cmlr_status open_product(cmlr_node *node, const cmlr_node *nodes) {
    const uint64_t first = nodes[node->inputs[0]].width;
    return cmlr_well_formed_if(node->width == first * nodes[node->inputs[1]].width);
}

/* Of every pair of entries. A missing factor makes all of them missing, even beside a zero. */
static cmlr_status write_product(const cmlr_node *node, const cmlr_node *nodes,
                                 const cmlr_cell *cells, cmlr_scratch *scratch) {
    (void)cells;
    cmlr_vector a = cmlr_vector_of(scratch, node->inputs[0]);
    cmlr_vector b = cmlr_vector_of(scratch, node->inputs[1]);
    const int is_missing = has_nan(a) || has_nan(b);
    if (!cmlr_make_room(scratch, is_missing ? node->width : a.count * b.count))
        return CMLR_NO_MEMORY;
    if (is_missing) {
        for (size_t k = 0; k < node->width; k++) cmlr_append(scratch, k, NAN);
        return CMLR_OK;
    }
    a = cmlr_vector_of(scratch, node->inputs[0]), b = cmlr_vector_of(scratch, node->inputs[1]);
    const size_t stride = nodes[node->inputs[0]].width;
    for (size_t t = 0; t < b.count; t++)
        for (size_t s = 0; s < a.count; s++) {
            const double value = a.values[s] * b.values[t];
            if (!isfinite(value)) return CMLR_OVERFLOW;
            cmlr_append(scratch, a.indices[s] + stride * b.indices[t], value);
        }
    return CMLR_OK;
}

static cmlr_status open_stack(cmlr_node *node, const cmlr_node *nodes) {
    uint64_t width = 0;
    for (size_t at = 0; at < node->n_inputs; at++) width += nodes[node->inputs[at]].width;
    return cmlr_well_formed_if(node->width == width);
}

static cmlr_status write_stack(const cmlr_node *node, const cmlr_node *nodes,
                               const cmlr_cell *cells, cmlr_scratch *scratch) {
    (void)cells;
    cmlr_vector part;
    for (size_t at = 0, first = 0; at < node->n_inputs; first += nodes[node->inputs[at++]].width) {
        if (!take(node, at, scratch, &part)) return CMLR_NO_MEMORY;
        for (size_t s = 0; s < part.count; s++)
            cmlr_append(scratch, first + part.indices[s], part.values[s]);
    }
    return CMLR_OK;
}

static cmlr_status open_scale(cmlr_node *node, const cmlr_node *nodes) {
    return cmlr_well_formed_if(node->width == nodes[node->inputs[0]].width &&
                               node->n_reals == node->width);
}

static cmlr_status write_scale(const cmlr_node *node, const cmlr_node *nodes,
                               const cmlr_cell *cells, cmlr_scratch *scratch) {
    (void)nodes, (void)cells;
    cmlr_vector x;
    if (!take(node, 0, scratch, &x)) return CMLR_NO_MEMORY;
    for (size_t s = 0; s < x.count; s++)
        cmlr_append(scratch, x.indices[s], x.values[s] * node->reals[x.indices[s]]);
    return CMLR_OK;
}

/* A sparse matrix, with a row for each entry of the input and a last one for a constant one. */
static cmlr_status open_linear(cmlr_node *node, const cmlr_node *nodes) {
    const uint64_t n_rows = nodes[node->inputs[0]].width + UINT64_C(1);
    const uint32_t *starts = node->integers;
    if (node->n_integers != n_rows + 1 + node->n_reals || starts[n_rows] != node->n_reals)
        return CMLR_MALFORMED;
    for (size_t row = 0; row < n_rows; row++)
        if (starts[row] > starts[row + 1]) return CMLR_MALFORMED;
    for (size_t s = 0; s < node->n_reals; s++)
        if (starts[n_rows + 1 + s] >= node->width) return CMLR_MALFORMED;
    return CMLR_OK;
}

static cmlr_status write_linear(const cmlr_node *node, const cmlr_node *nodes,
                                const cmlr_cell *cells, cmlr_scratch *scratch) {
    (void)cells;
    const size_t last = nodes[node->inputs[0]].width;
    const uint32_t *starts = node->integers, *columns = starts + last + 2;
    cmlr_vector x = cmlr_vector_of(scratch, node->inputs[0]);
    size_t count = starts[last + 1] - starts[last];
    for (size_t s = 0; s < x.count; s++) count += starts[x.indices[s] + 1] - starts[x.indices[s]];
    if (!cmlr_begin_sum(scratch, count < node->width ? count : node->width)) return CMLR_NO_MEMORY;
    x = cmlr_vector_of(scratch, node->inputs[0]);
    for (size_t s = 0; s <= x.count; s++) {
        const size_t row = s < x.count ? (size_t)x.indices[s] : last;
        const double factor = s < x.count ? x.values[s] : 1;
        for (size_t at = starts[row]; at < starts[row + 1]; at++) {
            if (isinf(factor * node->reals[at])) return CMLR_OVERFLOW;
            cmlr_add(scratch, columns[at], factor * node->reals[at]);
        }
    }
    return CMLR_OK;
}

enum { MAX_NORM, L1_NORM, L2_NORM };

static cmlr_status open_norm(cmlr_node *node, const cmlr_node *nodes) {
    return cmlr_well_formed_if(node->width == nodes[node->inputs[0]].width &&
                               node->n_integers == 1 && node->integers[0] <= L2_NORM);
}

static cmlr_status write_norm(const cmlr_node *node, const cmlr_node *nodes,
                              const cmlr_cell *cells, cmlr_scratch *scratch) {
    (void)nodes, (void)cells;
    cmlr_vector x;
    if (!take(node, 0, scratch, &x)) return CMLR_NO_MEMORY;
    const uint32_t kind = node->integers[0];
    double norm = 0;
    for (size_t s = 0; s < x.count; s++) {
        const double size = fabs(x.values[s]);
        if (isnan(size)) return CMLR_NOT_FINITE;
        norm = kind == MAX_NORM ? fmax(norm, size) : norm + (kind == L1_NORM ? size : size * size);
    }
    if (isinf(norm)) return CMLR_OVERFLOW;
    norm = norm == 0 ? 1 : kind == L2_NORM ? sqrt(norm) : norm;
    for (size_t s = 0; s < x.count; s++) cmlr_append(scratch, x.indices[s], x.values[s] / norm);
    return CMLR_OK;
}

const cmlr_kind_of_node cmlr_product_kind = {2, open_product, write_product};
const cmlr_kind_of_node cmlr_stack_kind = {-1, open_stack, write_stack};
const cmlr_kind_of_node cmlr_scale_kind = {1, open_scale, write_scale};
const cmlr_kind_of_node cmlr_linear_kind = {1, open_linear, write_linear};
const cmlr_kind_of_node cmlr_norm_kind = {1, open_norm, write_norm};
