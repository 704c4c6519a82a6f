#define _DEFAULT_SOURCE /* for the advice on large pages */
#include "weights.h"

#include <stdlib.h>
#include <string.h>

#include "../system/pages.h"

enum { ENTRY_COST = 16 }; /* an entry takes as long as this many dense coefficients */

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

cmlr_status cmlr_weights_view(const void *by_class, const void *intercept, int is_float32,
                              size_t n_vectors, size_t n_classes, size_t n_features,
                              cmlr_weights *out) {
    const cmlr_target *widest = cmlr_select_target();
    *out = (cmlr_weights){
        .widest = widest, .fitted = cmlr_fit_target(widest, n_classes, is_float32),
        .is_float32 = is_float32, .type = is_float32, .n_features = n_features,
        .n_classes = n_classes, .n_vectors = n_vectors, .intercept = intercept,
        .by_class = by_class};
    return widest ? CMLR_OK : CMLR_UNKNOWN_ISA;
}

cmlr_status cmlr_weights_pack(cmlr_weights *w) {
    const size_t d = w->n_features, n_vectors = w->n_vectors, item = cmlr_item_size(w->type);
    const size_t panel = CMLR_PANEL_VECTORS * cmlr_width(w->fitted, 1, w->is_float32);
    const size_t size = n_vectors * d * item;
    if (n_vectors == 1) return CMLR_OK;
    if (!(w->memory = malloc(size + 2 * CMLR_ALIGNMENT))) return CMLR_NO_MEMORY;
    char *packed = cmlr_aligned(w->memory);
    cmlr_prefer_large_pages(packed, size);
    memset(packed + size, 0, CMLR_ALIGNMENT);
    for (size_t first = 0, at = 0; first < n_vectors; first += panel) {
        const size_t stop = smaller(first + panel, n_vectors);
        for (size_t j = 0; j < d; j++)
            for (size_t k = first; k < stop; k++)
                cmlr_put_number(packed, w->type, at++,
                                cmlr_number_at(w->by_class, w->type, k * d + j));
    }
    w->packed = packed;
    return CMLR_OK;
}

static size_t count_starts(const cmlr_weights *w) {
    return (size_t)((w->n_vectors + CMLR_SPARSE_CHUNK - 1) / CMLR_SPARSE_CHUNK * w->n_features + 1);
}

int cmlr_weights_are_sparse(const cmlr_weights *w, size_t n_non_zero) {
    const uint64_t cost = (uint64_t)ENTRY_COST * n_non_zero + sizeof *w->starts * count_starts(w);
    return cost < (uint64_t)(w->n_vectors * w->n_features);
}

/* A step of a counting sort by chunk and feature. Without entries, it counts. */
static void deal(const cmlr_weights *w, cmlr_listing listing, int32_t *next, cmlr_entry *entries) {
    const uint32_t d = (uint32_t)w->n_features;
    for (size_t s = 0; s < listing.count; s++) {
        double value = cmlr_number_at(listing.values, listing.type, s);
        if (value == 0) continue;
        const uint32_t at = listing.positions ? listing.positions[s] : (uint32_t)s, k = at / d;
        const int32_t slot = next[k / CMLR_SPARSE_CHUNK * d + at % d]++;
        if (listing.scale) value *= listing.scale[at % d];
        if (entries) entries[slot] = (cmlr_entry){at % d, k % CMLR_SPARSE_CHUNK, value};
    }
}

cmlr_status cmlr_weights_list(cmlr_weights *w, cmlr_listing listing, size_t n_non_zero) {
    const size_t n_starts = count_starts(w);
    cmlr_entry *entries = w->memory =
        calloc(n_non_zero * sizeof *entries + (n_starts + 1) * sizeof *w->starts, 1);
    if (!entries) return CMLR_NO_MEMORY;
    int32_t *starts = (int32_t *)(void *)(entries + n_non_zero);
    deal(w, listing, starts + 2, NULL);
    for (size_t at = 1; at <= n_starts; at++) starts[at] += starts[at - 1];
    deal(w, listing, starts + 1, entries); /* which moves each start on to the next one's place */
    w->entries = entries;
    w->starts = starts;
    w->n_entries = n_non_zero;
    return CMLR_OK;
}

/* Entry s, with its class for a label. Calls must come in rising order, from a *chunk of zero. */
static cmlr_entry entry_at(const cmlr_weights *w, size_t s, ptrdiff_t *chunk) {
    while ((size_t)w->starts[(*chunk + 1) * w->n_features] <= s) ++*chunk;
    cmlr_entry entry = w->entries[s];
    entry.label += (int32_t)(*chunk * CMLR_SPARSE_CHUNK);
    return entry;
}

/* A counting sort by class, which keeps each one's features in their order. */
cmlr_status cmlr_weights_unlist(const cmlr_weights *w, const float *scale, void *values_out,
                                uint32_t *positions_out) {
    uint32_t *next = calloc(w->n_vectors + 1, sizeof *next);
    if (!next) return CMLR_NO_MEMORY;
    ptrdiff_t chunk = 0;
    for (size_t s = 0; s < w->n_entries; s++) next[entry_at(w, s, &chunk).label + 1]++;
    for (ptrdiff_t k = 0; k < w->n_vectors; k++) next[k + 1] += next[k];
    chunk = 0;
    for (size_t s = 0; s < w->n_entries; s++) {
        const cmlr_entry entry = entry_at(w, s, &chunk);
        positions_out[next[entry.label]] = (uint32_t)(entry.label * w->n_features + entry.feature);
        const double value = scale ? entry.value / scale[entry.feature] : entry.value;
        cmlr_put_number(values_out, w->type, next[entry.label]++, value);
    }
    free(next);
    return CMLR_OK;
}

void cmlr_weights_expand(const cmlr_weights *w, int is_float32, void *out) {
    const ptrdiff_t d = w->n_features, skipped = (w->n_classes - w->n_vectors) * d;
    for (ptrdiff_t at = 0; w->by_class && at < w->n_vectors * d; at += d)
        for (ptrdiff_t j = 0; j < d; j++)
            cmlr_put_number(out, is_float32, skipped + at + j,
                            cmlr_number_at(w->by_class, w->type, at + j) *
                                (w->scale ? w->scale[j] : 1));
    ptrdiff_t chunk = 0;
    for (size_t s = 0; s < w->n_entries; s++) {
        const cmlr_entry entry = entry_at(w, s, &chunk);
        cmlr_put_number(out, is_float32, entry.label * w->n_features + entry.feature, entry.value);
    }
    for (ptrdiff_t s = 0; s < w->unrounded.count; s++)
        for (ptrdiff_t k = 0; k < w->n_classes; k++)
            cmlr_put_number(out, is_float32, k * d + w->unrounded.features[s],
                            w->unrounded.coef[s * w->n_classes + k]);
}
