/* Aligned arrays of the types that a model has: float64, float32 and int8. */
#ifndef CMLR_NUMBERS_H
#define CMLR_NUMBERS_H

#include "../kernels/types.h"

enum { CMLR_ALIGNMENT = 64 }; /* the bytes of a cache line, and of the widest vector */

static inline void *cmlr_aligned(void *memory) {
    return (char *)memory + -(uintptr_t)memory % CMLR_ALIGNMENT;
}

static inline double cmlr_number_at(const void *array, cmlr_type type, size_t at) {
    if (type == CMLR_INT8) return ((const int8_t *)array)[at];
    return type == CMLR_FLOAT32 ? ((const float *)array)[at] : ((const double *)array)[at];
}

static inline void cmlr_put_number(void *array, cmlr_type type, size_t at, double value) {
    if (type == CMLR_INT8) ((int8_t *)array)[at] = (int8_t)value;
    else if (type == CMLR_FLOAT32) ((float *)array)[at] = (float)value;
    else ((double *)array)[at] = value;
}

#endif
