/* The thin vector layer: only this file and convert.h know about compilers and intrinsics.
 *
 * A target defines REAL_BITS and VECTOR_BYTES first. Without VECTOR_BYTES a vector is one number,
 * in plain C. Arithmetic and comparisons use C's own operators either way.
 */
#include <math.h>
#include <string.h>

#if REAL_BITS == 32
typedef float real;
typedef uint32_t real_bits;
#define REAL_TYPE CMLR_FLOAT32
#else
typedef double real;
typedef uint64_t real_bits;
#define REAL_TYPE CMLR_FLOAT64
#endif

#ifdef VECTOR_BYTES

#ifdef CMLR_X86_VECTORS
#include <immintrin.h>
#endif

/* Everything below, to the end of the translation unit, may use the target's instructions. */
#define PRAGMA(text) _Pragma(#text)
#if defined(FEATURES) && defined(__clang__)
#define ENABLE(list)                                                                               \
    PRAGMA(clang attribute push(__attribute__((target(list))), apply_to = function))
#define END_OF_TARGET PRAGMA(clang attribute pop)
ENABLE(FEATURES)
#elif defined(FEATURES)
#define ENABLE(list) PRAGMA(GCC target(list))
ENABLE(FEATURES)
#endif

#define LANES (VECTOR_BYTES * 8 / REAL_BITS)
#define INLINE static inline __attribute__((always_inline))
#define OUTLINE static __attribute__((noinline))
#define HAS_32_REGISTERS (VECTOR_BYTES == 64)
#if defined(CMLR_ROLLED) /* for Clang's sanitizers, which take minutes over unrolled kernels */
#define UNROLLED
#elif defined(__clang__) /* given a count, it unrolls before inlining has settled the loops' own */
#define UNROLLED PRAGMA(clang loop unroll(full))
#pragma clang diagnostic ignored "-Wpass-failed"
#else
#define UNROLLED PRAGMA(GCC unroll 24)
#endif
#define PREFETCH(address) __builtin_prefetch(address)
#define PREFETCH_LATER(address) __builtin_prefetch((const void *)(address), 0, 2) /* to level 2 */

typedef real vec __attribute__((vector_size(VECTOR_BYTES)));
typedef real_bits vec_bits __attribute__((vector_size(VECTOR_BYTES)));

#define v_select(condition, yes, no) v_blend((vec_bits)(condition), yes, no)

INLINE vec v_blend(vec_bits mask, vec yes, vec no) {
    return (vec)(((vec_bits)yes & mask) | ((vec_bits)no & ~mask));
}

INLINE vec v_splat(real x) { return x - (vec){0}; }

INLINE vec v_max(vec a, vec b) {
#if !defined(CMLR_X86_VECTORS)
    return v_select(a > b, a, b);
#elif VECTOR_BYTES == 16
    return REAL_BITS == 32 ? (vec)_mm_max_ps((__m128)a, (__m128)b)
                           : (vec)_mm_max_pd((__m128d)a, (__m128d)b);
#elif VECTOR_BYTES == 32
    return REAL_BITS == 32 ? (vec)_mm256_max_ps((__m256)a, (__m256)b)
                           : (vec)_mm256_max_pd((__m256d)a, (__m256d)b);
#else
    return REAL_BITS == 32 ? (vec)_mm512_max_ps((__m512)a, (__m512)b)
                           : (vec)_mm512_max_pd((__m512d)a, (__m512d)b);
#endif
}

/* Exchanges each lane with the one `distance` away, a power of two. */
INLINE vec v_swap(vec x, int distance) {
#ifdef __clang__
    vec swapped = x;
    UNROLLED for (int i = 0; i < LANES; i++) swapped[i] = x[i ^ distance];
    return swapped;
#else
    vec_bits order = {0};
    UNROLLED for (int i = 0; i < LANES; i++) order[i] = (real_bits)(i ^ distance);
    return __builtin_shuffle(x, order);
#endif
}

/* The lanes of a whose number lacks the bit `distance`, and the others of b. */
INLINE vec v_alternate(vec a, vec b, int distance) {
#ifdef __clang__
    UNROLLED for (int i = 0; i < LANES; i++) a[i] = i & distance ? b[i] : a[i];
    return a;
#else
    vec_bits order = {0};
    UNROLLED for (int i = 0; i < LANES; i++) order[i] = (real_bits)(i & distance ? i + LANES : i);
    return __builtin_shuffle(a, b, order);
#endif
}

