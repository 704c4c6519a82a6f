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

/* The classes of a tile that has room for `capacity` scores: all, if that leaves it enough rows. */
static ptrdiff_t choose_chunk(const cmlr_weights *w, ptrdiff_t n_rows, int32_t capacity) {
    if (w->starts) return smaller(w->n_classes, CMLR_SPARSE_CHUNK);
    if (w->n_classes * smaller(n_rows, SHARING_ROWS) <= capacity) return w->n_classes;
    const ptrdiff_t n_steps = capacity / CHUNK_STEP / (int32_t)smaller(n_rows, TILE_ROWS);
    return n_steps ? n_steps * CHUNK_STEP : CHUNK_STEP;
}

/* Whether to read dense weights in panels. Those leave lanes empty unless the classes fill whole
   vectors, while a sum along the features costs about five more multiplications at its end. It also
   loads the rows as unaligned vectors, and one as wide as a cache line always spans two. Only that
   makes it pay to pack, as they are read, weights that have no panels. */
static int prefers_panels(const cmlr_weights *w, const cmlr_input *x, int is_float32) {
    if (x->indptr || x->matrix.n_rows < PATCH_ROWS) return w->packed != NULL;
    const int splits_lines = cmlr_width(w->widest, 1, 1) * sizeof(float) == CMLR_ALIGNMENT;
    const int may_pack = splits_lines && w->by_class && w->n_vectors > 1 &&
                         (int)w->type == is_float32 && x->matrix.n_rows >= SHARING_ROWS;
    const double along_classes = (double)cmlr_width(w->fitted, w->n_classes, is_float32) /
                                 cmlr_width(w->fitted, 1, is_float32) * w->n_features;
    const double per_class = (double)w->n_features / cmlr_width(w->widest, 1, is_float32) + 5;
    return (w->packed || may_pack) &&
           along_classes < (splits_lines ? 1.9 : 1.1) * per_class * w->n_classes;
}

/* The position of a feature among some rising ones, or -1. */
static ptrdiff_t find_feature(const uint32_t *features, ptrdiff_t count, ptrdiff_t feature) {
    ptrdiff_t low = 0, high = count;
    while (low < high) {
        const ptrdiff_t middle = (low + high) / 2;
        if (features[middle] < feature) low = middle + 1;
        else high = middle;
    }
    return low < count && features[low] == feature ? low : -1;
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
    return cmlr_scores_in_float(w, x)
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
    return cmlr_scores_in_float(w, x) ? cost : 2 * cost;
}
