/* From tiles of scores to the results, in one precision. score.c includes this for each REAL. */
#include "tiles.h"

/* What is known of a tile's rows from the chunks so far. See the kernel add_exponentials. */
typedef struct {
    REAL maxima[TILE_ROWS], top[TILE_ROWS], total[TILE_ROWS];
    double rest[TILE_ROWS];
} NAMED(running);

static REAL *NAMED(output_of)(const NAMED(tile) *t, const cmlr_output *out) {
    return (REAL *)out->values + t->first_row * out->n_columns + t->first_class;
}

/* Returns whether the output can hold the tile's values. */
static int NAMED(write)(const NAMED(tile) *t, const cmlr_output *out) {
    int fits = 1;
    if (out->is_float32 == IS_FLOAT32 && t->n_classes == out->n_columns) {
        t->kernels->remove_padding(t->n_rows, t->n_classes, t->width, t->scores,
                                   NAMED(output_of)(t, out));
        return 1;
    }
    for (ptrdiff_t i = 0; i < t->n_rows; i++) {
        const REAL *row = t->scores + i * t->width;
        const ptrdiff_t at = (t->first_row + i) * out->n_columns + t->first_class;
        if (out->is_float32 == IS_FLOAT32) {
            memcpy((REAL *)out->values + at, row, t->n_classes * sizeof(REAL));
        } else if (out->is_float32) {
            for (ptrdiff_t k = 0; k < t->n_classes; k++)
                fits &= fabsf(((float *)out->values)[at + k] = (float)row[k]) <= FLT_MAX;
        } else {
            for (ptrdiff_t k = 0; k < t->n_classes; k++) ((double *)out->values)[at + k] = row[k];
        }
    }
    return fits;
}

/* Whole chunks and whole vectors are passed over, unless they have a score that can enter. */
static void NAMED(rank)(const NAMED(tile) *t, const REAL *maxima, const cmlr_output *out) {
    for (ptrdiff_t i = 0, row = t->first_row; i < t->n_rows; i++, row++) {
        const REAL *scores = t->scores + i * t->width;
        if (!t->first_class) start_ranking(out, row);
        for (ptrdiff_t k = 0; k < t->n_classes && maxima[i] > threshold(out, row);) {
            k = t->kernels->next_above(k, t->width, scores, (REAL)threshold(out, row));
            for (ptrdiff_t stop = smaller(k + t->kernels->lanes, t->n_classes); k < stop; k++)
                offer(out, row, t->first_class + k, scores[k]);
        }
    }
}

static void NAMED(note_labels)(const NAMED(tile) *t, NAMED(running) *r, const cmlr_output *out) {
    REAL positions[TILE_ROWS];
    t->kernels->locate_maxima(t->n_rows, t->width, t->scores, r->maxima, positions);
    for (ptrdiff_t i = 0; i < t->n_rows; i++) {
        if (r->maxima[i] <= r->top[i]) continue;
        r->top[i] = r->maxima[i];
        out->classes[t->first_row + i] = t->first_class + (ptrdiff_t)positions[i];
    }
}

static cmlr_status NAMED(fill_chunk)(NAMED(tile) *t, ptrdiff_t first_class, REAL *maxima_out) {
    NAMED(move_to_chunk)(t, first_class);
    const cmlr_status status = NAMED(fill)(t);
    if (status) return status;
    const int fits =
        t->kernels->row_maxima(t->n_rows, t->n_classes, t->width, t->scores, maxima_out);
    return fits ? CMLR_OK : CMLR_OVERFLOW;
}

/* Once the normalisers are known. An output of the other precision could not keep the raw scores,
   so they are computed again, unless the tile still has them all. */
static cmlr_status NAMED(sweep_again)(NAMED(tile) *t, NAMED(running) *r, const cmlr_output *out) {
    const cmlr_weights *w = t->weights;
    for (ptrdiff_t first = 0; first < w->n_classes; first += t->chunk) {
        if (t->chunk < w->n_classes) NAMED(fill_chunk)(t, first, r->maxima);
        t->kernels->normalise(t->n_rows, t->width, r->top, r->total, out->kind != CMLR_PROBA,
                              CUTOFF, t->scores);
        if (out->kind == CMLR_TOP_K) {
            for (ptrdiff_t i = 0; i < t->n_rows; i++) r->maxima[i] -= r->top[i];
            NAMED(rank)(t, r->maxima, out);
        } else if (!NAMED(write)(t, out)) {
            return CMLR_OVERFLOW;
        }
    }
    return CMLR_OK;
}

