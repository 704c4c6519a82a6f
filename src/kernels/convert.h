/* Loading a vector from numbers of any type. */

#if defined(CMLR_X86_VECTORS) && defined(VECTOR_BYTES) && VECTOR_BYTES > 16

/* Compilers take long detours over conversions that are one or two instructions. */
#if LANES == 16
#define ON_WORDS(name) _mm512_##name /* as many 32-bit lanes as a vector has */
typedef __m512i words;
typedef __m256i halves;
#elif LANES == 8
#define ON_WORDS(name) _mm256_##name
typedef __m256i words;
typedef __m128i halves;
#else
#define ON_WORDS(name) _mm_##name
typedef __m128i words;
typedef __m128i halves;
#endif

typedef float floats __attribute__((vector_size(4 * LANES)));

INLINE vec v_of_floats(floats x) {
#if REAL_BITS == 32
    return x;
#elif VECTOR_BYTES == 64
    return _mm512_cvtps_pd(x);
#else
    return _mm256_cvtps_pd(x);
#endif
}

INLINE vec v_of_words(words x) {
#if REAL_BITS == 32
    return ON_WORDS(cvtepi32_ps)(x);
#elif VECTOR_BYTES == 64
    return _mm512_cvtepi32_pd(x);
#else
    return _mm256_cvtepi32_pd(x);
#endif
}

INLINE __m128i low_bytes(const void *from, int count) {
    long long low = 0;
    if (count == 16) return _mm_loadu_si128((const __m128i *)from);
    return memcpy(&low, from, lesser(count, 8)), _mm_cvtsi64_si128(low);
}

INLINE halves load_halves(const void *from) {
#if LANES == 16
    return _mm256_loadu_si256((const __m256i *)from);
#else
    return low_bytes(from, 2 * LANES);
#endif
}

INLINE vec v_convert(const void *from, cmlr_type type) {
    floats single;
    switch (type) {
    case CMLR_FLOAT32: return memcpy(&single, from, sizeof single), v_of_floats(single);
    case CMLR_FLOAT16: return v_of_floats(ON_WORDS(cvtph_ps)(load_halves(from)));
    case CMLR_BFLOAT16:
        return v_of_floats(
            (floats)ON_WORDS(slli_epi32)(ON_WORDS(cvtepu16_epi32)(load_halves(from)), 16));
    case CMLR_INT16: return v_of_words(ON_WORDS(cvtepi16_epi32)(load_halves(from)));
    case CMLR_UINT16: return v_of_words(ON_WORDS(cvtepu16_epi32)(load_halves(from)));
    case CMLR_INT8: return v_of_words(ON_WORDS(cvtepi8_epi32)(low_bytes(from, LANES)));
    case CMLR_UINT8: return v_of_words(ON_WORDS(cvtepu8_epi32)(low_bytes(from, LANES)));
    case CMLR_BOOL:
        return v_of_words(
            ON_WORDS(cvtepu8_epi32)(_mm_min_epu8(low_bytes(from, LANES), _mm_set1_epi8(1))));
    default: {
        typedef double doubles __attribute__((vector_size(8 * LANES)));
        doubles wide;
        return memcpy(&wide, from, sizeof wide), __builtin_convertvector(wide, vec);
    }
    }
}

#else

INLINE vec v_convert(const void *from, cmlr_type type) {
    real lanes[LANES];
    UNROLLED for (int i = 0; i < LANES; i++)
        lanes[i] = (real)cmlr_read_number((const char *)from + i * cmlr_item_size(type), type);
    return v_load(lanes);
}

#endif

/* From position `at` of an array of any type, which need not be aligned. */
INLINE vec v_load_at(const void *array, ptrdiff_t at, cmlr_type type) {
    const char *from = (const char *)array + at * cmlr_item_size(type);
    vec x;
    return type == REAL_TYPE ? memcpy(&x, from, sizeof x), x : v_convert(from, type);
}
