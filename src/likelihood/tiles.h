/* The loop over tiles of rows, in one precision. likelihood.c includes this once for each REAL. */

#define IS_FLOAT32 (sizeof(REAL) == sizeof(float))

/* Between W (n_classes, d) and the kernels' theta (d, width). On the way back the sign changes too,
   from the loss's gradient to the likelihood's. Returns whether all the numbers are finite. */
static inline int NAMED(transpose)(const problem *on, int is_back, const REAL *from, REAL *to) {
    const ptrdiff_t d = on->x->matrix.n_columns, width = on->width;
    int is_finite = 1;
    for (ptrdiff_t first = 0; first < d; first += BAND) {
        for (ptrdiff_t k = 0; k < on->n_classes; k++) {
            for (ptrdiff_t j = first; j < first + BAND && j < d; j++) {
                const REAL value = from[is_back ? j * width + k : k * d + j];
                to[is_back ? k * d + j : j * width + k] = is_back ? -value : value;
                is_finite &= isfinite(value) != 0;
            }
        }
    }
    return is_finite;
}

/* c += x b, or x' b if it is transposed, for the n rows of x from `first`. */
static void NAMED(multiply)(const KERNELS *kernels, const problem *on, int is_transposed,
                            ptrdiff_t first, ptrdiff_t n, const int64_t *ends, const REAL *b,
                            REAL *c) {
    const cmlr_input *x = on->x;
    const ptrdiff_t d = x->matrix.n_columns, width = on->width;
    const REAL *a = (const REAL *)(const void *)x->matrix.data + (x->indptr ? ends[0] : first * d);
    if (x->indptr) {
        const cmlr_pattern rows = {n, ends, (const int32_t *)x->indices + ends[0]};
        if (is_transposed) kernels->add_sparse_transposed(rows, a, width, b, c);
        else kernels->add_sparse_product(rows, a, width, b, c);
    } else if (on->blas) {
        on->blas(IS_FLOAT32, is_transposed, (int)(is_transposed ? d : n),
                 (int)(is_transposed ? n : d), (int)width, a, b, c);
    } else if (is_transposed) {
        kernels->add_product(d, n, width, a, 1, d, b, c);
    } else {
        kernels->add_product(n, d, width, a, d, 1, b, c);
    }
}

static cmlr_status NAMED(evaluate)(const KERNELS *kernels, const problem *on, const REAL *W,
                                   REAL *memory, double *loss, REAL *gradient_out) {
    const ptrdiff_t n_rows = on->x->matrix.n_rows, width = on->width;
    const ptrdiff_t size = on->x->matrix.n_columns * width, run = RUN * on->height;
    REAL *scores = memory, *residual = scores + on->height * width;
    REAL *theta = residual + on->height * width, *gradient = theta + size;
    memset(theta, 0, (gradient_out ? 2 : 1) * size * sizeof(REAL));
    if (!NAMED(transpose)(on, 0, W, theta)) return CMLR_NOT_FINITE;

    REAL narrow[MOST_ROWS], rest[MOST_ROWS] = {0}, log_total[MOST_ROWS];
    double weight[MOST_ROWS];
    int64_t ends[MOST_ROWS + 1];
    for (ptrdiff_t first = 0; first < n_rows; first += on->height) {
        const ptrdiff_t n = n_rows - first < on->height ? n_rows - first : on->height;
        if (on->x->indptr && !cmlr_is_well_formed(on->x, first, n, ends)) return CMLR_BAD_SPARSE;
        for (ptrdiff_t i = 0; i < n; i++)
            narrow[i] = (REAL)(weight[i] = on->weight ? on->weight[first + i] : 1);
        memset(scores, 0, n * width * sizeof(REAL));
        NAMED(multiply)(kernels, on, 0, first, n, ends, theta, scores);
        if (!kernels->subtract_max(n, on->n_classes, width, scores))
            return cmlr_is_finite(on->x, first, n) ? CMLR_OVERFLOW : CMLR_NOT_FINITE;
        kernels->softmax(n, width, scores, narrow, (REAL)cmlr_sum_cutoff(IS_FLOAT32), residual,
                         rest);
        kernels->log_one_plus(n, rest, log_total);
        *loss += kernels->subtract_codes(n, width, on->y + first, weight, scores, rest, log_total,
                                         residual);
        if (gradient_out) NAMED(multiply)(kernels, on, 1, first, n, ends, residual, gradient);
        if (on->total && (first + n) % run == 0)
            carry(on, first + n - run, first + n, (float *)gradient);
    }
    for (ptrdiff_t at = 0; on->total && at < size; at++) gradient[at] += (REAL)on->total[at];
    const int fits = !gradient_out || NAMED(transpose)(on, 1, gradient, gradient_out);
    return fits && isfinite(*loss) ? CMLR_OK : CMLR_OVERFLOW;
}

#undef IS_FLOAT32
#undef REAL
#undef KERNELS
#undef NAMED
