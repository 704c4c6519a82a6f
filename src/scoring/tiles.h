/* Scoring in one precision. score.c includes this once for each REAL. */

/* A tile of scores, (n_rows, width), for some rows and one chunk of classes. */
typedef struct {
    const KERNELS *kernels;
    ptrdiff_t first_row, n_rows, first_class, n_classes, width;
    REAL *scores;
} NAMED(tile);

/* The tile's part of unpacked coefficients. `skip` counts its classes that score zero. */
static const REAL *NAMED(vectors)(const cmlr_weights *w, const NAMED(tile) *t, ptrdiff_t *skip) {
    ptrdiff_t first = t->first_class - (w->n_classes - w->n_vectors);
    *skip = first < 0;
    return (const REAL *)w->coef + (first + *skip) * w->n_features;
}

static const REAL *NAMED(packed)(const cmlr_weights *w, const NAMED(tile) *t) {
    return (const REAL *)w->coef + t->first_class * w->n_features;
}

static void NAMED(start_with_intercepts)(const cmlr_weights *w, const NAMED(tile) *t) {
    const REAL *intercept = w->intercept;
    if (w->is_packed) {
        t->kernels->repeat_row(t->n_rows, t->width, intercept + t->first_class, t->scores);
        return;
    }
    ptrdiff_t first = t->first_class - (w->n_classes - w->n_vectors);
    for (ptrdiff_t k = 0; k < t->width; k++)
        t->scores[k] = first + k < 0 || k >= t->n_classes ? 0 : intercept[first + k];
    t->kernels->repeat_row(t->n_rows - 1, t->width, t->scores, t->scores + t->width);
}

/* Adds the product with x (n_rows, depth), which holds the features from `first` on. */
static void NAMED(add_features)(const cmlr_weights *w, const NAMED(tile) *t, const REAL *x,
                                ptrdiff_t first, ptrdiff_t depth) {
    if (w->is_packed) {
        t->kernels->add_product(t->n_rows, depth, t->width, x, depth, 1,
                                NAMED(packed)(w, t) + first * t->width, t->scores);
        return;
    }
    ptrdiff_t skip;
    const REAL *vectors = NAMED(vectors)(w, t, &skip);
    t->kernels->add_dots(t->n_rows, depth, t->n_classes - skip, t->width, x, vectors + first,
                         w->n_features, t->scores + skip);
}

static void NAMED(add_dense)(const cmlr_weights *w, cmlr_strided x, const NAMED(tile) *t) {
    const ptrdiff_t d = x.n_columns, item = sizeof(REAL);
    x.data += t->first_row * x.row_step;
    x.n_rows = t->n_rows;
    if (x.is_float32 == w->is_float32 && x.column_step == item &&
        (x.row_step == d * item || x.n_rows == 1) && (uintptr_t)x.data % sizeof(REAL) == 0) {
        NAMED(add_features)(w, t, (const REAL *)(const void *)x.data, 0, d);
        return;
    }
    REAL staged[STAGE_SIZE];
    for (ptrdiff_t first = 0; first < d; first += x.n_columns) {
        cmlr_strided piece = x;
        piece.n_columns = x.n_columns = smaller(d - first, STAGE_SIZE / x.n_rows);
        piece.data += first * x.column_step;
        t->kernels->standardise(piece, NULL, NULL, staged);
        NAMED(add_features)(w, t, staged, first, piece.n_columns);
    }
}

static void NAMED(add_stored)(const cmlr_weights *w, const NAMED(tile) *t, ptrdiff_t count,
                              const int32_t *columns, const REAL *values, REAL *row) {
    if (w->is_packed) {
        const int64_t ends[] = {0, count};
        t->kernels->add_sparse_product((cmlr_pattern){1, ends, columns}, values, t->width,
                                       NAMED(packed)(w, t), row);
        return;
    }
    ptrdiff_t k;
    for (const REAL *vector = NAMED(vectors)(w, t, &k); k < t->n_classes; k++) {
        REAL sum = 0;
        for (ptrdiff_t s = 0; s < count; s++) sum += values[s] * vector[columns[s]];
        row[k] += sum;
        vector += w->n_features;
    }
}

