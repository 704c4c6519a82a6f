#include "score.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "ranking.h"

enum {
    TILE_SIZE = 2 * CMLR_CHUNK, /* scores in a tile */
    TILE_ROWS = 96,             /* a multiple of every target's lanes */
    PATCH_ROWS = 24,            /* a multiple of every product patch's height */
    STAGE_SIZE = 2048,          /* features converted at a time */
    ALIGNMENT = 64
};

static ptrdiff_t smaller(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

static int64_t index_at(const cmlr_input *x, const void *array, int64_t at) {
    return x->has_int64_indices ? ((const int64_t *)array)[at] : ((const int32_t *)array)[at];
}

static double stored_at(const cmlr_input *x, int64_t at) {
    const void *values = x->matrix.data;
    return x->matrix.is_float32 ? ((const float *)values)[at] : ((const double *)values)[at];
}

/* Any NaN or infinity in the input spoils its row's scores, so only a failure needs this search. */
static int is_finite(const cmlr_input *x, ptrdiff_t first_row, ptrdiff_t n_rows) {
    if (x->indptr) {
        int64_t end = index_at(x, x->indptr, first_row + n_rows);
        for (int64_t at = index_at(x, x->indptr, first_row); at < end; at++)
            if (!isfinite(stored_at(x, at))) return 0;
        return 1;
    }
    for (ptrdiff_t i = first_row; i < first_row + n_rows; i++) {
        for (ptrdiff_t j = 0; j < x->matrix.n_columns; j++) {
            const char *at = x->matrix.data + i * x->matrix.row_step + j * x->matrix.column_step;
            float narrow = 0;
            double wide = 0;
            if (x->matrix.is_float32) memcpy(&narrow, at, sizeof narrow);
            else memcpy(&wide, at, sizeof wide);
            if (!isfinite(narrow + wide)) return 0;
        }
    }
    return 1;
}

/* Each CUTOFF is the lowest score whose exponential is a normal number. */
#define REAL float
#define KERNELS cmlr_kernels_f32
#define NAMED(name) name##_f32
#define CUTOFF -87.0f
#include "tiles.h"

#define REAL double
#define KERNELS cmlr_kernels_f64
#define NAMED(name) name##_f64
#define CUTOFF -708.0
#include "tiles.h"

cmlr_status cmlr_score(const cmlr_weights *weights, const cmlr_input *input,
                       const cmlr_output *output) {
    return weights->is_float32 ? score_f32(weights->target->f32, weights, input, output)
                               : score_f64(weights->target->f64, weights, input, output);
}
