/* Dense products with few columns, where BLAS spends more on packing than on arithmetic.
 *
 * Each inlined patch has constant sizes, so that its sums live in three quarters of the registers.
 */

/* c += a b. The rows of b and c are b_step and c_step apart, and b has the given type. */
typedef struct {
    ptrdiff_t depth;
    const real *a;
    ptrdiff_t row_step, column_step;
    const void *b;
    cmlr_type type;
    ptrdiff_t b_step;
    real *c;
    ptrdiff_t c_step;
} operands;

/* A patch of `height` rows from `first`, and `span` vectors. A lone row has too few sums to hide
   the latency of an addition, so it deals the depth out to several `strands`. Meanwhile, the patch
   may fetch memory that is needed later: from `ahead` on, and `stride` more bytes at each step. */
INLINE void product_patch(int height, int span, int strands, operands on, ptrdiff_t first,
                          uintptr_t ahead, ptrdiff_t stride, int fetches) {
    const real *a = on.a + first * on.row_step;
    real *c = on.c + first * on.c_step;
    vec sums[24];
    UNROLLED for (int s = 0; s < strands * height * span; s++) sums[s] = v_splat(0);
    ptrdiff_t j = 0;
    for (; j + strands <= on.depth; j += strands) {
        const uintptr_t next = ahead + (uintptr_t)(j * stride);
        if (fetches && strands == 1) PREFETCH_LATER(next);
        if (fetches && strands > 1) {
            const ptrdiff_t size = strands * span * LANES * cmlr_item_size(on.type);
            UNROLLED for (ptrdiff_t at = 0; at < size; at += 64)
                PREFETCH((const void *)(next + at));
        }
        UNROLLED for (int s = 0; s < strands; s++) {
            UNROLLED for (int i = 0; i < height; i++) {
                vec factor = v_splat(a[i * on.row_step + (j + s) * on.column_step]);
                UNROLLED for (int v = 0; v < span; v++)
                    sums[(s * height + i) * span + v] +=
                        factor * v_load_at(on.b, (j + s) * on.b_step + v * LANES, on.type);
            }
        }
    }
    for (int s = 1; s < strands && j < on.depth; s++, j++) {
        const real factor = a[j * on.column_step];
        UNROLLED for (int v = 0; v < span; v++)
            sums[v] += factor * v_load_at(on.b, j * on.b_step + v * LANES, on.type);
    }
    UNROLLED for (int i = 0; i < height; i++) {
        UNROLLED for (int v = 0; v < span; v++) {
            vec total = v_load(c + i * on.c_step + v * LANES);
            UNROLLED for (int s = 0; s < strands; s++) total += sums[(s * height + i) * span + v];
            v_store(c + i * on.c_step + v * LANES, total);
        }
    }
}

INLINE void product_panel(int height, int span, ptrdiff_t n_rows, ptrdiff_t depth, ptrdiff_t width,
                          const real *a, ptrdiff_t row_step, ptrdiff_t column_step, const real *b,
                          real *c) {
    const operands on = {depth, a, row_step, column_step, b, REAL_TYPE, width, c, width};
    /* A transposed product finds its tile in cache, so memory is free to fetch the next. */
    const ptrdiff_t item = sizeof(real);
    const uintptr_t next = (uintptr_t)a + (uintptr_t)(n_rows * depth * item);
    ptrdiff_t i = 0;
    for (; i + height <= n_rows; i += height)
        product_patch(height, span, 1, on, i, next + i * depth * item, height * item,
                      row_step == 1);
    for (; height > 4 && i + 4 <= n_rows; i += 4)
        product_patch(4, span, 1, on, i, next + i * depth * item, 4 * item, row_step == 1);
    for (; i < n_rows; i++) product_patch(1, span, 4, on, i, 0, 0, 0);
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