/* Returns whether the rows are well formed. */
static int NAMED(add_sparse)(const cmlr_weights *w, const cmlr_input *x, const NAMED(tile) *t) {
    int32_t columns[STAGE_SIZE / 2];
    REAL values[STAGE_SIZE / 2];
    for (ptrdiff_t i = 0; i < t->n_rows; i++) {
        int64_t at = index_at(x, x->indptr, t->first_row + i);
        int64_t end = index_at(x, x->indptr, t->first_row + i + 1);
        if (at < 0 || end < at || end > x->n_stored) return 0;
        while (at < end) {
            ptrdiff_t count = smaller(end - at, STAGE_SIZE / 2);
            for (ptrdiff_t s = 0; s < count; s++, at++) {
                int64_t column = index_at(x, x->indices, at);
                if (column < 0 || column >= w->n_features) return 0;
                columns[s] = (int32_t)column;
                values[s] = (REAL)stored_at(x, at);
            }
            NAMED(add_stored)(w, t, count, columns, values, t->scores + i * t->width);
        }
    }
    return 1;
}

static cmlr_status NAMED(fill)(const cmlr_weights *w, const cmlr_input *x, const NAMED(tile) *t) {
    NAMED(start_with_intercepts)(w, t);
    if (!x->indptr) NAMED(add_dense)(w, x->matrix, t);
    else if (!NAMED(add_sparse)(w, x, t)) return CMLR_BAD_SPARSE;
    for (ptrdiff_t i = 0; x->offset && i < t->n_rows; i++) {
        const REAL *offset = (const REAL *)x->offset + (t->first_row + i) * w->n_classes;
        for (ptrdiff_t k = 0; k < t->n_classes; k++)
            t->scores[i * t->width + k] += offset[t->first_class + k];
    }
    return CMLR_OK;
}

/* Writes the tile's values, less `less[i]` if given. Returns whether the output can hold them. */
static int NAMED(write)(const NAMED(tile) *t, const REAL *less, const cmlr_output *out) {
    int finite = 1;
    for (ptrdiff_t i = 0; i < t->n_rows; i++) {
        const REAL *row = t->scores + i * t->width, amount = less ? less[i] : 0;
        ptrdiff_t at = (t->first_row + i) * out->n_columns + t->first_class;
        if (out->is_float32) {
            float *to = (float *)out->values + at;
            for (ptrdiff_t k = 0; k < t->n_classes; k++)
                finite &= fabsf(to[k] = (float)(row[k] - amount)) <= FLT_MAX;
        } else {
            double *to = (double *)out->values + at;
            for (ptrdiff_t k = 0; k < t->n_classes; k++)
                finite &= fabs(to[k] = row[k] - amount) <= DBL_MAX;
        }
    }
    return finite;
}

/* From shifted scores: offers each to the ranking, or notes the first zero as the label. */
static void NAMED(rank)(const NAMED(tile) *t, const cmlr_output *out) {
    for (ptrdiff_t i = 0; i < t->n_rows; i++) {
        const REAL *row = t->scores + i * t->width;
        ptrdiff_t k = 0;
        if (out->kind == CMLR_TOP_K) {
            for (; k < t->n_classes; k++) offer(out, t->first_row + i, t->first_class + k, row[k]);
        } else {
            while (row[k] != 0) k++;
            out->classes[t->first_row + i] = k;
        }
    }
}

/* A tile that holds all the classes of its rows. */
static cmlr_status NAMED(score_rows)(const cmlr_weights *w, const cmlr_input *x,
                                     const NAMED(tile) *t, const cmlr_output *out) {
    const KERNELS *kernels = t->kernels;
    REAL rest[TILE_ROWS], *spare = t->scores + TILE_SIZE;
    cmlr_status status = NAMED(fill)(w, x, t);
    if (status) return status;
    if (out->kind == CMLR_SCORES) return NAMED(write)(t, NULL, out) ? CMLR_OK : CMLR_OVERFLOW;
    if (!kernels->subtract_max(t->n_rows, t->n_classes, t->width, t->scores)) return CMLR_OVERFLOW;
    if (out->kind == CMLR_LABELS) return NAMED(rank)(t, out), CMLR_OK;
    kernels->softmax(t->n_rows, t->width, t->scores, NULL, CUTOFF,
                     out->kind == CMLR_PROBA ? t->scores : spare, rest);
    if (out->kind == CMLR_TOP_K) {
        NAMED(rank)(t, out);
        for (ptrdiff_t i = 0; i < t->n_rows; i++) finish_ranking(out, t->first_row + i, rest[i]);
    } else if (out->kind == CMLR_LOG_PROBA) {
        for (ptrdiff_t i = t->n_rows; i % kernels->lanes; i++) rest[i] = 0;
        kernels->log_one_plus(t->n_rows, rest, rest);
        if (!NAMED(write)(t, rest, out)) return CMLR_OVERFLOW;
    } else if (out->is_float32 == w->is_float32) {
        kernels->remove_padding(t->n_rows, t->n_classes, t->width, t->scores,
                                (REAL *)out->values + t->first_row * t->n_classes);
    } else {
        NAMED(write)(t, NULL, out);
    }
    return CMLR_OK;
}

