/* Softmax and ranking for rows whose classes come a chunk at a time (Milakov and Gimelshein, 2018,
   "Online normalizer calculation for softmax"). */

static int row_maxima(ptrdiff_t n_rows, ptrdiff_t n_classes, ptrdiff_t width, real *scores,
                      real *maxima_out) {
    const ptrdiff_t last = width - LANES;
    const vec zero = v_splat(0), lowest = v_splat(-(real)INFINITY);
    const vec padding = v_select(v_lane_numbers() < (real)(n_classes - last), zero, lowest);
    vec poison = zero; /* x * 0 is NaN unless x is finite */
    for (ptrdiff_t i = 0; i < n_rows; i++, scores += width) {
        const vec tail = v_select(padding == 0, v_load(scores + last), zero);
        vec top = tail + padding, row_poison = tail * 0;
        v_store(scores + last, top);
        for (ptrdiff_t k = 0; k < last; k += LANES) {
            const vec score = v_load(scores + k);
            top = v_max(top, score);
            row_poison += score * 0;
        }
        maxima_out[i] = v_first(v_max_lanes(top));
        poison += row_poison;
    }
    return v_first(v_sum_lanes(poison)) == 0;
}

static void locate_maxima(ptrdiff_t n_rows, ptrdiff_t width, const real *scores, const real *maxima,
                          real *positions_out) {
    for (ptrdiff_t i = 0; i < n_rows; i++, scores += width) {
        /* Positions are negated, so that the greatest is the first. */
        vec found = v_splat(-(real)width), positions = -v_lane_numbers();
        for (ptrdiff_t k = 0; k < width; k += LANES, positions -= LANES)
            found = v_max(found, v_select(v_load(scores + k) == maxima[i], positions, found));
        positions_out[i] = -v_first(v_max_lanes(found));
    }
}

/* The sum of exp(scores - top), less one if the row `has_top`. */
INLINE double sum_exponentials(ptrdiff_t width, const real *scores, real top, real cutoff,
                               int has_top) {
    vec ones = v_splat(0), others = ones;
    for (ptrdiff_t k = 0; k < width;) {
        vec run = v_splat(0);
        for (const ptrdiff_t stop = lesser(k + RUN * LANES, width); k < stop; k += LANES) {
            const vec term = exp_above(v_load(scores + k) - top, cutoff);
            if (has_top) count_term(term, &ones, &run);
            else run += term;
        }
        others += run;
    }
    return v_first(has_top ? v_sum_lanes(ones) - 1 + v_sum_lanes(others) : v_sum_lanes(others));
}

static void add_exponentials(ptrdiff_t n_rows, ptrdiff_t width, const real *scores,
                             const real *maxima, real cutoff, real *top, double *rest) {
    for (ptrdiff_t i = 0; i < n_rows; i++, scores += width) {
        if (maxima[i] <= top[i]) {
            rest[i] += sum_exponentials(width, scores, top[i], cutoff, 0);
        } else {
            rest[i] = (1 + rest[i]) * v_first(exp_above(v_splat(top[i] - maxima[i]), cutoff)) +
                      sum_exponentials(width, scores, maxima[i], cutoff, 1);
            top[i] = maxima[i];
        }
    }
}

INLINE vec normalised(vec score, real top, real total, int is_log, real cutoff) {
    return is_log ? score - top - total : exp_above(score - top, cutoff) * (1 / total);
}

static void normalise(ptrdiff_t n_rows, ptrdiff_t count, const real *top, const real *total,
                      int is_log, real cutoff, real *scores) {
    const ptrdiff_t last = count - LANES;
    for (ptrdiff_t i = 0; i < n_rows; i++, scores += count) {
        const real shift = top[i], sum = total[i];
        const vec tail = v_load(scores + last); /* it may overlap the vector before it */
        for (ptrdiff_t k = 0; k < last; k += LANES)
            v_store(scores + k, normalised(v_load(scores + k), shift, sum, is_log, cutoff));
        v_store(scores + last, normalised(tail, shift, sum, is_log, cutoff));
    }
}

static void finish_softmax(ptrdiff_t n_rows, ptrdiff_t count, const real *top, real cutoff,
                           real *scores) {
    const ptrdiff_t last = count - LANES;
    for (ptrdiff_t i = 0; i < n_rows; i++, scores += count) {
        const real shift = top[i];
        const vec tail = exp_above(v_load(scores + last) - shift, cutoff);
        vec total = v_without_overlap(tail, count);
        for (ptrdiff_t k = 0; k < last;) {
            vec run = v_splat(0);
            for (const ptrdiff_t stop = lesser(k + RUN * LANES, last); k < stop; k += LANES) {
                const vec term = exp_above(v_load(scores + k) - shift, cutoff);
                v_store(scores + k, term);
                run += term;
            }
            total += run;
        }
        const vec factor = 1 / v_sum_lanes(total);
        for (ptrdiff_t k = 0; k < last; k += LANES)
            v_store(scores + k, v_load(scores + k) * factor);
        v_store(scores + last, tail * factor);
    }
}

static ptrdiff_t next_above(ptrdiff_t start, ptrdiff_t width, const real *scores, real least) {
    while (start < width && !(v_first(v_max_lanes(v_load(scores + start))) > least)) start += LANES;
    return start;
}
