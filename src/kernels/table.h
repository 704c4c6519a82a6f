/* Compiles every kernel for the target that the including file describes, and fills its TABLE. */
#include "vector.h"

#include "convert.h"
#include "elementary.h"

#include "columns.h"
#include "dense.h"
#include "rows.h"
#include "softmax.h"
#include "sparse.h"

#include "chunks.h"
#include "scores.h"

END_OF_TARGET

#if REAL_BITS == 32
const cmlr_kernels_f32 TABLE =
#else
const cmlr_kernels_f64 TABLE =
#endif
    {
        .lanes = LANES,
        .add_product = add_product,
        .add_gram = add_gram,
        .add_dense_scores = add_dense_scores,
        .add_sparse_scores = add_sparse_scores,
        .add_sparse_product = add_sparse_product,
        .add_sparse_transposed = add_sparse_transposed,
        .add_row_dots = add_row_dots,
        .add_row_multiples = add_row_multiples,
        .repeat_row = repeat_row,
        .remove_padding = remove_padding,
        .subtract_max = subtract_max,
        .softmax = softmax,
        .write_softmax = write_softmax,
        .row_maxima = row_maxima,
        .locate_maxima = locate_maxima,
        .add_exponentials = add_exponentials,
        .normalise = normalise,
        .finish_softmax = finish_softmax,
        .next_above = next_above,
        .logistic = logistic,
        .log_one_plus = log_one_plus,
        .subtract_codes = subtract_codes,
        .variances = variances,
        .tilt = tilt,
        .standardise = standardise,
        .standardise_some = standardise_some,
        .scale_columns = scale_columns,
        .summarise = summarise,
        .interleave = interleave,
        .multiply = multiply,
};
