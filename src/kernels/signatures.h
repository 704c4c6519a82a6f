/* The kernel table for one precision. kernels.h includes this once for each REAL. */
typedef struct {
    ptrdiff_t lanes;

    /* c (n_rows, width) += a (n_rows, depth) b (depth, width).
       a[i, j] is a[i * row_step + j * column_step], and one of the two steps is one. */
    void (*add_product)(ptrdiff_t n_rows, ptrdiff_t depth, ptrdiff_t width, const REAL *a,
                        ptrdiff_t row_step, ptrdiff_t column_step, const REAL *b, REAL *c);

    /* c (order, width) += a' a, for a (depth, width). Only its upper triangle is complete. */
    void (*add_gram)(ptrdiff_t order, ptrdiff_t depth, ptrdiff_t width, const REAL *a, REAL *c);

    /* scores (n_rows, width) += x coef', for dense or sparse rows. That spoils the padding, and
       NaN or infinity in a row spoils its scores. The first also fetches the next rows, or else
       the next coefficients if those `are_streamed` from memory. */
    void (*add_dense_scores)(const cmlr_coef *coef, const cmlr_block *x, int are_streamed,
                             ptrdiff_t width, REAL *scores);
    void (*add_sparse_scores)(const cmlr_coef *coef, cmlr_pattern x, const REAL *values,
                              ptrdiff_t width, REAL *scores);

    /* c (n_rows, width) += a b, for a sparse a. */
    void (*add_sparse_product)(cmlr_pattern a, const REAL *values, ptrdiff_t width, const REAL *b,
                               REAL *c);

    /* c (columns of a, width) += a' b, for a sparse a. */
    void (*add_sparse_transposed)(cmlr_pattern a, const REAL *values, ptrdiff_t width,
                                  const REAL *b, REAL *c);

    /* c (n_rows) += a b, and c (n_columns) += a' b, for a vector b. */
    void (*add_row_dots)(cmlr_rows a, const REAL *values, const REAL *b, REAL *c);
    void (*add_row_multiples)(cmlr_rows a, const REAL *values, const REAL *b, REAL *c);

    /* Copies `row` (width) into each row of out (n_rows, width). */
    void (*repeat_row)(ptrdiff_t n_rows, ptrdiff_t width, const REAL *row, REAL *out);

    /* Copies padded (n_rows, width) to packed out (n_rows, n_classes). */
    void (*remove_padding)(ptrdiff_t n_rows, ptrdiff_t n_classes, ptrdiff_t width,
                           const REAL *padded, REAL *out);

    /* Subtracts from each row of scores its maximum, and sets the padding to minus infinity.
       Returns whether every result is finite. */
    int (*subtract_max)(ptrdiff_t n_rows, ptrdiff_t n_classes, ptrdiff_t width, REAL *scores);

    /* From the result of subtract_max: proba_out[i] = weight[i] * softmax(scores[i]), with zero
       wherever a score is below `cutoff`, and rest_out[i] = sum(exp(scores[i])) - 1.
       weight may be NULL, and proba_out may be scores. */
    void (*softmax)(ptrdiff_t n_rows, ptrdiff_t width, const REAL *scores, const REAL *weight,
                    REAL cutoff, REAL *proba_out, REAL *rest_out);

    /* The same probabilities alone, in packed out (n_rows, n_classes). It spoils the scores. */
    void (*write_softmax)(ptrdiff_t n_rows, ptrdiff_t n_classes, ptrdiff_t width, REAL *scores,
                          REAL cutoff, REAL *out);

    /* Finds each row's greatest score, and sets the padding to minus infinity. Returns whether all
       the scores are finite. */
    int (*row_maxima)(ptrdiff_t n_rows, ptrdiff_t n_classes, ptrdiff_t width, REAL *scores,
                      REAL *maxima_out);

    /* After row_maxima: where each row first has its maximum. */
    void (*locate_maxima)(ptrdiff_t n_rows, ptrdiff_t width, const REAL *scores, const REAL *maxima,
                          REAL *positions_out);

    /* After row_maxima, a softmax that comes in chunks: takes these scores into each row's `top`
       score and its rest = sum(exp(scores - top)) - 1. They start as minus infinity and -1. */
    void (*add_exponentials)(ptrdiff_t n_rows, ptrdiff_t width, const REAL *scores,
                             const REAL *maxima, REAL cutoff, REAL *top, double *rest);

    /* Turns rows of `count` scores, at least a vector of them, into exp(scores - top) / total, or
       if `is_log` into scores - top - total. */
    void (*normalise)(ptrdiff_t n_rows, ptrdiff_t count, const REAL *top, const REAL *total,
                      int is_log, REAL cutoff, REAL *scores);

    /* Turns such rows into their softmax, given only each one's greatest score. */
    void (*finish_softmax)(ptrdiff_t n_rows, ptrdiff_t count, const REAL *top, REAL cutoff,
                           REAL *scores);

    /* The start of the first vector from `start` on with a score above `least`, or else `width`. */
    ptrdiff_t (*next_above)(ptrdiff_t start, ptrdiff_t width, const REAL *scores, REAL least);

    /* For two classes, from the second's score z: its probability, the first's, and exp(-|z|),
       which is zero below `cutoff`. All have room for `count` rounded up to whole lanes. */
    void (*logistic)(ptrdiff_t count, const REAL *scores, REAL cutoff, REAL *proba_out,
                     REAL *other_out, REAL *rest_out);

    /* out = log(1 + x) for x >= 0. Both have room for `count` rounded up to whole lanes. */
    void (*log_one_plus)(ptrdiff_t count, const REAL *x, REAL *out);

    /* Turns softmax's weighted probabilities into w (p - t), where t marks each row's code, and
       returns the rows' weighted loss. log_total is log(1 + rest). */
    double (*subtract_codes)(ptrdiff_t n_rows, ptrdiff_t width, const int32_t *codes,
                             const double *weight, const REAL *scores, const REAL *rest,
                             const REAL *log_total, REAL *proba);

    /* out[i, k] = weight[i] * proba[i, k] * (1 - proba[i, k]), accurate also near one. */
    void (*variances)(ptrdiff_t n_rows, ptrdiff_t width, const REAL *proba, const double *weight,
                      REAL *out);

    /* Turns changes u in the scores into w (q - p), where q = p (1 + c) and c = u - p.u, clipped at
       `floor`. `weighted` holds w p. With a floor of -1, q is a probability: the result then bounds
       the sum of w KL(q | p), and *loss_share rises to the greatest -c where p is above `least`. */
    double (*tilt)(ptrdiff_t n_rows, ptrdiff_t width, const REAL *weighted, const REAL *weight,
                   REAL floor, REAL least, REAL *change, double *loss_share);

    /* Packed out[i, j] = (x[i, j] - shift[j]) * scale[j], computed in double.
       Without a shift, it is a plain conversion. */
    void (*standardise)(cmlr_strided x, const double *shift, const double *scale, REAL *out);

    /* The same for `count` of the columns of x. */
    void (*standardise_some)(cmlr_strided x, ptrdiff_t count, const int32_t *columns,
                             const double *shift, const double *scale, REAL *out);

    /* Packed x[i, j] *= scale[j]. */
    void (*scale_columns)(ptrdiff_t n_rows, ptrdiff_t n_columns, const float *scale, REAL *x);

    /* Folds packed x (n_rows, n_columns) into the rows of summary (3, n_columns): each column's
       least value, greatest value and count of non-zeros. NaN or infinity makes the count NaN. */
    void (*summarise)(ptrdiff_t n_rows, ptrdiff_t n_columns, const REAL *x, double *summary);

    /* out (count, 2) = [a, b]. */
    void (*interleave)(ptrdiff_t count, const REAL *a, const REAL *b, REAL *out);

    /* out = a * b, entry by entry. */
    void (*multiply)(ptrdiff_t count, const REAL *a, const REAL *b, REAL *out);
} KERNELS;

#undef REAL
#undef KERNELS
