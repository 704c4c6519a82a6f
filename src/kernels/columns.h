/* Kernels that prepare features. The compiler vectorises the plain loops for each target. */

/* Calls a kernel with its type as a constant, so that each type gets a loop of its own. */
#define WITH_TYPE(kernel, type, ...)                                                               \
    switch (type) {                                                                                \
    case CMLR_FLOAT64: kernel(CMLR_FLOAT64, __VA_ARGS__); break;                                   \
    case CMLR_FLOAT32: kernel(CMLR_FLOAT32, __VA_ARGS__); break;                                   \
    case CMLR_FLOAT16: kernel(CMLR_FLOAT16, __VA_ARGS__); break;                                   \
    case CMLR_BFLOAT16: kernel(CMLR_BFLOAT16, __VA_ARGS__); break;                                 \
    case CMLR_INT16: kernel(CMLR_INT16, __VA_ARGS__); break;                                       \
    case CMLR_UINT16: kernel(CMLR_UINT16, __VA_ARGS__); break;                                     \
    case CMLR_INT8: kernel(CMLR_INT8, __VA_ARGS__); break;                                         \
    case CMLR_UINT8: kernel(CMLR_UINT8, __VA_ARGS__); break;                                       \
    case CMLR_BOOL: kernel(CMLR_BOOL, __VA_ARGS__); break;                                         \
    }

INLINE const char *row_at(cmlr_strided x, ptrdiff_t i) {
    return x.data + (x.rows ? x.rows[i] : i) * x.row_step;
}

/* A packed row. `next` is fetched meanwhile. */
INLINE void standardise_row(cmlr_type type, ptrdiff_t d, const char *row, const char *next,
                            const double *restrict shift, const double *restrict scale,
                            real *restrict out) {
    const ptrdiff_t item = cmlr_item_size(type);
    ptrdiff_t j = 0;
    for (; !shift && j + LANES <= d; j += LANES) {
        PREFETCH(next + j * item);
        v_store(out + j, v_load_at(row, j, type));
    }
    for (; !shift && j < d; j++) out[j] = (real)cmlr_read_number(row + j * item, type);
    for (; j < d; j++)
        out[j] = (real)((cmlr_read_number(row + j * item, type) - shift[j]) * scale[j]);
}

INLINE void standardise_as(cmlr_type type, cmlr_strided x, const double *restrict shift,
                           const double *restrict scale, real *restrict out) {
    const ptrdiff_t d = x.n_columns, n = x.n_rows;
    if (x.column_step == cmlr_item_size(type)) {
        for (ptrdiff_t i = 0; i < n; i++)
            standardise_row(type, d, row_at(x, i), row_at(x, lesser(i + 2, n - 1)), shift, scale,
                            out + i * d);
        return;
    }
    for (ptrdiff_t j = 0; j < d; j++) {
        for (ptrdiff_t i = 0; i < n; i++) {
            const double value = cmlr_read_number(row_at(x, i) + j * x.column_step, type);
            out[i * d + j] = (real)(shift ? (value - shift[j]) * scale[j] : value);
        }
    }
}

static void standardise(cmlr_strided x, const double *shift, const double *scale, real *out) {
    WITH_TYPE(standardise_as, x.type, x, shift, scale, out)
}

INLINE void standardise_some_as(cmlr_type type, cmlr_strided x, ptrdiff_t count,
                                const int32_t *columns, const double *shift, const double *scale,
                                real *out) {
    for (ptrdiff_t i = 0; i < x.n_rows; i++) {
        const char *row = row_at(x, i);
        for (ptrdiff_t s = 0; s < count; s++) {
            const ptrdiff_t j = columns[s];
            const double value = cmlr_read_number(row + j * x.column_step, type);
            out[i * count + s] = (real)(shift ? (value - shift[j]) * scale[j] : value);
        }
    }
}

static void standardise_some(cmlr_strided x, ptrdiff_t count, const int32_t *columns,
                             const double *shift, const double *scale, real *out) {
    WITH_TYPE(standardise_some_as, x.type, x, count, columns, shift, scale, out)
}

static void scale_columns(ptrdiff_t n_rows, ptrdiff_t n_columns, const float *restrict scale,
                          real *restrict x) {
    for (ptrdiff_t i = 0; i < n_rows; i++, x += n_columns)
        for (ptrdiff_t j = 0; j < n_columns; j++) x[j] *= scale[j];
}

INLINE void summarise_row(ptrdiff_t n_columns, const real *restrict row, double *restrict least,
                          double *restrict greatest, double *restrict count) {
    for (ptrdiff_t j = 0; j < n_columns; j++) {
        double value = row[j];
        least[j] = value < least[j] ? value : least[j];
        greatest[j] = value > greatest[j] ? value : greatest[j];
        count[j] += (value != 0 ? 1.0 : 0.0) + value * 0;
    }
}

static void summarise(ptrdiff_t n_rows, ptrdiff_t n_columns, const real *x, double *summary) {
    for (ptrdiff_t i = 0; i < n_rows; i++)
        summarise_row(n_columns, x + i * n_columns, summary, summary + n_columns,
                      summary + 2 * n_columns);
}

static void interleave(ptrdiff_t count, const real *a, const real *b, real *restrict out) {
    for (ptrdiff_t i = 0; i < count; i++) out[2 * i] = a[i], out[2 * i + 1] = b[i];
}

static void multiply(ptrdiff_t count, const real *a, const real *b, real *restrict out) {
    for (ptrdiff_t i = 0; i < count; i++) out[i] = a[i] * b[i];
}
