/* The hash table that finds a model's columns and levels, for C's records and for Python's. */
#ifndef CMLR_LOOKUP_H
#define CMLR_LOOKUP_H

#include "../include/cmlr.h"

/* A text is looked up in a scope: among the columns, or among the levels of the column there. */
enum { CMLR_COLUMNS = -1, CMLR_NOT_FOUND = -1 };

typedef struct {
    const char *text; /* NULL in a free slot */
    size_t length;
    int32_t scope, position;
} cmlr_slot;

typedef struct {
    cmlr_slot *slots; /* for free() */
    size_t mask;
} cmlr_lookup;

/* With room for `count` texts. */
cmlr_status cmlr_lookup_create(size_t count, cmlr_lookup *out);

/* The text must outlive the table. Returns whether it is new to its scope. */
int cmlr_lookup_add(cmlr_lookup *lookup, int32_t scope, const char *text, size_t length,
                    int32_t position);

int32_t cmlr_lookup_find(const cmlr_lookup *lookup, int32_t scope, const char *text, size_t length);

/* Spreads the bits of a word over a state. */
static inline uint64_t cmlr_mix(uint64_t state, uint32_t word) {
    state = (state ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return state ^ state >> 32;
}

#endif
