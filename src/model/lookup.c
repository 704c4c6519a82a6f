/* Open addressing with linear probing, in a table that is at most half full. */
#include "lookup.h"

#include <stdlib.h>
#include <string.h>

cmlr_status cmlr_lookup_create(size_t count, cmlr_lookup *out) {
    size_t size = 2;
    while (size / 2 < count) size *= 2;
    *out = (cmlr_lookup){calloc(size, sizeof *out->slots), size - 1};
    return out->slots ? CMLR_OK : CMLR_NO_MEMORY;
}

/* The table's address seeds the hash, so that no file can be written to make its names collide. */
static size_t hash(const cmlr_lookup *lookup, int32_t scope, const char *text, size_t length) {
    uint64_t state = cmlr_mix((uintptr_t)lookup->slots, (uint32_t)scope);
    uint32_t word;
    for (; length >= sizeof word; length -= sizeof word, text += sizeof word) {
        memcpy(&word, text, sizeof word);
        state = cmlr_mix(state, word);
    }
    for (word = 1; length; length--) word = word << 8 | (unsigned char)*text++;
    return (size_t)cmlr_mix(state, word);
}

/* The slot that has the text, or else the free one where it belongs. */
static cmlr_slot *slot_for(const cmlr_lookup *lookup, int32_t scope, const char *text,
                           size_t length) {
    for (size_t at = hash(lookup, scope, text, length);; at++) {
        cmlr_slot *slot = &lookup->slots[at & lookup->mask];
        if (!slot->text ||
            (slot->scope == scope && slot->length == length && !memcmp(slot->text, text, length)))
            return slot;
    }
}

int cmlr_lookup_add(cmlr_lookup *lookup, int32_t scope, const char *text, size_t length,
                    int32_t position) {
    cmlr_slot *slot = slot_for(lookup, scope, text, length);
    if (slot->text) return 0;
    *slot = (cmlr_slot){text, length, scope, position};
    return 1;
}

int32_t cmlr_lookup_find(const cmlr_lookup *lookup, int32_t scope, const char *text,
                         size_t length) {
    const cmlr_slot *slot = slot_for(lookup, scope, text, length);
    return slot->text ? slot->position : CMLR_NOT_FOUND;
}
