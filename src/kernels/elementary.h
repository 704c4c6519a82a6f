/* exp and log1p on vectors, to about two units in the last place. */
#ifdef VECTOR_BYTES

#if REAL_BITS == 32
enum { FRACTION_BITS = 23, EXP_DEGREE = 7, LOG_DEGREE = 4 };
#else
enum { FRACTION_BITS = 52, EXP_DEGREE = 13, LOG_DEGREE = 10 };
#endif

/* Adding this rounds a small number to an integer, which then sits in the low bits. */
#define ROUNDER ((real)(3ULL << (FRACTION_BITS - 1)))

/* log 2 in two parts. The first is short enough that its product with an exponent is exact. */
#define LOG2_HEAD ((real)0.693359375)
#define LOG2_TAIL ((real)-2.1219444005469058e-4)

/* exp(x) = 2^n exp(r) with |r| <= log(2) / 2. Needs a normal number for a result. */
INLINE vec v_exp(vec x) {
    static const double taylor[] = {
        1.0,           1.0,            1.0 / 2,         1.0 / 6,         1.0 / 24,
        1.0 / 120,     1.0 / 720,      1.0 / 5040,      1.0 / 40320,     1.0 / 362880,
        1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800};
    vec rounded = x * (real)1.4426950408889634 + ROUNDER;
    vec n = rounded - ROUNDER;
    vec r = x - n * LOG2_HEAD - n * LOG2_TAIL;
    /* Even and odd powers apart, which halves the chain of dependent operations. */
    vec square = r * r, odd = v_splat((real)taylor[EXP_DEGREE]);
    vec even = v_splat((real)taylor[EXP_DEGREE - 1]);
    UNROLLED for (int k = EXP_DEGREE - 3; k >= 2; k -= 2) {
        odd = odd * square + (real)taylor[k + 1];
        even = even * square + (real)taylor[k];
    }
    vec series = 1 + (r + square * (even + r * odd));
    return (vec)((vec_bits)series + ((vec_bits)rounded << FRACTION_BITS));
}

/* For x >= 0: 1 + x = 2^n (1 + f) with 1 + f near one, and log(1 + f) = 2 atanh(f / (2 + f)). */
INLINE vec v_log1p(vec x) {
    vec_bits sum = (vec_bits)(x + 1);
    vec_bits exponent = (sum - (vec_bits)v_splat((real)0.7071067811865476)) >> FRACTION_BITS;
    vec n = (vec)((vec_bits)v_splat(ROUNDER) + exponent) - ROUNDER;
    vec f = v_select(n == 0, x, (vec)(sum - (exponent << FRACTION_BITS)) - 1);
    vec s = f / (f + 2);
    vec series = v_splat((real)2 / (2 * LOG_DEGREE + 1));
    UNROLLED for (int k = LOG_DEGREE - 1; k >= 0; k--)
        series = series * (s * s) + (real)2 / (real)(2 * k + 1);
    return n * LOG2_HEAD + (n * LOG2_TAIL + s * series);
}

#else

INLINE vec v_exp(vec x) { return (real)exp(x); }
INLINE vec v_log1p(vec x) { return (real)log1p(x); }

#endif
