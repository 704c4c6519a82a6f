/* Dense products with few columns, where BLAS spends more on packing than on arithmetic.
 *
 * Each inlined patch has constant sizes, so that its sums live in three quarters of the registers.
 */

/* A patch of `height` rows and `span` vectors of c += a b. A lone row has too few sums to hide the
   latency of an addition, so it deals the depth out to several `strands`. */
INLINE void product_patch(int height, int span, int strands, ptrdiff_t depth, ptrdiff_t width,
                          const real *a, ptrdiff_t row_step, ptrdiff_t column_step, const real *b,
                          real *c, ptrdiff_t ahead) {
    vec sums[24];
    UNROLLED for (int s = 0; s < strands * height * span; s++) sums[s] = v_splat(0);
    ptrdiff_t j = 0;
    for (; j + strands <= depth; j += strands) {
        /* A transposed product finds its tile in cache, so memory is free to fetch the next. */
        if (row_step == 1 && height > 1) PREFETCH_LATER(a, ahead + j * height);
        UNROLLED for (int s = 0; s < strands; s++) {
            UNROLLED for (int i = 0; i < height; i++) {
                vec factor = v_splat(a[i * row_step + (j + s) * column_step]);
                UNROLLED for (int v = 0; v < span; v++)
                    sums[(s * height + i) * span + v] +=
                        factor * v_load(b + (j + s) * width + v * LANES);
            }
        }
    }
    for (int s = 1; s < strands && j < depth; s++, j++) {
        UNROLLED for (int v = 0; v < span; v++)
            sums[v] += a[j * column_step] * v_load(b + j * width + v * LANES);
    }
    UNROLLED for (int i = 0; i < height; i++) {
        UNROLLED for (int v = 0; v < span; v++) {
            vec total = v_load(c + i * width + v * LANES);
            UNROLLED for (int s = 0; s < strands; s++) total += sums[(s * height + i) * span + v];
            v_store(c + i * width + v * LANES, total);
        }
    }
}

INLINE void product_panel(int height, int span, ptrdiff_t n_rows, ptrdiff_t depth, ptrdiff_t width,
                          const real *a, ptrdiff_t row_step, ptrdiff_t column_step, const real *b,
                          real *c) {
    ptrdiff_t i = 0;
    for (; i + height <= n_rows; i += height)
        product_patch(height, span, 1, depth, width, a + i * row_step, row_step, column_step, b,
                      c + i * width, (n_rows + i) * depth - i);
    for (; height > 4 && i + 4 <= n_rows; i += 4)
        product_patch(4, span, 1, depth, width, a + i * row_step, row_step, column_step, b,
                      c + i * width, (n_rows + i) * depth - i);
    for (; i < n_rows; i++)
        product_patch(1, span, 4, depth, width, a + i * row_step, row_step, column_step, b,
                      c + i * width, 0);
}

INLINE void product(ptrdiff_t n_rows, ptrdiff_t depth, ptrdiff_t width, const real *a,
                    ptrdiff_t row_step, ptrdiff_t column_step, const real *b, real *c) {
    for (ptrdiff_t k = 0; k < width;) {
        ptrdiff_t left = (width - k) / LANES;
        if (left == 1) {
            product_panel(8, 1, n_rows, depth, width, a, row_step, column_step, b + k, c + k);
            k += LANES;
        } else if (HAS_32_REGISTERS && left == 5) {
            product_panel(4, 5, n_rows, depth, width, a, row_step, column_step, b + k, c + k);
            k += 5 * LANES;
        } else if (left == 3) {
            product_panel(HAS_32_REGISTERS ? 8 : 4, 3, n_rows, depth, width, a, row_step,
                          column_step, b + k, c + k);
            k += 3 * LANES;
        } else {
            product_panel(HAS_32_REGISTERS ? 8 : 6, 2, n_rows, depth, width, a, row_step,
                          column_step, b + k, c + k);
            k += 2 * LANES;
        }
    }
}

/* One of the steps is one. Knowing which frees the registers that would hold addresses. */
static void add_product(ptrdiff_t n_rows, ptrdiff_t depth, ptrdiff_t width, const real *a,
                        ptrdiff_t row_step, ptrdiff_t column_step, const real *b, real *c) {
    if (row_step == 1) product(n_rows, depth, width, a, 1, column_step, b, c);
    else product(n_rows, depth, width, a, row_step, 1, b, c);
}

static void add_gram(ptrdiff_t order, ptrdiff_t depth, ptrdiff_t width, const real *a, real *c) {
    ptrdiff_t k = width / LANES % 2 * LANES; /* an odd vector goes where the triangle is lowest */
    if (k) product_panel(8, 1, k < order ? k : order, depth, width, a, 1, width, a, c);
    for (; k < width; k += 2 * LANES) {
        const ptrdiff_t n_rows = k + 2 * LANES < order ? k + 2 * LANES : order;
        product_panel(6, 2, n_rows, depth, width, a, 1, width, a + k, c + k);
    }
}

/* A patch of `height` rows and `span` classes of c += a b', with vectors along the depth. */
INLINE void dots_patch(int height, int span, ptrdiff_t depth, ptrdiff_t width, const real *a,
                       const real *b, ptrdiff_t b_step, real *c) {
    vec sums[12];
    UNROLLED for (int s = 0; s < height * span; s++) sums[s] = v_splat(0);
    ptrdiff_t whole = depth - depth % LANES;
    for (ptrdiff_t j = 0; j < whole; j += LANES) {
        UNROLLED for (int k = 0; k < span; k++) {
            vec weights = v_load(b + k * b_step + j);
            UNROLLED for (int i = 0; i < height; i++)
                sums[i * span + k] += weights * v_load(a + i * depth + j);
        }
    }
    UNROLLED for (int i = 0; i < height; i++) {
        UNROLLED for (int k = 0; k < span; k++)
            c[i * width + k] += v_first(v_sum_lanes(sums[i * span + k]));
    }
    for (ptrdiff_t j = whole; j < depth; j++) {
        UNROLLED for (int i = 0; i < height; i++) {
            UNROLLED for (int k = 0; k < span; k++)
                c[i * width + k] += a[i * depth + j] * b[k * b_step + j];
        }
    }
}

INLINE void dots_panel(int height, ptrdiff_t depth, ptrdiff_t n_classes, ptrdiff_t width,
                       const real *a, const real *b, ptrdiff_t b_step, real *c) {
    ptrdiff_t k = 0;
    for (; k + 4 <= n_classes; k += 4)
        dots_patch(height, 4, depth, width, a, b + k * b_step, b_step, c + k);
    for (; k + 2 <= n_classes; k += 2)
        dots_patch(height, 2, depth, width, a, b + k * b_step, b_step, c + k);
    if (k < n_classes) dots_patch(height, 1, depth, width, a, b + k * b_step, b_step, c + k);
}

static void add_dots(ptrdiff_t n_rows, ptrdiff_t depth, ptrdiff_t n_classes, ptrdiff_t width,
                     const real *a, const real *b, ptrdiff_t b_step, real *c) {
    ptrdiff_t i = 0;
    for (; i + 3 <= n_rows; i += 3)
        dots_panel(3, depth, n_classes, width, a + i * depth, b, b_step, c + i * width);
    for (; i < n_rows; i++)
        dots_panel(1, depth, n_classes, width, a + i * depth, b, b_step, c + i * width);
}
