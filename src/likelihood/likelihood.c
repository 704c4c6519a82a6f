#include "likelihood.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    TILE_BYTES = 96 * 1024, /* the features and scores of a tile stay in the level 2 cache */
    LEAST_ROWS = 48,        /* a multiple of every product patch's height, and of the lanes */
    MOST_ROWS = 192,        /* with fewer, BLAS spends too much of its time on packing */
    RUN = 16,               /* tiles whose gradient is summed in float */
    BAND = 16               /* features that are transposed at a time */
};

#define MOST_CLASSES ((size_t)1 << 20)
#define MOST_FEATURES ((size_t)1 << 28)

typedef struct {
    const cmlr_input *x;
    const int32_t *y;
    const double *weight;
    ptrdiff_t n_classes, width, height;
    cmlr_blas *blas; /* or NULL */
    double *total;   /* the gradient of the earlier runs, if it is float and there are several */
} problem;

/* Empties a run's gradient into the total: in float, a sum of many rows would lose the later ones.
   Sparse rows can have fewer entries than there are features, and then only those are visited. */
static void carry(const problem *on, ptrdiff_t start, ptrdiff_t stop, float *gradient) {
    const int32_t *indptr = on->x->indptr, *indices = on->x->indices;
    const ptrdiff_t d = on->x->matrix.n_columns, width = on->width;
    const int is_listed = indptr && indptr[stop] - indptr[start] < d;
    for (ptrdiff_t s = is_listed ? indptr[start] : 0; s < (is_listed ? indptr[stop] : d); s++) {
        const ptrdiff_t first = (is_listed ? indices[s] : s) * width;
        for (ptrdiff_t at = first; at < first + width; at++) {
            on->total[at] += gradient[at];
            gradient[at] = 0;
        }
    }
}

#define REAL float
#define KERNELS cmlr_kernels_f32
#define NAMED(name) name##_f32
#include "tiles.h"

#define REAL double
#define KERNELS cmlr_kernels_f64
#define NAMED(name) name##_f64
#include "tiles.h"

static cmlr_status check_targets(const int32_t *y, const double *weight, ptrdiff_t n_rows,
                                 ptrdiff_t n_classes) {
    for (ptrdiff_t i = 0; i < n_rows; i++) {
        if (weight && !isfinite(weight[i])) return CMLR_NOT_FINITE;
        if (y[i] < 0 || y[i] >= n_classes || (weight && weight[i] < 0)) return CMLR_BAD_ARGUMENT;
    }
    return CMLR_OK;
}

static ptrdiff_t choose_height(const cmlr_input *x, ptrdiff_t width, size_t item) {
    const size_t row_bytes = (x->n_stored / x->matrix.n_rows + 2 * width) * item;
    const size_t height = TILE_BYTES / row_bytes / LEAST_ROWS * LEAST_ROWS;
    return height < LEAST_ROWS ? LEAST_ROWS : height > MOST_ROWS ? MOST_ROWS : height;
}

cmlr_status cmlr_evaluate(const void *W, cmlr_input x, const int32_t *y, const double *weight,
                          size_t n_classes, double *result_out, void *gradient_out,
                          cmlr_blas *blas) {
    const ptrdiff_t n = x.matrix.n_rows;
    const int is_float32 = x.matrix.type == CMLR_FLOAT32;
    const size_t d = x.matrix.n_columns, item = cmlr_item_size(is_float32);
    if (n_classes > MOST_CLASSES || d > MOST_FEATURES) return CMLR_TOO_LARGE;
    if (!W || !y || !(result_out || gradient_out) || !cmlr_has_arrays(&x)) return CMLR_BAD_ARGUMENT;
    if (n < 1 || !d || !n_classes) return CMLR_WRONG_SHAPE;
    const cmlr_target *target = cmlr_select_target();
    if (!target) return CMLR_UNKNOWN_ISA;
    cmlr_status status = check_targets(y, weight, n, n_classes);
    if (status) return status;

    target = cmlr_fit_target(target, n_classes, is_float32);
    problem on = {.x = &x, .y = y, .weight = weight, .n_classes = n_classes};
    on.width = cmlr_width(target, n_classes, is_float32);
    if (!x.indptr && cmlr_prefers_blas(on.width, d * on.width * item)) on.blas = blas;
    on.height = on.blas ? MOST_ROWS : choose_height(&x, on.width, item);
    const uint64_t size = (uint64_t)on.width * item * ((gradient_out ? 2 : 1) * d + 2 * on.height);
    void *memory = size < SIZE_MAX / 2 ? malloc((size_t)size + CMLR_ALIGNMENT) : NULL;
    if (!memory) return CMLR_NO_MEMORY;
    const int carries = gradient_out && is_float32 && n > RUN * on.height;
    if (carries && !(on.total = calloc(d * on.width, sizeof *on.total)))
        return free(memory), CMLR_NO_MEMORY;
    double loss = 0;
    status = is_float32
                 ? evaluate_f32(target->f32, &on, W, cmlr_aligned(memory), &loss, gradient_out)
                 : evaluate_f64(target->f64, &on, W, cmlr_aligned(memory), &loss, gradient_out);
    free(memory), free(on.total);
    if (result_out) *result_out = -loss;
    return status;
}
