/* Softmax over rows. Its stages are separate loops, because short dependency chains let the
   processor overlap many rows. */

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

static void softmax(ptrdiff_t n_rows, ptrdiff_t width, const real *scores, const real *weight,
                    real cutoff, real *proba_out, real *rest_out) {
    const vec zero = v_splat(0), one = v_splat(1);
    for (ptrdiff_t k = 0; k < n_rows * width; k += LANES) {
        vec score = v_load(scores + k);
        v_store(proba_out + k, v_select(score < cutoff, zero, v_exp(score)));
    }
    for (ptrdiff_t i = 0; i < n_rows; i++) {
        /* The ones are counted apart: added to them, a confident row's tiny terms would vanish. */
        real *row = proba_out + i * width;
        vec ones = zero, others = zero;
        for (ptrdiff_t k = 0; k < width; k += LANES) {
            vec term = v_load(row + k);
            ones += v_select(term == 1, one, zero);
            others += v_select(term == 1, zero, term);
        }
        rest_out[i] = v_first(v_sum_lanes(ones) - 1 + v_sum_lanes(others));
    }
    for (ptrdiff_t i = 0; i < n_rows; i++) {
        real *row = proba_out + i * width;
        real factor = (weight ? weight[i] : 1) / (1 + rest_out[i]);
        for (ptrdiff_t k = 0; k < width; k += LANES) v_store(row + k, v_load(row + k) * factor);
    }
}

static void log_one_plus(ptrdiff_t count, const real *x, real *out) {
    for (ptrdiff_t i = 0; i < count; i += LANES) v_store(out + i, v_log1p(v_load(x + i)));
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
