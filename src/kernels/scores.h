/* Rows times a model's coefficients, in each of the layouts that cmlr_coef describes. */

enum {
    DEPTH = 512,     /* features of a panel that stay in the cache while the rows go by */
    SOON = 1024,     /* bytes: how far a lone row fetches ahead of itself */
    PACKED = 96,     /* features of a panel that is made on the stack */
    DOT_ROWS = 4
};

/* Calls a kernel with the coefficients' type as a constant. That is never wider than `real`. */
#define WITH_COEF(kernel, coef, ...)                                                               \
    ((coef)->type == CMLR_INT8                         ? kernel(CMLR_INT8, coef, __VA_ARGS__)      \
     : REAL_BITS == 64 && (coef)->type == CMLR_FLOAT64 ? kernel(CMLR_FLOAT64, coef, __VA_ARGS__)   \
                                                       : kernel(CMLR_FLOAT32, coef, __VA_ARGS__))

INLINE real number_at(const void *array, ptrdiff_t at, cmlr_type type) {
    return (real)cmlr_read_number((const char *)array + at * cmlr_item_size(type), type);
}

/* The panel that has class k, from that class on. `step_out` is its count of classes. */
INLINE const char *panel_at(cmlr_type type, const cmlr_coef *coef, ptrdiff_t k,
                            ptrdiff_t *step_out) {
    const int has_float_lanes = REAL_BITS == 64 && type != CMLR_FLOAT64 && LANES > 1;
    const ptrdiff_t panel = CMLR_PANEL_VECTORS * LANES * (has_float_lanes ? 2 : 1);
    const ptrdiff_t first = k - k % panel;
    *step_out = lesser(panel, coef->n_classes - first);
    return coef->values + (first * coef->n_features + k - first) * cmlr_item_size(type);
}

/* ---- Panels: vectors run along the classes. ---- */

INLINE void panel_rows(int span, ptrdiff_t n_rows, operands on, uintptr_t ahead, ptrdiff_t stride,
                       int are_streamed) {
    const int height = HAS_32_REGISTERS || span == 1 ? 8 : 4;
    ptrdiff_t i = 0;
    for (; i + height <= n_rows; i += height)
        product_patch(height, span, 1, on, i, ahead + i * on.depth * stride, height * stride, 1);
    for (; height > 4 && i + 4 <= n_rows; i += 4) product_patch(4, span, 1, on, i, 0, 0, 0);
    for (; i < n_rows; i++)
        product_patch(1, span, 4, on, i, (uintptr_t)on.b + SOON,
                      on.b_step * cmlr_item_size(on.type), are_streamed && !i);
}

INLINE void add_panels(cmlr_type type, const cmlr_coef *coef, const cmlr_block *x, int are_streamed,
                       ptrdiff_t width, real *scores) {
    const ptrdiff_t item = cmlr_item_size(type), most = CMLR_PANEL_VECTORS * LANES;
    const int32_t n_rows = (int32_t)x->n_rows;
    for (ptrdiff_t k = 0, step; k < coef->n_classes; k += most) {
        const char *panel = panel_at(type, coef, k, &step);
        panel += x->first * step * item;
        for (ptrdiff_t j = 0; j < x->depth; j += DEPTH) {
            const operands on = {
                .depth = lesser(DEPTH, x->depth - j), .a = (const real *)x->values + j,
                .row_step = x->step, .column_step = 1, .b = panel + j * step * item,
                .type = type, .b_step = step, .c = scores + k, .c_step = width};
            ptrdiff_t stride = x->is_followed && !k ? sizeof(real) : 0;
            uintptr_t ahead = (uintptr_t)x->values + (x->step + j) * n_rows * stride;
            if (are_streamed) {
                ahead = (uintptr_t)on.b + DEPTH * step * item;
                stride = ((int32_t)(step * item) + n_rows - 1) / n_rows;
            }
            const ptrdiff_t left = coef->n_classes - k;
            if (left > 2 * LANES) panel_rows(3, n_rows, on, ahead, stride, are_streamed);
            else if (left > LANES) panel_rows(2, n_rows, on, ahead, stride, are_streamed);
            else panel_rows(1, n_rows, on, ahead, stride, are_streamed);
        }
    }
}

