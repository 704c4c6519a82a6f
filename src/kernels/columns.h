/* Kernels that prepare features. The compiler vectorises the plain loops for each target. */

/* memcpy, because NumPy arrays need not be aligned. */
INLINE double read_number(const char *at, int is_float32) {
    float narrow;
    double wide;
    if (is_float32) return memcpy(&narrow, at, sizeof narrow), narrow;
    return memcpy(&wide, at, sizeof wide), wide;
}

INLINE void standardise_from(int is_float32, int as_is, cmlr_strided x,
                             const double *restrict shift, const double *restrict scale,
                             real *restrict out) {
    const ptrdiff_t item = is_float32 ? 4 : 8, d = x.n_columns;
    if (x.column_step == item) {
        for (ptrdiff_t i = 0; i < x.n_rows; i++) {
            const char *row = x.data + (x.rows ? x.rows[i] : i) * x.row_step;
            for (ptrdiff_t j = 0; j < d; j++) {
                double value = read_number(row + j * item, is_float32);
                out[i * d + j] = (real)(as_is ? value : (value - shift[j]) * scale[j]);
            }
        }
        return;
    }
    for (ptrdiff_t j = 0; j < d; j++) {
        const char *column = x.data + j * x.column_step;
        for (ptrdiff_t i = 0; i < x.n_rows; i++) {
            double value = read_number(column + (x.rows ? x.rows[i] : i) * x.row_step, is_float32);
            out[i * d + j] = (real)(as_is ? value : (value - shift[j]) * scale[j]);
        }
    }
}

static void standardise(cmlr_strided x, const double *shift, const double *scale, real *out) {
    if (x.is_float32 && shift) standardise_from(1, 0, x, shift, scale, out);
    else if (x.is_float32) standardise_from(1, 1, x, shift, scale, out);
    else if (shift) standardise_from(0, 0, x, shift, scale, out);
    else standardise_from(0, 1, x, shift, scale, out);
}

static void standardise_some(cmlr_strided x, ptrdiff_t count, const int32_t *columns,
                             const double *shift, const double *scale, real *out) {
    for (ptrdiff_t i = 0; i < x.n_rows; i++) {
        const char *row = x.data + (x.rows ? x.rows[i] : i) * x.row_step;
        for (ptrdiff_t s = 0; s < count; s++) {
            const ptrdiff_t j = columns[s];
            const double value = read_number(row + j * x.column_step, x.is_float32);
            out[i * count + s] = (real)(shift ? (value - shift[j]) * scale[j] : value);
        }
    }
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
