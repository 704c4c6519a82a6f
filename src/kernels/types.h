/* The types in which numbers may be stored. Arithmetic is always in float or double. */
#ifndef CMLR_TYPES_H
#define CMLR_TYPES_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The first two are in this order so that a flag `is_float32` names one of them. */
typedef enum {
    CMLR_FLOAT64, CMLR_FLOAT32, CMLR_FLOAT16, CMLR_BFLOAT16,
    CMLR_INT16, CMLR_UINT16, CMLR_INT8, CMLR_UINT8, CMLR_BOOL
} cmlr_type;

static inline ptrdiff_t cmlr_item_size(cmlr_type type) {
    return type == CMLR_FLOAT64 ? 8 : type == CMLR_FLOAT32 ? 4 : type < CMLR_INT8 ? 2 : 1;
}

/* Whether data of this type asks for no more than float arithmetic. Integers are exact. */
static inline int cmlr_is_single(cmlr_type type) {
    return type >= CMLR_FLOAT32 && type <= CMLR_BFLOAT16;
}

static inline float cmlr_float_of_bits(uint32_t bits) {
    float value;
    return memcpy(&value, &bits, sizeof value), value;
}

/* With masks for branches, so that a loop of these becomes vector code. */
static inline float cmlr_float_of_half(uint32_t half) {
    const uint32_t size = half & 0x7FFF, rebias = (127 - 15) << 23;
    const uint32_t is_special = -(uint32_t)(size >= 0x7C00), is_tiny = -(uint32_t)(size < 0x400);
    const float subnormal = (float)(int32_t)size * 0x1p-24f;
    uint32_t tiny;
    memcpy(&tiny, &subnormal, sizeof tiny);
    const uint32_t usual = (size << 13) + rebias + (is_special & rebias);
    return cmlr_float_of_bits((half & 0x8000) << 16 | (is_tiny & tiny) | (~is_tiny & usual));
}

/* By memcpy, because NumPy arrays need not be aligned. */
#define CMLR_READ_AS(type, result)                                                                 \
    {                                                                                              \
        type stored;                                                                               \
        return memcpy(&stored, at, sizeof stored), result;                                         \
    }

#ifdef __GNUC__
__attribute__((always_inline))
#endif
static inline double cmlr_read_number(const void *at, cmlr_type type) {
    switch (type) {
    case CMLR_FLOAT32: CMLR_READ_AS(float, stored)
    case CMLR_FLOAT16: CMLR_READ_AS(uint16_t, cmlr_float_of_half(stored))
    case CMLR_BFLOAT16: CMLR_READ_AS(uint16_t, cmlr_float_of_bits((uint32_t)stored << 16))
    case CMLR_INT16: CMLR_READ_AS(int16_t, stored)
    case CMLR_UINT16: CMLR_READ_AS(uint16_t, stored)
    case CMLR_INT8: CMLR_READ_AS(int8_t, stored)
    case CMLR_UINT8: CMLR_READ_AS(uint8_t, stored)
    case CMLR_BOOL: CMLR_READ_AS(uint8_t, stored != 0)
    default: CMLR_READ_AS(double, stored)
    }
}

#undef CMLR_READ_AS

#endif
