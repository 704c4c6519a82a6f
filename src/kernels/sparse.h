/* Sparse products, with vectors along the classes. */

/* How many stored values ahead to fetch the matrix row that a value will touch. */
enum { LOOKAHEAD = 32 };

/* One sparse row times `span` vectors of classes. `reach` counts the values up to the end of the
   whole pattern. Transposed, `row` is scattered into the matrix; else it gathers from it, and that
   has the given type. */
INLINE void sparse_patch(int transposed, int span, ptrdiff_t count, ptrdiff_t reach,
                         const int32_t *indices, const real *values, ptrdiff_t width,
                         const void *from, cmlr_type type, real *to) {
    const ptrdiff_t item = cmlr_item_size(type);
    vec row[8];
    UNROLLED for (int v = 0; v < span; v++)
        row[v] = v_load_at(transposed ? from : to, v * LANES, REAL_TYPE);
    for (ptrdiff_t s = 0; s < count; s++) {
        if (s + LOOKAHEAD < reach) {
            const char *ahead = transposed ? to : from;
            ahead += indices[s + LOOKAHEAD] * width * item;
            UNROLLED for (int k = 0; k < span * LANES * item; k += 64) PREFETCH(ahead + k);
        }
        vec value = v_splat(values[s]);
        ptrdiff_t at = indices[s] * width;
        UNROLLED for (int v = 0; v < span; v++) {
            if (transposed)
                v_store(to + at + v * LANES, v_load(to + at + v * LANES) + value * row[v]);
            else row[v] += value * v_load_at(from, at + v * LANES, type);
        }
    }
    if (transposed) return;
    UNROLLED for (int v = 0; v < span; v++) v_store(to + v * LANES, row[v]);
}

INLINE void sparse_rows(int transposed, cmlr_pattern a, const real *values, ptrdiff_t width,
                        const real *b, real *c) {
    for (ptrdiff_t i = 0; i < a.n_rows; i++) {
        ptrdiff_t first = a.indptr[i] - a.indptr[0], count = a.indptr[i + 1] - a.indptr[i];
        ptrdiff_t reach = a.indptr[a.n_rows] - a.indptr[i];
        const real *from = transposed ? b + i * width : b;
        real *to = transposed ? c : c + i * width;
        ptrdiff_t k = 0;
#define WHILE_ROOM_FOR(span)                                                                       \
    for (; k + span * LANES <= width; k += span * LANES)                                           \
    sparse_patch(transposed, span, count, reach, a.indices + first, values + first, width,         \
                 from + k, REAL_TYPE, to + k)
        WHILE_ROOM_FOR(8);
        WHILE_ROOM_FOR(5);
        WHILE_ROOM_FOR(4);
        WHILE_ROOM_FOR(3);
        WHILE_ROOM_FOR(2);
        WHILE_ROOM_FOR(1);
#undef WHILE_ROOM_FOR
    }
}

static void add_sparse_product(cmlr_pattern a, const real *values, ptrdiff_t width, const real *b,
                               real *c) {
    sparse_rows(0, a, values, width, b, c);
}

static void add_sparse_transposed(cmlr_pattern a, const real *values, ptrdiff_t width,
                                  const real *b, real *c) {
    sparse_rows(1, a, values, width, b, c);
}
