/* What a kind of node supplies, and what it may use to write its entries. */
#ifndef CMLR_KINDS_H
#define CMLR_KINDS_H

#include "../model/lookup.h"
#include "graph.h"

typedef struct {
    int n_inputs; /* or -1 for any count above zero */
    /* Checks a node of a file, whose inputs are checked, and prepares it. */
    cmlr_status (*open)(cmlr_node *node, const cmlr_node *nodes);
    /* Appends the node's entries to the scratch. */
    cmlr_status (*write)(const cmlr_node *node, const cmlr_node *nodes, const cmlr_cell *cells,
                         cmlr_scratch *scratch);
} cmlr_kind_of_node;

extern const cmlr_kind_of_node cmlr_column_kind, cmlr_text_kind, cmlr_piecewise_kind,
    cmlr_function_kind, cmlr_product_kind, cmlr_stack_kind, cmlr_scale_kind, cmlr_linear_kind,
    cmlr_norm_kind;

void cmlr_tokeniser_free(struct cmlr_tokeniser *tokeniser);

static inline cmlr_status cmlr_well_formed_if(int is_true) {
    return is_true ? CMLR_OK : CMLR_MALFORMED;
}

static inline cmlr_vector cmlr_vector_of(const cmlr_scratch *scratch, uint32_t node) {
    const size_t *ends = (const size_t *)scratch->ends.data + node;
    return (cmlr_vector){(const int32_t *)scratch->indices.data + ends[0],
                         (const double *)scratch->values.data + ends[0], ends[1] - ends[0]};
}

/* Returns whether there is room for `count` more entries. Take any vectors after this. */
int cmlr_make_room(cmlr_scratch *scratch, size_t count);

static inline void cmlr_append(cmlr_scratch *scratch, size_t index, double value) {
    ((int32_t *)scratch->indices.data)[scratch->count] = (int32_t)index;
    ((double *)scratch->values.data)[scratch->count++] = value;
}

/* The same for entries that add up by their index, with at most `count` different indices. */
int cmlr_begin_sum(cmlr_scratch *scratch, size_t count);

static inline void cmlr_add(cmlr_scratch *scratch, uint32_t index, double value) {
    uint32_t *slots = scratch->slots.data; /* each is zero, or one more than an entry's position */
    for (size_t at = (size_t)cmlr_mix((uintptr_t)slots, index);; at++) {
        uint32_t *slot = &slots[at & scratch->mask];
        if (!*slot) {
            cmlr_append(scratch, index, value);
            *slot = (uint32_t)scratch->count;
            return;
        }
        if ((uint32_t)((int32_t *)scratch->indices.data)[*slot - 1] == index) {
            ((double *)scratch->values.data)[*slot - 1] += value;
            return;
        }
    }
}

#endif