INLINE void sparse_panel(cmlr_type type, int span, cmlr_pattern x, const real *values,
                         const char *panel, ptrdiff_t step, ptrdiff_t width, real *scores) {
    for (ptrdiff_t i = 0; i < x.n_rows; i++) {
        const ptrdiff_t first = x.indptr[i] - x.indptr[0];
        sparse_patch(0, span, x.indptr[i + 1] - x.indptr[i], x.indptr[x.n_rows] - x.indptr[i],
                     x.indices + first, values + first, step, panel, type, scores + i * width);
    }
}

INLINE void add_sparse_panels(cmlr_type type, const cmlr_coef *coef, cmlr_pattern x,
                              const real *values, ptrdiff_t width, real *scores) {
    for (ptrdiff_t k = 0, step; k < coef->n_classes; k += CMLR_PANEL_VECTORS * LANES) {
        const char *panel = panel_at(type, coef, k, &step);
        const ptrdiff_t left = coef->n_classes - k;
        real *to = scores + k;
        if (left > 2 * LANES) sparse_panel(type, 3, x, values, panel, step, width, to);
        else if (left > LANES) sparse_panel(type, 2, x, values, panel, step, width, to);
        else sparse_panel(type, 1, x, values, panel, step, width, to);
    }
}

/* ---- Class by class: vectors run along the features, so any count of classes fills them. ---- */

/* `height` rows and `span` classes, whose coefficients are b_step apart. depth >= LANES. */
INLINE void dots_patch(int height, int span, operands on, ptrdiff_t first, ptrdiff_t k,
                       uintptr_t ahead, ptrdiff_t stride) {
    const real *a = on.a + first * on.row_step;
    const char *b = (const char *)on.b + k * on.b_step * cmlr_item_size(on.type);
    const ptrdiff_t last = on.depth - LANES;
    vec sums[12];
    UNROLLED for (int s = 0; s < 12; s++) sums[s] = v_splat(0);
    UNROLLED for (int v = 0; v < span; v++) {
        const vec tail =
            v_without_overlap(v_load_at(b, v * on.b_step + last, on.type), on.depth);
        UNROLLED for (int i = 0; i < height; i++)
            sums[v * height + i] = tail * v_load(a + i * on.row_step + last);
    }
    for (ptrdiff_t j = 0; j < last; j += LANES) {
        if (height > 1) PREFETCH((const void *)(ahead + (uintptr_t)(j * stride)));
        UNROLLED for (int i = 0; i < height; i++) {
            const vec row = v_load(a + i * on.row_step + j);
            UNROLLED for (int v = 0; v < span; v++)
                sums[v * height + i] += row * v_load_at(b, v * on.b_step + j, on.type);
        }
    }
    real totals[12], *c = on.c + first * on.c_step + k;
    UNROLLED for (int s = 0; s < height * span; s += 4) v_sum_four(sums + s, totals + s);
    UNROLLED for (int s = 0; s < height * span; s++)
        c[s % height * on.c_step + s / height] += totals[s];
}