/* Whether log-probabilities, or shifted scores in a ranking, may have fallen to minus infinity.
   That takes a top score that can move the lowest number, and so is rarely searched for. */
static int NAMED(has_overflowed)(const NAMED(tile) *t, const REAL *top, const cmlr_output *out) {
    const REAL lowest = IS_FLOAT32 ? -FLT_MAX : -DBL_MAX;
    for (ptrdiff_t i = 0, row = t->first_row; i < t->n_rows; i++, row++) {
        if (isfinite(lowest - top[i])) continue;
        for (ptrdiff_t at = row * out->n_columns; at < (row + 1) * out->n_columns; at++)
            if (out->classes ? out->classes[at] == NO_CLASS : isinf(get_value(out, at))) return 1;
    }
    return 0;
}

/* Any result, for any count of classes. */
static cmlr_status NAMED(sweep)(NAMED(tile) *t, const cmlr_output *out) {
    const cmlr_weights *w = t->weights;
    const cmlr_result kind = out->kind;
    const int keeps_scores =
        out->is_float32 == IS_FLOAT32 && (kind == CMLR_TOP_K || t->chunk < w->n_classes);
    NAMED(running) r;
    for (ptrdiff_t i = 0; i < t->n_rows; i++) r.top[i] = -INFINITY, r.rest[i] = -1;
    for (ptrdiff_t first = 0; first < w->n_classes; first += t->chunk) {
        const cmlr_status status = NAMED(fill_chunk)(t, first, r.maxima);
        if (status) return status;
        if (kind == CMLR_LABELS) {
            NAMED(note_labels)(t, &r, out);
        } else if (kind == CMLR_SCORES) {
            if (!NAMED(write)(t, out)) return CMLR_OVERFLOW;
        } else {
            t->kernels->add_exponentials(t->n_rows, t->width, t->scores, r.maxima, CUTOFF, r.top,
                                         r.rest);
            if (keeps_scores && kind == CMLR_TOP_K) NAMED(rank)(t, r.maxima, out);
            else if (keeps_scores) NAMED(write)(t, out);
        }
    }
    if (kind == CMLR_LABELS || kind == CMLR_SCORES) return CMLR_OK;

    for (ptrdiff_t i = 0; i < t->n_rows || i % t->kernels->lanes; i++)
        r.total[i] =
            i < t->n_rows && kind != CMLR_TOP_K ? (REAL)(r.rest[i] + (kind == CMLR_PROBA)) : 0;
    if (kind == CMLR_LOG_PROBA) t->kernels->log_one_plus(t->n_rows, r.total, r.total);
    const cmlr_status status = keeps_scores ? CMLR_OK : NAMED(sweep_again)(t, &r, out);
    if (kind == CMLR_TOP_K) {
        for (ptrdiff_t i = 0; i < t->n_rows; i++)
            finish_ranking(out, t->first_row + i, keeps_scores ? r.top[i] : 0, 1 + r.rest[i]);
    } else if (keeps_scores) {
        t->kernels->normalise(t->n_rows, w->n_classes, r.top, r.total, 1, CUTOFF,
                              (REAL *)out->values + t->first_row * w->n_classes);
    }
    return !status && NAMED(has_overflowed)(t, r.top, out) ? CMLR_OVERFLOW : status;
}

/* Probabilities in the arithmetic's precision, with one exponential of each score and not two. */
static cmlr_status NAMED(softmax)(NAMED(tile) *t, const cmlr_output *out) {
    const cmlr_status status = NAMED(fill)(t);
    if (status) return status;
    if (!t->kernels->subtract_max(t->n_rows, t->n_classes, t->width, t->scores))
        return CMLR_OVERFLOW;
    t->kernels->write_softmax(t->n_rows, t->n_classes, t->width, t->scores, CUTOFF,
                              NAMED(output_of)(t, out));
    return CMLR_OK;
}