/* Runs of `distance` lanes from a and b in turn: every other one, from lane `first` on. */
INLINE vec v_interlace(vec a, vec b, int distance, int first) {
#ifdef __clang__
    vec x = a;
    UNROLLED for (int i = 0; i < LANES; i++)
        x[i] = i & distance ? b[i - distance + first] : a[i + first];
    return x;
#else
    vec_bits order = {0};
    UNROLLED for (int i = 0; i < LANES; i++)
        order[i] = (real_bits)(first + (i & distance ? i - distance + LANES : i));
    return __builtin_shuffle(a, b, order);
#endif
}

INLINE real v_first(vec x) { return x[0]; }

#else

#define LANES 1
#define INLINE static inline
#define OUTLINE static
#define HAS_32_REGISTERS 0
#define UNROLLED
#define PREFETCH(address) (void)(address)
#define PREFETCH_LATER(address) (void)(address)

typedef real vec;

#define v_select(condition, yes, no) ((condition) ? (yes) : (no))
INLINE vec v_splat(real x) { return x; }
INLINE vec v_max(vec a, vec b) { return a > b ? a : b; }
INLINE vec v_swap(vec x, int distance) { return (void)distance, x; }
INLINE vec v_alternate(vec a, vec b, int distance) { return (void)b, (void)distance, a; }
INLINE vec v_interlace(vec a, vec b, int distance, int first) { return distance + first ? b : a; }
INLINE real v_first(vec x) { return x; }

#endif

#ifndef END_OF_TARGET
#define END_OF_TARGET
#endif

INLINE ptrdiff_t lesser(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

INLINE vec v_load(const real *from) {
    vec x;
    memcpy(&x, from, sizeof x);
    return x;
}

INLINE void v_store(real *to, vec x) { memcpy(to, &x, sizeof x); }

INLINE vec v_lane_numbers(void) {
    static const real numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return v_load(numbers);
}

/* The sum of all lanes, in every lane. */
INLINE vec v_sum_lanes(vec x) {
    if (LANES > 8) x += v_swap(x, 8);
    if (LANES > 4) x += v_swap(x, 4);
    if (LANES > 2) x += v_swap(x, 2);
    if (LANES > 1) x += v_swap(x, 1);
    return x;
}

/* Halves two sums at once. Those of a and b then take turns, in runs of `distance` lanes. */
INLINE vec v_sum_pairs(vec a, vec b, int distance) {
    return v_alternate(a, b, distance) + v_swap(v_alternate(b, a, distance), distance);
}

/* The sums of the lanes of four vectors, in about half the time of one by one. */
INLINE void v_sum_four(const vec *x, real *sums_out) {
#if LANES >= 4
    vec sums = v_sum_pairs(v_sum_pairs(x[0], x[1], 1), v_sum_pairs(x[2], x[3], 1), 2);
    if (LANES > 8) sums += v_swap(sums, 8);
    if (LANES > 4) sums += v_swap(sums, 4);
    memcpy(sums_out, &sums, 4 * sizeof(real));
#else
    UNROLLED for (int i = 0; i < 4; i++) sums_out[i] = v_first(v_sum_lanes(x[i]));
#endif
}

/* Of the square matrix whose rows are these LANES vectors. */
INLINE void v_transpose(vec *x) {
    UNROLLED for (int distance = LANES / 2; distance > 0; distance /= 2) {
        UNROLLED for (int i = 0; i < LANES; i++) {
            if (i & distance) continue;
            const vec a = x[i], b = x[i + distance];
            x[i] = v_interlace(a, b, distance, 0);
            x[i + distance] = v_interlace(a, b, distance, distance);
        }
    }
}

/* A row's last vector may overlap the one before it. This clears the lanes that they share. */
INLINE vec v_without_overlap(vec last, ptrdiff_t length) {
    return v_select(v_lane_numbers() < (real)(-length & (LANES - 1)), v_splat(0), last);
}

/* The greatest of all lanes, in every lane. */
INLINE vec v_max_lanes(vec x) {
    if (LANES > 8) x = v_max(x, v_swap(x, 8));
    if (LANES > 4) x = v_max(x, v_swap(x, 4));
    if (LANES > 2) x = v_max(x, v_swap(x, 2));
    if (LANES > 1) x = v_max(x, v_swap(x, 1));
    return x;
}