INLINE void add_dots(cmlr_type type, const cmlr_coef *coef, const cmlr_block *x, int are_streamed,
                     ptrdiff_t width, real *scores) {
    const ptrdiff_t class_size = coef->n_features * cmlr_item_size(type);
    const ptrdiff_t n_classes = coef->n_classes, row_size = x->step * (ptrdiff_t)sizeof(real);
    const operands on = {
        .depth = x->depth, .a = x->values, .row_step = x->step, .column_step = 1,
        .b = coef->values + x->first * cmlr_item_size(type), .type = type,
        .b_step = coef->n_features, .c = scores, .c_step = width};
    ptrdiff_t i = 0, k;
    for (; on.depth < LANES && i < x->n_rows; i++)
        for (k = 0; k < n_classes; k++)
            for (ptrdiff_t j = 0; j < on.depth; j++)
                scores[i * width + k] +=
                    on.a[i * x->step + j] * number_at(on.b, k * on.b_step + j, type);
    /* One class gives a patch few sums, so it takes more rows. */
    for (; n_classes == 1 && i + 2 * DOT_ROWS <= x->n_rows; i += 2 * DOT_ROWS)
        dots_patch(2 * DOT_ROWS, 1, on, i, 0, (uintptr_t)on.a + (i + 2 * DOT_ROWS) * row_size,
                   sizeof(real));
    /* The operand from memory is read once, and each patch fetches a later line of it. */
    const ptrdiff_t whole = x->n_rows - x->n_rows % DOT_ROWS;
    const ptrdiff_t band = are_streamed ? whole - i : DOT_ROWS;
    for (; i < whole; i += band) {
        uintptr_t next_row = (uintptr_t)on.a + (i + band) * row_size;
        for (ptrdiff_t span, left = n_classes; left; left -= span, next_row += row_size) {
            k = n_classes - left;
            span = left == 4 ? 2 : lesser(left, 3);
            for (ptrdiff_t first = i, turn = 0; first < i + band; first += DOT_ROWS, turn++) {
                const uintptr_t next_class = (uintptr_t)on.b + (k + 3 + turn % 3) * class_size;
                const uintptr_t ahead = are_streamed ? next_class : next_row;
                if (span == 3) dots_patch(DOT_ROWS, 3, on, first, k, ahead, sizeof(real));
                else if (span == 2) dots_patch(DOT_ROWS, 2, on, first, k, ahead, sizeof(real));
                else dots_patch(DOT_ROWS, 1, on, first, k, ahead, sizeof(real));
            }
        }
    }
    for (; i < x->n_rows; i++) {
        for (k = 0; k + 4 <= n_classes; k += 4) dots_patch(1, 4, on, i, k, 0, 0);
        for (; k < n_classes; k++) dots_patch(1, 1, on, i, k, 0, 0);
    }
}

INLINE void add_sparse_dots(cmlr_type type, const cmlr_coef *coef, cmlr_pattern x,
                            const real *values, ptrdiff_t width, real *scores) {
    for (ptrdiff_t k = 0; k < coef->n_classes; k++) {
        const char *b = coef->values + k * coef->n_features * cmlr_item_size(type);
        for (ptrdiff_t i = 0, s = 0; i < x.n_rows; i++) {
            const ptrdiff_t stop = x.indptr[i + 1] - x.indptr[0];
            real even = 0, odd = 0; /* two sums hide the latency of an addition */
            for (; s + 2 <= stop; s += 2) {
                even += values[s] * number_at(b, x.indices[s], type);
                odd += values[s + 1] * number_at(b, x.indices[s + 1], type);
            }
            for (; s < stop; s++) even += values[s] * number_at(b, x.indices[s], type);
            scores[i * width + k] += even + odd;
        }
    }
}

/* ---- Entries. The zeros that they skip would have passed on any NaN or infinity. ---- */

/* Zero if the values are finite, else NaN. */
static real poison_of(ptrdiff_t count, const real *values) {
    int is_finite = 1;
    for (ptrdiff_t j = 0; j < count; j++) is_finite &= values[j] * 0 == 0;
    return is_finite ? 0 : (real)NAN;
}

INLINE void entries_patch(int height, const cmlr_coef *coef, const cmlr_block *x, ptrdiff_t first,
                          ptrdiff_t width, real *scores) {
    const real *rows = (const real *)x->values + first * x->step;
    const ptrdiff_t step = x->step, skipped = x->first, stop = coef->starts[skipped + x->depth];
    scores += first * width;
    for (ptrdiff_t s = coef->starts[skipped]; s < stop; s++) {
        const cmlr_entry entry = coef->entries[s];
        const real *column = rows + (entry.feature - skipped);
        UNROLLED for (int i = 0; i < height; i++)
            scores[i * width + entry.label] += (real)entry.value * column[i * step];
    }
    for (int i = 0; i < height; i++) scores[i * width] += poison_of(x->depth, rows + i * step);
}

static void add_entries(const cmlr_coef *coef, const cmlr_block *x, ptrdiff_t width, real *scores) {
    ptrdiff_t i = 0;
    for (; i + 4 <= x->n_rows; i += 4) entries_patch(4, coef, x, i, width, scores);
    for (; i < x->n_rows; i++) entries_patch(1, coef, x, i, width, scores);
}