/* The same for classes that come in chunks. Their scores wait in the output. */
static cmlr_status NAMED(long_softmax)(NAMED(tile) *t, const cmlr_output *out) {
    const ptrdiff_t n_classes = t->weights->n_classes;
    REAL maxima[TILE_ROWS], top[TILE_ROWS];
    for (ptrdiff_t first = 0; first < n_classes; first += t->chunk) {
        const cmlr_status status = NAMED(fill_chunk)(t, first, maxima);
        if (status) return status;
        for (ptrdiff_t i = 0; i < t->n_rows; i++)
            top[i] = first && top[i] > maxima[i] ? top[i] : maxima[i];
        NAMED(write)(t, out);
    }
    t->kernels->finish_softmax(t->n_rows, n_classes, top, CUTOFF,
                               (REAL *)out->values + t->first_row * n_classes);
    return CMLR_OK;
}

/* Probabilities or labels from one vector. Its scores lie side by side, and so fill every lane. */
static cmlr_status NAMED(sigmoid)(NAMED(tile) *t, const cmlr_output *out) {
    const cmlr_weights *w = t->weights;
    const KERNELS *kernels = t->products;
    const ptrdiff_t n = t->n_rows, padded = (n + kernels->lanes - 1) & -kernels->lanes;
    const REAL intercept = w->intercept ? (REAL)cmlr_number_at(w->intercept, w->is_float32, 0) : 0;
    REAL *z = t->scores, *first = z + TILE_ROWS;
    REAL *second = first + TILE_ROWS, *unused = second + TILE_ROWS;
    for (ptrdiff_t i = 0; i < padded; i++) z[i] = intercept;
    t->width = 1;
    const cmlr_status status = NAMED(add_products)(t, z);
    if (status) return status;
    if (!kernels->row_maxima(1, n, padded, z, unused)) return CMLR_OVERFLOW;
    if (out->kind == CMLR_LABELS) {
        for (ptrdiff_t i = 0; i < n; i++) out->classes[t->first_row + i] = z[i] > 0;
        return CMLR_OK;
    }
    kernels->logistic(n, z, CUTOFF, second, first, unused);
    kernels->interleave(n, first, second, NAMED(output_of)(t, out));
    return CMLR_OK;
}

static cmlr_status NAMED(score)(const KERNELS *widest, const KERNELS *fitted, const cmlr_weights *w,
                                const cmlr_input *x, const cmlr_output *out, ptrdiff_t start,
                                ptrdiff_t stop) {
    if (start == stop) return CMLR_OK;
    REAL room[(TILE_BYTES + CMLR_ALIGNMENT) / sizeof(REAL)];
    NAMED(tile) t = {
        .weights = w, .x = x, .kernels = fitted, .products = fitted, .first_row = start,
        .uses_panels = prefers_panels(w, x, IS_FLOAT32), .scores = cmlr_aligned(room),
        .imputes = w->codes != NULL,
        .chunk = choose_chunk(w, stop - start, TILE_BYTES / sizeof(REAL))};
    if (!t.uses_panels) t.products = widest;
    NAMED(move_to_chunk)(&t, 0);
    ptrdiff_t height = smaller(TILE_ROWS, (int32_t)(TILE_BYTES / sizeof(REAL)) / (int32_t)t.width);
    if (PATCH_ROWS < height && height < stop - start) height -= height % PATCH_ROWS;

    const int is_proba = out->kind == CMLR_PROBA && out->is_float32 == IS_FLOAT32;
    const int is_sigmoid =
        w->n_vectors < w->n_classes && !x->offset && (is_proba || out->kind == CMLR_LABELS);
    while (t.first_row < stop) {
        t.n_rows = smaller(height, stop - t.first_row);
        const cmlr_status status = is_sigmoid && !t.imputes ? NAMED(sigmoid)(&t, out)
                                   : !is_proba              ? NAMED(sweep)(&t, out)
                                   : t.chunk < w->n_classes ? NAMED(long_softmax)(&t, out)
                                                            : NAMED(softmax)(&t, out);
        if (status == CMLR_OVERFLOW && !cmlr_is_finite(x, t.first_row, t.n_rows)) {
            if (!w->imputation || t.imputes) return CMLR_NOT_FINITE;
            /* NaN is looked for only once it has spoiled a tile, which is then scored again. */
            t.imputes = 1;
            NAMED(move_to_chunk)(&t, 0);
            continue;
        }
        if (status) return status;
        t.first_row += height;
    }
    return CMLR_OK;
}

#undef IS_FLOAT32
#undef REAL
#undef KERNELS
#undef NAMED
#undef CUTOFF
