/* Arrays of either precision. */
#ifndef CMLR_NUMBERS_H
#define CMLR_NUMBERS_H

#include <stddef.h>
#include <stdint.h>

enum { CMLR_ALIGNMENT = 64 }; /* the bytes of a cache line, and of the widest vector */

static inline void *cmlr_aligned(void *memory) {
    return (char *)memory + -(uintptr_t)memory % CMLR_ALIGNMENT;
}

static inline size_t cmlr_item_size(int is_float32) {
    return is_float32 ? sizeof(float) : sizeof(double);
}

static inline double cmlr_number_at(const void *array, int is_float32, size_t at) {
    return is_float32 ? ((const float *)array)[at] : ((const double *)array)[at];
}

static inline void cmlr_put_number(void *array, int is_float32, size_t at, double value) {
    if (is_float32) ((float *)array)[at] = (float)value;
    else ((double *)array)[at] = value;
}

#endif
