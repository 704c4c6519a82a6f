#include "score.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "ranking.h"

enum {
    TILE_BYTES = 32 * 1024,  /* of scores */
    STAGE_BYTES = 16 * 1024, /* of features that are converted at a time */
    TILE_ROWS = 96,          /* at most; a multiple of every target's lanes */
    PATCH_ROWS = 8,          /* a multiple of every product patch's height */
    SHARING_ROWS = 16,       /* fewer than these would wait for the weights that they share */
    CHUNK_STEP = 96,         /* a multiple of the classes in every target's panel */
    CACHED = 64 * 1024       /* weights that stay in the level 2 cache from tile to tile */
};

static ptrdiff_t smaller(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

static int64_t index_at(const cmlr_input *x, const void *array, int64_t at) {
    return x->has_int64_indices ? ((const int64_t *)array)[at] : ((const int32_t *)array)[at];
}

static double stored_at(const cmlr_input *x, int64_t at) {
    return cmlr_number_at(x->matrix.data, x->matrix.is_float32, at);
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

/* Whether the indices of sparse rows can be trusted. It notes where each row ends. */
static int is_well_formed(const cmlr_input *x, ptrdiff_t first_row, ptrdiff_t n_rows,
                          int64_t *ends) {
    for (ptrdiff_t i = 0; i <= n_rows; i++) {
        ends[i] = index_at(x, x->indptr, first_row + i);
        if (ends[i] < (i ? ends[i - 1] : 0) || ends[i] > x->n_stored) return 0;
    }
    const ptrdiff_t count = ends[n_rows] - ends[0];
    if (!x->matrix.n_columns) return !count;
    /* The top bit shows an index below zero, or above the last. */
    const uint32_t last = (uint32_t)smaller(x->matrix.n_columns, INT32_MAX) - 1;
    if (x->has_int64_indices) {
        uint64_t bits = 0;
        const uint64_t *indices = (const uint64_t *)x->indices + ends[0];
        for (ptrdiff_t s = 0; s < count; s++) bits |= indices[s] | (last - indices[s]);
        return !(bits >> 63);
    }
    uint32_t bits = 0;
    const uint32_t *indices = (const uint32_t *)x->indices + ends[0];
    for (ptrdiff_t s = 0; s < count; s++) bits |= indices[s] | (last - indices[s]);
    return !(bits >> 31);
}

/* The classes of a tile that has room for `capacity` scores: all, if that leaves it enough rows. */
static ptrdiff_t choose_chunk(const cmlr_weights *w, ptrdiff_t n_rows, int32_t capacity) {
    if (w->starts) return smaller(w->n_classes, CMLR_SPARSE_CHUNK);
    if (w->n_classes * smaller(n_rows, SHARING_ROWS) <= capacity) return w->n_classes;
    const ptrdiff_t n_steps = capacity / CHUNK_STEP / (int32_t)smaller(n_rows, TILE_ROWS);
    return n_steps ? n_steps * CHUNK_STEP : CHUNK_STEP;
}

/* Whether to read dense weights in panels. Those leave lanes empty unless the classes fill whole
   vectors, while a sum along the features costs about five more multiplications at its end. */
static int prefers_panels(const cmlr_weights *w, const cmlr_input *x, int is_float32) {
    if (!w->packed || x->indptr || x->matrix.n_rows < PATCH_ROWS) return w->packed != NULL;
    const double along_classes = (double)cmlr_width(w->fitted, w->n_classes, is_float32) /
                                 cmlr_width(w->fitted, 1, is_float32) * w->n_features;
    const double per_class = (double)w->n_features / cmlr_width(w->widest, 1, is_float32) + 5;
    return along_classes < 1.1 * per_class * w->n_classes;
}

/* Each CUTOFF is the lowest score whose exponential is a normal number. */
#define REAL float
#define KERNELS cmlr_kernels_f32
#define NAMED(name) name##_f32
#define CUTOFF -87.0f
#include "results.h"

#define REAL double
#define KERNELS cmlr_kernels_f64
#define NAMED(name) name##_f64
#define CUTOFF -708.0
#include "results.h"

cmlr_status cmlr_score_rows(const cmlr_weights *w, const cmlr_input *x, const cmlr_output *out,
                            ptrdiff_t start, ptrdiff_t stop) {
    return w->is_float32 && x->matrix.is_float32
               ? score_f32(w->widest->f32, w->fitted->f32, w, x, out, start, stop)
               : score_f64(w->widest->f64, w->fitted->f64, w, x, out, start, stop);
}

cmlr_status cmlr_score(const cmlr_weights *w, const cmlr_input *x, const cmlr_output *out) {
    return cmlr_score_rows(w, x, out, 0, x->matrix.n_rows);
}

double cmlr_score_cost(const cmlr_weights *w, const cmlr_input *x) {
    double per_value = x->indptr ? 1 + 0.06 * w->n_vectors : 0.1 + 0.02 * w->n_vectors;
    if (w->starts) per_value = (x->indptr ? 3 : 0.1) + 0.4 * w->n_entries / w->n_features;
    const double cost = per_value * x->n_stored + (double)x->matrix.n_rows * w->n_classes;
    return w->is_float32 && x->matrix.is_float32 ? cost : 2 * cost;
}