static void add_sparse_entries(const cmlr_coef *coef, cmlr_pattern x, const real *values,
                               ptrdiff_t width, real *scores) {
    for (ptrdiff_t i = 0, s = 0; i < x.n_rows; i++, scores += width) {
        scores[0] += poison_of(x.indptr[i + 1] - x.indptr[i], values + s);
        for (; s < x.indptr[i + 1] - x.indptr[0]; s++) {
            const int32_t *ends = coef->starts + x.indices[s];
            for (ptrdiff_t at = ends[0]; at < ends[1]; at++)
                scores[coef->entries[at].label] += (real)coef->entries[at].value * values[s];
        }
    }
}

static void add_dense_scores(const cmlr_coef *coef, const cmlr_block *x, int are_streamed,
                             ptrdiff_t width, real *scores);

/* Copies a square of `count` classes, with LANES features each, into a panel. */
INLINE void pack_square(const real *from, ptrdiff_t n_features, ptrdiff_t count, ptrdiff_t step,
                        real *to) {
    vec square[LANES];
    UNROLLED for (int i = 0; i < LANES; i++) {
        const real *row = from + lesser(i, count - 1) * n_features;
        PREFETCH_LATER((uintptr_t)row + PACKED * sizeof(real));
        square[i] = v_load(row);
    }
    v_transpose(square);
    UNROLLED for (int i = 0; i < LANES; i++) v_store(to + i * step, square[i]);
}

/* For unpacked reals, and at least LANES features. Only this path has a panel on its stack. */
OUTLINE void add_packing(const cmlr_coef *coef, const cmlr_block *x, ptrdiff_t width,
                         real *scores) {
    vec room[PACKED * CMLR_PANEL_VECTORS];
    real *panel = (real *)room;
    const ptrdiff_t d = coef->n_features, n_bands = (x->depth - 1) / PACKED + 1;
    for (ptrdiff_t k = 0; k < coef->n_classes; k += CMLR_PANEL_VECTORS * LANES) {
        const ptrdiff_t count = lesser(CMLR_PANEL_VECTORS * LANES, coef->n_classes - k);
        const ptrdiff_t step = (count + LANES - 1) & -LANES;
        for (ptrdiff_t band = 0, first = 0; band < n_bands; band++) {
            const ptrdiff_t depth = (x->depth - first) / (n_bands - band);
            const real *from = (const real *)(const void *)coef->values + k * d + x->first + first;
            for (ptrdiff_t v = 0; v < count; v += LANES) {
                for (ptrdiff_t j = 0; j < depth; j += LANES) {
                    const ptrdiff_t at = lesser(j, depth - LANES); /* the last may overlap */
                    pack_square(from + v * d + at, d, count - v, step, panel + at * step + v);
                }
            }
            const cmlr_coef packed = {.n_classes = step, .n_features = depth, .is_packed = 1,
                                      .type = REAL_TYPE, .values = (const char *)panel};
            const cmlr_block rows = {.values = (const real *)x->values + first,
                                     .n_rows = x->n_rows, .step = x->step, .depth = depth};
            add_dense_scores(&packed, &rows, 0, width, scores + k);
            first += depth;
        }
    }
}

static void add_dense_scores(const cmlr_coef *coef, const cmlr_block *x, int are_streamed,
                             ptrdiff_t width, real *scores) {
    if (coef->starts) add_entries(coef, x, width, scores);
    else if (coef->packs && x->depth >= LANES) add_packing(coef, x, width, scores);
    else if (!coef->is_packed) WITH_COEF(add_dots, coef, x, are_streamed, width, scores);
    else WITH_COEF(add_panels, coef, x, are_streamed, width, scores);
}

static void add_sparse_scores(const cmlr_coef *coef, cmlr_pattern x, const real *values,
                              ptrdiff_t width, real *scores) {
    if (coef->starts) add_sparse_entries(coef, x, values, width, scores);
    else if (!coef->is_packed) WITH_COEF(add_sparse_dots, coef, x, values, width, scores);
    else WITH_COEF(add_sparse_panels, coef, x, values, width, scores);
}
