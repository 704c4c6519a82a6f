/* Filling a tile with scores, in one precision. */

#define IS_FLOAT32 (sizeof(REAL) == sizeof(float))

/* Scores (n_rows, width), for some rows of the input and one chunk of classes. */
typedef struct {
    const cmlr_weights *weights;
    const cmlr_input *x;
    const KERNELS *kernels, *products;
    int uses_panels, imputes;
    ptrdiff_t chunk; /* the classes of a full tile */
    ptrdiff_t first_row, n_rows, first_class, n_classes, width;
    REAL *scores;
} NAMED(tile);

static void NAMED(move_to_chunk)(NAMED(tile) *t, ptrdiff_t first_class) {
    t->first_class = first_class;
    t->n_classes = smaller(t->weights->n_classes - first_class, t->chunk);
    t->width = (t->n_classes + t->kernels->lanes - 1) & -t->kernels->lanes;
}

/* Of the tile's classes, but for one that scores zero. */
static cmlr_coef NAMED(coef_of)(const NAMED(tile) *t) {
    const cmlr_weights *w = t->weights;
    cmlr_coef coef = {
        .n_classes = smaller(t->n_classes, w->n_vectors), .n_features = w->n_features,
        .is_packed = t->uses_panels && w->packed, .packs = t->uses_panels && !w->packed,
        .type = w->type, .entries = w->entries, .starts = w->starts};
    coef.values = coef.is_packed ? w->packed : w->by_class;
    if (coef.starts) coef.starts += t->first_class / t->chunk * w->n_features;
    else coef.values += t->first_class * w->n_features * cmlr_item_size(w->type);
    return coef;
}

static int NAMED(is_missing)(const NAMED(tile) *t, double value, ptrdiff_t feature) {
    const cmlr_missing_codes *codes = t->weights->codes;
    return isnan(value) || (codes && codes->applies[feature] && cmlr_is_missing_code(codes, value));
}

/* For a feature that is missing in a row of the tile: scores its indicator, and returns its fill.
   That is NaN if the model has none. */
static REAL NAMED(impute)(const NAMED(tile) *t, ptrdiff_t row, ptrdiff_t feature) {
    const cmlr_imputation *imputation = t->weights->imputation;
    if (!imputation) return NAN;
    const ptrdiff_t indicator =
        find_feature(imputation->features, imputation->n_indicators, feature);
    const ptrdiff_t first = t->first_class - (t->weights->n_classes - imputation->n_vectors);
    for (ptrdiff_t k = first < 0; indicator >= 0 && k < t->n_classes; k++)
        t->scores[row * t->width + k] +=
            (REAL)imputation->coef[(first + k) * imputation->n_indicators + indicator];
    return (REAL)imputation->fill[feature];
}

/* The same for entry `at` of a sparse row that lies between `ends`. A feature's entries add up,
   so the first missing one takes back the others, and any later missing one counts as zero. */
static REAL NAMED(impute_entry)(const NAMED(tile) *t, ptrdiff_t row, const int64_t *ends,
                                int is_rising, int64_t at) {
    const cmlr_input *x = t->x;
    const int64_t feature = cmlr_index_at(x, x->indices, at);
    double others = 0;
    for (int64_t s = ends[0]; s < ends[1] && !is_rising; s++) {
        if (cmlr_index_at(x, x->indices, s) != feature) continue;
        const double value = cmlr_number_at(x->matrix.data, x->matrix.type, s);
        if (!NAMED(is_missing)(t, value, feature)) others += value;
        else if (s < at) return 0;
    }
    return (REAL)(NAMED(impute)(t, row, feature) - others);
}

/* Scores a row's value of the unrounded feature at this position. */
static void NAMED(add_unrounded)(const NAMED(tile) *t, ptrdiff_t row, ptrdiff_t at, REAL value) {
    const float *coef = t->weights->unrounded.coef + at * t->weights->n_classes + t->first_class;
    REAL *scores = t->scores + row * t->width;
    for (ptrdiff_t k = 0; k < t->n_classes; k++) scores[k] += value * coef[k];
}

