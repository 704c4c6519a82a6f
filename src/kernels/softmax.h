/* Softmax over rows. Its stages are separate loops, because short dependency chains let the
   processor overlap many rows. */

enum { RUN = 32 }; /* a long row is summed in runs of this many vectors, which rounds far less */

static void repeat_row(ptrdiff_t n_rows, ptrdiff_t width, const real *row, real *out) {
    for (ptrdiff_t k = 0; k < width; k += LANES) {
        vec piece = v_load(row + k);
        for (ptrdiff_t i = 0; i < n_rows; i++) v_store(out + i * width + k, piece);
    }
}

static void remove_padding(ptrdiff_t n_rows, ptrdiff_t n_classes, ptrdiff_t width,
                           const real *padded, real *out) {
    /* Whole vectors spill into the next row, which then overwrites them. */
    ptrdiff_t i = 0;
    for (; i * n_classes + width <= n_rows * n_classes; i++)
        for (ptrdiff_t k = 0; k < width; k += LANES)
            v_store(out + i * n_classes + k, v_load(padded + i * width + k));
    for (; i < n_rows; i++)
        memcpy(out + i * n_classes, padded + i * width, (size_t)n_classes * sizeof(real));
}

static int subtract_max(ptrdiff_t n_rows, ptrdiff_t n_classes, ptrdiff_t width, real *scores) {
    const ptrdiff_t last = width - LANES;
    const vec zero = v_splat(0), lowest = v_splat(-(real)INFINITY);
    const vec padding = v_select(v_lane_numbers() < (real)(n_classes - last), zero, lowest);
    vec poison = zero; /* x * 0 is NaN unless x is finite */
    for (real *row = scores; row < scores + n_rows * width; row += width) {
        vec tail = v_load(row + last), top = v_select(padding == 0, tail, lowest);
        for (ptrdiff_t k = 0; k < last; k += LANES) top = v_max(top, v_load(row + k));
        top = v_max_lanes(top);
        tail = v_select(padding == 0, tail - top, zero);
        v_store(row + last, tail + padding);
        vec row_poison = tail * 0;
        for (ptrdiff_t k = 0; k < last; k += LANES) {
            vec shifted = v_load(row + k) - top;
            v_store(row + k, shifted);
            row_poison += shifted * 0;
        }
        poison += row_poison;
    }
    return v_first(v_sum_lanes(poison)) == 0;
}

/* Ones are counted apart: added to them, a confident row's tiny terms would vanish. */
INLINE void count_term(vec term, vec *ones, vec *others) {
    *ones += v_select(term == 1, v_splat(1), v_splat(0));
    *others += v_select(term == 1, v_splat(0), term);
}

INLINE vec exp_above(vec x, real cutoff) { return v_select(x < cutoff, v_splat(0), v_exp(x)); }

static void softmax(ptrdiff_t n_rows, ptrdiff_t width, const real *scores, const real *weight,
                    real cutoff, real *proba_out, real *rest_out) {
    for (ptrdiff_t k = 0; k < n_rows * width; k += LANES)
        v_store(proba_out + k, exp_above(v_load(scores + k), cutoff));
    for (ptrdiff_t i = 0; i < n_rows; i++) {
        const real *row = proba_out + i * width;
        vec ones = v_splat(0), others = ones;
        for (ptrdiff_t k = 0; k < width; k += LANES) count_term(v_load(row + k), &ones, &others);
        rest_out[i] = v_first(v_sum_lanes(ones) - 1 + v_sum_lanes(others));
    }
    for (ptrdiff_t i = 0; i < n_rows; i++) {
        real *row = proba_out + i * width;
        real factor = (weight ? weight[i] : 1) / (1 + rest_out[i]);
        for (ptrdiff_t k = 0; k < width; k += LANES) v_store(row + k, v_load(row + k) * factor);
    }
}

static void write_softmax(ptrdiff_t n_rows, ptrdiff_t n_classes, ptrdiff_t width, real *scores,
                          real cutoff, real *out) {
    for (ptrdiff_t k = 0; k < n_rows * width; k += LANES)
        v_store(scores + k, exp_above(v_load(scores + k), cutoff));
    for (ptrdiff_t i = 0; i < n_rows; i++, scores += width) {
        vec total = v_load(scores);
        for (ptrdiff_t k = LANES; k < width;) {
            vec run = v_splat(0);
            for (const ptrdiff_t stop = lesser(k + RUN * LANES, width); k < stop; k += LANES)
                run += v_load(scores + k);
            total += run;
        }
        const vec factor = 1 / v_sum_lanes(total);
        /* Whole vectors spill into the next row, which then overwrites them. */
        real *row = i * n_classes + width <= n_rows * n_classes ? out + i * n_classes : scores;
        for (ptrdiff_t k = 0; k < width; k += LANES) v_store(row + k, v_load(scores + k) * factor);
        if (row == scores) memcpy(out + i * n_classes, row, (size_t)n_classes * sizeof(real));
    }
}