static void NAMED(move_to_chunk)(const cmlr_weights *w, NAMED(tile) *t, ptrdiff_t first_class) {
    t->first_class = first_class;
    t->n_classes = smaller(w->n_classes - first_class, CMLR_CHUNK);
    t->width = cmlr_width(w->target, t->n_classes, w->is_float32);
}

/* A row with more classes than a chunk: one sweep finds its normaliser, and a second writes. */
static cmlr_status NAMED(score_long_row)(const cmlr_weights *w, const cmlr_input *x, NAMED(tile) t,
                                         const cmlr_output *out) {
    double top = -INFINITY, rest = 0;
    ptrdiff_t label = 0;
    for (ptrdiff_t first = 0; first < w->n_classes; first += CMLR_CHUNK) {
        NAMED(move_to_chunk)(w, &t, first);
        cmlr_status status = NAMED(fill)(w, x, &t);
        if (status) return status;
        for (ptrdiff_t k = 0; k < t.n_classes; k++) {
            double score = t.scores[k];
            if (!isfinite(score)) return CMLR_OVERFLOW;
            if (score > top) rest = (rest + 1) * exp(top - score), top = score, label = first + k;
            else if (out->kind != CMLR_LABELS) rest += exp(score - top);
        }
    }
    if (out->kind == CMLR_LABELS) return out->classes[t.first_row] = label, CMLR_OK;
    const REAL less = out->kind == CMLR_LOG_PROBA ? (REAL)log1p(rest) : 0;
    for (ptrdiff_t first = 0; first < w->n_classes; first += CMLR_CHUNK) {
        NAMED(move_to_chunk)(w, &t, first);
        NAMED(fill)(w, x, &t);
        for (ptrdiff_t k = 0; k < t.n_classes && out->kind != CMLR_SCORES; k++) {
            double shifted = t.scores[k] - top;
            t.scores[k] = (REAL)(out->kind == CMLR_PROBA ? exp(shifted) / (1 + rest) : shifted);
        }
        if (out->kind == CMLR_TOP_K) NAMED(rank)(&t, out);
        else if (!NAMED(write)(&t, &less, out)) return CMLR_OVERFLOW;
    }
    if (out->kind == CMLR_TOP_K) finish_ranking(out, t.first_row, rest);
    return CMLR_OK;
}

static cmlr_status NAMED(score)(const KERNELS *kernels, const cmlr_weights *w, const cmlr_input *x,
                                const cmlr_output *out) {
    REAL room[2 * TILE_SIZE + ALIGNMENT / sizeof(REAL)];
    NAMED(tile) t = {.kernels = kernels, .scores = room + -(uintptr_t)room % ALIGNMENT / sizeof(REAL)};
    NAMED(move_to_chunk)(w, &t, 0);
    const int is_long = w->n_classes > CMLR_CHUNK;
    ptrdiff_t height = is_long ? 1 : smaller(TILE_ROWS, TILE_SIZE / t.width);
    if (height > PATCH_ROWS) height -= height % PATCH_ROWS;
    for (; t.first_row < x->matrix.n_rows; t.first_row += height) {
        t.n_rows = smaller(height, x->matrix.n_rows - t.first_row);
        cmlr_status status =
            is_long ? NAMED(score_long_row)(w, x, t, out) : NAMED(score_rows)(w, x, &t, out);
        if (status == CMLR_OVERFLOW && !is_finite(x, t.first_row, t.n_rows)) return CMLR_NOT_FINITE;
        if (status) return status;
    }
    return CMLR_OK;
}

#undef REAL
#undef KERNELS
#undef NAMED
#undef CUTOFF