/* Whether the kernels cannot take the rows' values as they are. */
static int NAMED(needs_staging)(const NAMED(tile) *t) {
    return t->x->matrix.type != IS_FLOAT32 || t->imputes || t->weights->scale ||
           t->weights->unrounded.count;
}

/* Writes a block of the tile's rows, from its row `first_row`, as the kernels need it. */
static cmlr_status NAMED(stage)(const NAMED(tile) *t, ptrdiff_t first_row, const cmlr_block *block,
                                REAL *out) {
    cmlr_strided x = t->x->matrix;
    x.data += (t->first_row + first_row) * x.row_step + block->first * x.column_step;
    x.n_rows = block->n_rows, x.n_columns = block->depth;
    t->products->standardise(x, NULL, NULL, out);
    for (ptrdiff_t i = 0; t->imputes && i < x.n_rows; i++) {
        REAL *row = out + i * x.n_columns;
        for (ptrdiff_t j = 0; j < x.n_columns; j++)
            if (NAMED(is_missing)(t, row[j], block->first + j) &&
                isnan(row[j] = NAMED(impute)(t, first_row + i, block->first + j)))
                return CMLR_NOT_FINITE;
    }
    for (ptrdiff_t s = 0; s < t->weights->unrounded.count; s++) {
        const ptrdiff_t j = t->weights->unrounded.features[s] - block->first;
        for (ptrdiff_t i = 0; 0 <= j && j < x.n_columns && i < x.n_rows; i++)
            NAMED(add_unrounded)(t, first_row + i, s, out[i * x.n_columns + j]);
    }
    if (t->weights->scale)
        t->products->scale_columns(x.n_rows, x.n_columns, t->weights->scale + block->first, out);
    return CMLR_OK;
}

static cmlr_status NAMED(add_dense)(const NAMED(tile) *t, const cmlr_coef *coef, REAL *scores) {
    enum { STAGED = STAGE_BYTES / sizeof(REAL) };
    const cmlr_strided x = t->x->matrix;
    const ptrdiff_t d = x.n_columns, n = t->n_rows, item = cmlr_item_size(x.type);
    const int are_streamed = t->weights->n_vectors * d > CACHED;
    if (!NAMED(needs_staging)(t) && x.column_step == item &&
        ((uintptr_t)x.data | (uintptr_t)x.row_step) % sizeof(REAL) == 0) {
        const cmlr_block block = {x.data + t->first_row * x.row_step, n, x.row_step / item, 0, d,
                                  t->first_row + n < x.n_rows};
        t->products->add_dense_scores(coef, &block, are_streamed, t->width, scores);
        return CMLR_OK;
    }
    if (!d) return CMLR_OK;
    /* Blocks are long in the direction in which x is packed. */
    REAL room[STAGED + CMLR_ALIGNMENT / sizeof(REAL)], *staged = cmlr_aligned(room);
    const ptrdiff_t least = x.column_step == item ? smaller(n, PATCH_ROWS) : n;
    const ptrdiff_t n_bands = (d - 1) / (STAGED / least) + 1, depth = (d - 1) / n_bands + 1;
    const ptrdiff_t height = STAGED / depth / least * least;
    for (ptrdiff_t j = 0; j < d; j += depth) {
        for (ptrdiff_t i = 0; i < n; i += height) {
            const ptrdiff_t count = smaller(depth, d - j);
            const cmlr_block block = {staged, smaller(height, n - i), count, j, count, 0};
            if (NAMED(stage)(t, i, &block, staged)) return CMLR_NOT_FINITE;
            t->products->add_dense_scores(coef, &block, are_streamed && !i, t->width,
                                          scores + i * t->width);
        }
    }
    return CMLR_OK;
}

