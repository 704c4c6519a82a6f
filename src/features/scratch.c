/* The memory of an evaluation, which grows as it is needed. */
#include <stdlib.h>
#include <string.h>

#include "kinds.h"

enum { LEAST_SIZE = 1000 }; /* enough for a sentence, and small enough for malloc's fast lists */

int cmlr_reserve(cmlr_buffer *buffer, size_t size) {
    if (size <= buffer->size) return 1;
    if (size > SIZE_MAX / 2) return 0;
    size = size < LEAST_SIZE ? LEAST_SIZE : size + size / 2;
    void *grown = realloc(buffer->data, size);
    if (grown) *buffer = (cmlr_buffer){grown, size};
    return grown != NULL;
}

int cmlr_make_room(cmlr_scratch *scratch, size_t count) {
    count += scratch->count;
    return count <= SIZE_MAX / sizeof(double) &&
           cmlr_reserve(&scratch->indices, count * sizeof(int32_t)) &&
           cmlr_reserve(&scratch->values, count * sizeof(double));
}

int cmlr_begin_sum(cmlr_scratch *scratch, size_t count) {
    if (!cmlr_make_room(scratch, count)) return 0;
    size_t n_slots = 2;
    while (n_slots < 2 * count) n_slots *= 2;
    if (!cmlr_reserve(&scratch->slots, n_slots * sizeof(uint32_t))) return 0;
    memset(scratch->slots.data, 0, n_slots * sizeof(uint32_t));
    scratch->mask = n_slots - 1;
    return 1;
}

void cmlr_scratch_free(cmlr_scratch *scratch) {
    cmlr_buffer *buffers[] = {&scratch->indices, &scratch->values, &scratch->ends,
                              &scratch->slots,   &scratch->text,   &scratch->starts};
    for (size_t at = 0; at < sizeof buffers / sizeof *buffers; at++) free(buffers[at]->data);
}
