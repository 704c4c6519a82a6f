/* Products of chosen rows with one vector. Dense rows have their vectors along the columns. */

/* The gathers of a sparse row crowd out the processor's own prefetching, so it is done AHEAD. */
enum { ROWS_AT_ONCE = 4, FETCHED = 128, AHEAD = 512 };

INLINE ptrdiff_t chosen_row(cmlr_rows a, ptrdiff_t i) {
    i = i < a.pattern.n_rows ? i : a.pattern.n_rows - 1; /* past the end is only prefetched */
    return a.chosen ? a.chosen[i] : i;
}

/* Chosen sparse rows lie too far apart for the processor to see the next one coming. */
INLINE void fetch_sparse_row(cmlr_rows a, ptrdiff_t i, const real *values) {
    const int64_t *ends = a.pattern.indptr + chosen_row(a, i);
    for (ptrdiff_t s = ends[0]; s < ends[1] && s < ends[0] + FETCHED; s += 512 / REAL_BITS) {
        PREFETCH(values + (s - a.pattern.indptr[0]));
        PREFETCH(a.pattern.indices + (s - a.pattern.indptr[0]));
    }
}

INLINE void dense_dots(int height, cmlr_rows a, ptrdiff_t first, const real *values, const real *b,
                       real *c) {
    const ptrdiff_t d = a.n_columns, last = d - LANES;
    const real *rows[ROWS_AT_ONCE], *next[ROWS_AT_ONCE];
    vec sums[ROWS_AT_ONCE], weights = v_without_overlap(v_load(b + last), d);
    UNROLLED for (int i = 0; i < height; i++) {
        rows[i] = values + chosen_row(a, first + i) * d;
        next[i] = values + chosen_row(a, first + height + i) * d;
        sums[i] = weights * v_load(rows[i] + last);
    }
    for (ptrdiff_t j = 0; j < last; j += LANES) {
        weights = v_load(b + j);
        UNROLLED for (int i = 0; i < height; i++) {
            PREFETCH(next[i] + j);
            sums[i] += weights * v_load(rows[i] + j);
        }
    }
    UNROLLED for (int i = 0; i < height; i++) c[first + i] += v_first(v_sum_lanes(sums[i]));
}

INLINE void dense_multiples(int height, cmlr_rows a, ptrdiff_t first, const real *values,
                            const real *b, real *c) {
    const ptrdiff_t d = a.n_columns, last = d - LANES;
    const real *rows[ROWS_AT_ONCE], *next[ROWS_AT_ONCE];
    vec factors[ROWS_AT_ONCE], tail = v_splat(0);
    UNROLLED for (int i = 0; i < height; i++) {
        rows[i] = values + chosen_row(a, first + i) * d;
        next[i] = values + chosen_row(a, first + height + i) * d;
        factors[i] = v_splat(b[first + i]);
        tail += factors[i] * v_load(rows[i] + last);
    }
    for (ptrdiff_t j = 0; j < last; j += LANES) {
        vec sum = v_load(c + j);
        UNROLLED for (int i = 0; i < height; i++) {
            PREFETCH(next[i] + j);
            sum += factors[i] * v_load(rows[i] + j);
        }
        v_store(c + j, sum);
    }
    v_store(c + last, v_load(c + last) + v_without_overlap(tail, d));
}

static void add_row_dots(cmlr_rows a, const real *values, const real *b, real *c) {
    const ptrdiff_t n = a.pattern.n_rows, d = a.n_columns;
    const int32_t *indices = a.pattern.indices;
    ptrdiff_t i = 0;
    for (; a.pattern.indptr && i < n; i++) {
        const int64_t *ends = a.pattern.indptr + chosen_row(a, i);
        ptrdiff_t s = ends[0] - a.pattern.indptr[0], stop = ends[1] - a.pattern.indptr[0];
        if (a.chosen) fetch_sparse_row(a, i + 2, values);
        real even = 0, odd = 0; /* two sums hide the latency of an addition */
        if (s + 2 * LANES <= stop) {
            vec sums = v_splat(0);
            for (; s + LANES <= stop; s += LANES) {
                PREFETCH(values + s + AHEAD);
                PREFETCH(indices + s + AHEAD);
                real gathered[LANES]; /* the compiler puts these straight into a register */
                UNROLLED for (int t = 0; t < LANES; t++) gathered[t] = b[indices[s + t]];
                sums += v_load(values + s) * v_load(gathered);
            }
            even = v_first(v_sum_lanes(sums));
        }
        for (; s + 4 <= stop; s += 4) {
            even += values[s] * b[indices[s]] + values[s + 2] * b[indices[s + 2]];
            odd += values[s + 1] * b[indices[s + 1]] + values[s + 3] * b[indices[s + 3]];
        }
        for (; s < stop; s++) even += values[s] * b[indices[s]];
        c[i] += even + odd;
    }
    for (; d < LANES && i < n; i++) {
        real sum = 0;
        for (ptrdiff_t j = 0; j < d; j++) sum += values[chosen_row(a, i) * d + j] * b[j];
        c[i] += sum;
    }
    for (; i + ROWS_AT_ONCE <= n; i += ROWS_AT_ONCE) dense_dots(ROWS_AT_ONCE, a, i, values, b, c);
    for (; i < n; i++) dense_dots(1, a, i, values, b, c);
}

static void add_row_multiples(cmlr_rows a, const real *values, const real *b, real *c) {
    const ptrdiff_t n = a.pattern.n_rows, d = a.n_columns;
    const int32_t *indices = a.pattern.indices;
    ptrdiff_t i = 0;
    for (; a.pattern.indptr && i < n; i++) {
        const int64_t *ends = a.pattern.indptr + chosen_row(a, i);
        ptrdiff_t s = ends[0] - a.pattern.indptr[0], stop = ends[1] - a.pattern.indptr[0];
        if (a.chosen) fetch_sparse_row(a, i + 2, values);
        const real factor = b[i];
        for (; s + 4 <= stop; s += 4) {
            UNROLLED for (int t = 0; t < 4; t++) c[indices[s + t]] += factor * values[s + t];
        }
        for (; s < stop; s++) c[indices[s]] += factor * values[s];
    }
    for (ptrdiff_t j = 0; d < LANES && j < d && i < n; j++) {
        real sum = 0;
        for (ptrdiff_t row = 0; row < n; row++) sum += b[row] * values[chosen_row(a, row) * d + j];
        c[j] += sum;
    }
    if (d < LANES) return;
    for (; i + ROWS_AT_ONCE <= n; i += ROWS_AT_ONCE)
        dense_multiples(ROWS_AT_ONCE, a, i, values, b, c);
    for (; i < n; i++) dense_multiples(1, a, i, values, b, c);
}
