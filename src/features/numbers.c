/* The kinds of node that read a number or a level, and those that are functions of one number. */
#include <math.h>

#include "kinds.h"

static cmlr_status open_column(cmlr_node *node, const cmlr_node *nodes) {
    (void)nodes;
    if (node->n_integers != 2) return CMLR_MALFORMED;
    const uint32_t n_levels = node->integers[1];
    return cmlr_well_formed_if(node->width - 1 == (n_levels ? n_levels : 1));
}

/* The number or a one at its level. If that is missing, a one in the last place. */
static cmlr_status write_column(const cmlr_node *node, const cmlr_node *nodes,
                                const cmlr_cell *cells, cmlr_scratch *scratch) {
    (void)nodes;
    const double number = cells[node->column].number;
    if (isinf(number)) return CMLR_NOT_FINITE;
    if (!cmlr_make_room(scratch, 1)) return CMLR_NO_MEMORY;
    if (isnan(number)) cmlr_append(scratch, node->width - 1, 1);
    else if (node->integers[1] && number >= 0) cmlr_append(scratch, (size_t)number, 1);
    else if (!node->integers[1] && number != 0) cmlr_append(scratch, 0, number);
    return CMLR_OK;
}

enum { MOST_DEGREE = 32 };

static size_t piece_size(const cmlr_node *node) {
    return 2 + (size_t)node->width * (node->integers[1] + 1);
}

static cmlr_status open_piecewise(cmlr_node *node, const cmlr_node *nodes) {
    if (nodes[node->inputs[0]].width != 1 || node->n_integers != 2 || node->width > node->n_reals ||
        node->integers[0] > node->n_reals || node->integers[1] > MOST_DEGREE)
        return CMLR_MALFORMED;
    const uint64_t n_breaks = node->integers[0], before = 2 + node->width + n_breaks;
    return cmlr_well_formed_if(node->n_reals > before &&
                               (node->n_reals - before) % (n_breaks + 1) == 0 &&
                               (node->n_reals - before) / (n_breaks + 1) == piece_size(node));
}

static cmlr_status write_piecewise(const cmlr_node *node, const cmlr_node *nodes,
                                   const cmlr_cell *cells, cmlr_scratch *scratch) {
    (void)nodes, (void)cells;
    if (!cmlr_make_room(scratch, node->width)) return CMLR_NO_MEMORY;
    const cmlr_vector input = cmlr_vector_of(scratch, node->inputs[0]);
    const double start = node->reals[0], period = node->reals[1], *if_missing = node->reals + 2;
    double x = input.count ? input.values[0] : 0;
    if (isnan(x)) {
        for (size_t k = 0; k < node->width; k++) cmlr_append(scratch, k, if_missing[k]);
        return CMLR_OK;
    }
    if (period > 0) {
        const double rest = fmod(x - start, period);
        x = start + (rest < 0 ? rest + period : rest);
    }
    const double *breaks = if_missing + node->width;
    size_t low = 0, high = node->integers[0];
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (breaks[middle] <= x) low = middle + 1;
        else high = middle;
    }
    const double *piece = breaks + node->integers[0] + low * piece_size(node), *coef = piece + 2;
    if (isnan(piece[0])) return CMLR_OUT_OF_DOMAIN;
    const double t = (x - piece[0]) * piece[1];
    if (!isfinite(t)) return CMLR_OVERFLOW;
    for (size_t k = 0; k < node->width; k++) {
        double value = *coef++;
        for (uint32_t power = node->integers[1]; power; power--) value = value * t + *coef++;
        if (isinf(value)) return CMLR_OVERFLOW;
        if (value != 0) cmlr_append(scratch, k, value);
    }
    return CMLR_OK;
}

enum { LOG, LOG1P, SQRT, SUBLINEAR, N_FUNCTIONS };

static cmlr_status open_function(cmlr_node *node, const cmlr_node *nodes) {
    return cmlr_well_formed_if(node->width == nodes[node->inputs[0]].width &&
                               node->n_integers == 1 && node->integers[0] < N_FUNCTIONS);
}

static cmlr_status write_function(const cmlr_node *node, const cmlr_node *nodes,
                                  const cmlr_cell *cells, cmlr_scratch *scratch) {
    (void)nodes, (void)cells;
    if (!cmlr_make_room(scratch, cmlr_vector_of(scratch, node->inputs[0]).count))
        return CMLR_NO_MEMORY;
    const cmlr_vector input = cmlr_vector_of(scratch, node->inputs[0]);
    const uint32_t function = node->integers[0];
    if (function == LOG && input.count < node->width) return CMLR_OUT_OF_DOMAIN; /* at a zero */
    for (size_t s = 0; s < input.count; s++) {
        const double x = input.values[s];
        if (function == SQRT ? x < 0 : x <= -(function == LOG1P)) return CMLR_OUT_OF_DOMAIN;
        const double value = function == SQRT    ? sqrt(x)
                             : function == LOG1P ? log1p(x)
                                                 : (x == 1 ? 0 : log(x)) + (function == SUBLINEAR);
        cmlr_append(scratch, input.indices[s], value);
    }
    return CMLR_OK;
}

const cmlr_kind_of_node cmlr_column_kind = {0, open_column, write_column};
const cmlr_kind_of_node cmlr_piecewise_kind = {1, open_piecewise, write_piecewise};
const cmlr_kind_of_node cmlr_function_kind = {1, open_function, write_function};