static void logistic(ptrdiff_t count, const real *scores, real cutoff, real *proba_out,
                     real *other_out, real *rest_out) {
    for (ptrdiff_t i = 0; i < count; i += LANES) {
        vec score = v_load(scores + i), behind = v_select(score < 0, score, -score);
        vec rest = exp_above(behind, cutoff);
        vec greater = 1 / (1 + rest), lesser = rest * greater;
        v_store(proba_out + i, v_select(score < 0, lesser, greater));
        v_store(other_out + i, v_select(score < 0, greater, lesser));
        v_store(rest_out + i, rest);
    }
}

static void log_one_plus(ptrdiff_t count, const real *x, real *out) {
    for (ptrdiff_t i = 0; i < count; i += LANES) v_store(out + i, v_log1p(v_load(x + i)));
}

static double subtract_codes(ptrdiff_t n_rows, ptrdiff_t width, const int32_t *codes,
                             const double *weight, const real *scores, const real *rest,
                             const real *log_total, real *proba) {
    double loss = 0;
    for (ptrdiff_t i = 0; i < n_rows; i++) {
        const ptrdiff_t at = i * width + codes[i];
        loss += weight[i] * (log_total[i] - scores[at]);
        /* For the likeliest class, 1 - p = p * rest keeps the digits that a subtraction loses.
           Indexing picks without a branch, which would be mispredicted on every wrong label. */
        const real choices[] = {proba[at] - (real)weight[i], -proba[at] * rest[i]};
        proba[at] = choices[scores[at] == 0];
    }
    return loss;
}

static void variances(ptrdiff_t n_rows, ptrdiff_t width, const real *proba, const double *weight,
                      real *out) {
    const real likely = (real)0.75; /* true of one class at most, whatever the rounding */
    for (ptrdiff_t i = 0; i < n_rows; i++, proba += width, out += width) {
        vec others = v_splat(0);
        for (ptrdiff_t k = 0; k < width; k += LANES) {
            vec p = v_load(proba + k);
            others += v_select(p > likely, v_splat(0), p);
        }
        others = v_sum_lanes(others);
        for (ptrdiff_t k = 0; k < width; k += LANES) {
            vec p = v_load(proba + k);
            v_store(out + k, (real)weight[i] * p * v_select(p > likely, others, 1 - p));
        }
    }
}

static double tilt(ptrdiff_t n_rows, ptrdiff_t width, const real *weighted, const real *weight,
                   real floor, real least, real *change, double *loss_share) {
    const vec zero = v_splat(0), lowest = v_splat(floor);
    vec divergence = zero, greatest = zero;
    for (ptrdiff_t i = 0; i < n_rows; i++, weighted += width, change += width) {
        const real per_weight = 1 / weight[i];
        vec mean = zero, excess = zero;
        for (ptrdiff_t k = 0; k < width; k += LANES)
            mean += v_load(weighted + k) * v_load(change + k);
        mean = v_sum_lanes(mean) * per_weight;
        for (ptrdiff_t k = 0; k < width; k += LANES) {
            vec c = v_max(lowest, v_load(change + k) - mean);
            excess += v_load(weighted + k) * c;
            v_store(change + k, c);
        }
        /* Normalising undoes the clipping's excess, and also the rounding of the mean, which
           would swamp the tiny c of a class that is nearly sure. */
        excess = v_sum_lanes(excess) * per_weight;
        const vec shrink = 1 / (1 + excess);
        for (ptrdiff_t k = 0; k < width; k += LANES) {
            vec p = v_load(weighted + k), c = (v_load(change + k) - excess) * shrink;
            vec lost = v_max(zero, -c);
            divergence += p * c * c * (1 + lost); /* at least 2 p ((1 + c) log(1 + c) - c) */
            greatest = v_max(greatest, v_select(p > least * weight[i], lost, zero));
            v_store(change + k, p * c);
        }
    }
    *loss_share = fmax(*loss_share, v_first(v_max_lanes(greatest)));
    return v_first(v_sum_lanes(divergence)) / 2;
}