static cmlr_status NAMED(add_sparse)(const NAMED(tile) *t, const cmlr_coef *coef, REAL *scores) {
    enum { STAGED = STAGE_BYTES / 16 };
    const cmlr_input *x = t->x;
    int64_t ends[TILE_ROWS + 1], clipped[TILE_ROWS + 1];
    if (!cmlr_is_well_formed(x, t->first_row, t->n_rows, ends)) return CMLR_BAD_SPARSE;
    char is_rising[TILE_ROWS];
    for (ptrdiff_t i = 0; t->imputes && i < t->n_rows; i++)
        is_rising[i] = (char)cmlr_indices_rise(x, ends[i], ends[i + 1]);
    int32_t columns[STAGED];
    REAL values[STAGED];
    const int needs_columns = x->has_int64_indices;
    const float *scale = t->weights->scale;
    const cmlr_unrounded unrounded = t->weights->unrounded;
    const int needs_values = NAMED(needs_staging)(t);
    for (int64_t at = ends[0], stop, row = 0; at < ends[t->n_rows]; at = stop) {
        stop =
            needs_columns || needs_values ? smaller(at + STAGED, ends[t->n_rows]) : ends[t->n_rows];
        for (int64_t s = at; needs_columns && s < stop; s++)
            columns[s - at] = (int32_t)((const int64_t *)x->indices)[s];
        for (int64_t s = at; needs_values && s < stop; s++)
            values[s - at] = (REAL)cmlr_number_at(x->matrix.data, x->matrix.type, s);
        while (ends[row + 1] <= at) row++;
        cmlr_pattern rows = {0, clipped,
                             needs_columns ? columns : (const int32_t *)x->indices + at};
        for (clipped[0] = at; clipped[rows.n_rows] < stop; rows.n_rows++)
            clipped[rows.n_rows + 1] = smaller(ends[row + rows.n_rows + 1], stop);
        for (ptrdiff_t i = row; (t->imputes || unrounded.count) && i < row + rows.n_rows; i++) {
            for (int64_t s = clipped[i - row] - at; s < clipped[i - row + 1] - at; s++) {
                const ptrdiff_t j = rows.indices[s];
                if (t->imputes && NAMED(is_missing)(t, values[s], j) &&
                    isnan(values[s] = NAMED(impute_entry)(t, i, &ends[i], is_rising[i], at + s)))
                    return CMLR_NOT_FINITE;
                const ptrdiff_t found = find_feature(unrounded.features, unrounded.count, j);
                if (found >= 0) NAMED(add_unrounded)(t, i, found, values[s]);
            }
        }
        for (int64_t s = 0; scale && s < stop - at; s++) values[s] *= scale[rows.indices[s]];
        t->products->add_sparse_scores(
            coef, rows, needs_values ? values : (const REAL *)(const void *)x->matrix.data + at,
            t->width, scores + row * t->width);
    }
    return CMLR_OK;
}

/* Adds the rows times the coefficients to scores that are `width` apart. */
static cmlr_status NAMED(add_products)(const NAMED(tile) *t, REAL *scores) {
    const cmlr_coef coef = NAMED(coef_of)(t);
    return t->x->indptr ? NAMED(add_sparse)(t, &coef, scores) : NAMED(add_dense)(t, &coef, scores);
}

static cmlr_status NAMED(fill)(const NAMED(tile) *t) {
    const cmlr_weights *w = t->weights;
    const ptrdiff_t n_zeros = w->n_classes - w->n_vectors, count = t->n_classes - n_zeros;
    memset(t->scores, 0, t->width * sizeof(REAL));
    if (w->intercept && w->is_float32 == IS_FLOAT32)
        memcpy(t->scores + n_zeros, (const REAL *)w->intercept + t->first_class,
               count * sizeof(REAL));
    for (ptrdiff_t k = 0; w->intercept && w->is_float32 != IS_FLOAT32 && k < count; k++)
        t->scores[n_zeros + k] = ((const float *)w->intercept)[t->first_class + k];
    if (t->n_rows > 1)
        t->kernels->repeat_row(t->n_rows - 1, t->width, t->scores, t->scores + t->width);
    for (ptrdiff_t i = 0; t->x->offset && i < t->n_rows; i++) {
        const REAL *offset = (const REAL *)t->x->offset + (t->first_row + i) * w->n_classes;
        for (ptrdiff_t k = 0; k < t->n_classes; k++)
            t->scores[i * t->width + k] += offset[t->first_class + k];
    }
    return NAMED(add_products)(t, t->scores + n_zeros);
}
