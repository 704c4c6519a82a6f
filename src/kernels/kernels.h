/* The numerical kernels, as one typed table per precision and instruction set.
 *
 * Kernels check nothing and allocate nothing. Matrices are row-major. A matrix with a column per
 * class is padded to `width` columns, a multiple of the table's `lanes`.
 */
#ifndef CMLR_KERNELS_H
#define CMLR_KERNELS_H

#include "types.h"

/* On Windows, GCC does not align the stack for the wide registers. */
#if defined(__GNUC__) && defined(__x86_64__) && (defined(__clang__) || !defined(_WIN32))
#define CMLR_X86_VECTORS
#endif

/* Rows of a dense matrix. Steps count bytes, as NumPy's strides do. */
typedef struct {
    const char *data;
    cmlr_type type;
    ptrdiff_t n_rows, n_columns, row_step, column_step;
    const int64_t *rows; /* which rows of data, or NULL for the first n_rows */
} cmlr_strided;

/* Where the values of some CSR rows lie. Row i starts at indices[indptr[i] - indptr[0]]. */
typedef struct {
    ptrdiff_t n_rows;
    const int64_t *indptr;
    const int32_t *indices;
} cmlr_pattern;

/* Some rows of a matrix that is CSR, or packed if the pattern has no indptr. */
typedef struct {
    cmlr_pattern pattern; /* its n_rows counts the chosen rows */
    ptrdiff_t n_columns;
    const int32_t *chosen; /* or NULL for the first ones */
} cmlr_rows;

/* A non-zero coefficient. */
typedef struct {
    int32_t feature, label;
    double value;
} cmlr_entry;

/* The coefficients of some classes, which may be of a narrower type than the arithmetic.
 *
 * Dense `values` are (n_classes, n_features), unless they are packed. They then lie in panels of
 * CMLR_PANEL_VECTORS vectors of classes, or fewer in the last. Each is a matrix with a row per
 * feature and no padding, and after the last there is room to read a vector more.
 *
 * Sparse ones are `entries`, of which those of feature j begin at starts[j].
 */
typedef struct {
    ptrdiff_t n_classes, n_features;
    int is_packed;
    int packs;      /* whether to make panels of unpacked values, as they are read */
    cmlr_type type; /* float64, float32 or int8 */
    const char *values;
    const cmlr_entry *entries;
    const int32_t *starts;
} cmlr_coef;

enum { CMLR_PANEL_VECTORS = 3 };

/* Dense rows that are `step` numbers apart, with `depth` of their features from `first` on. */
typedef struct {
    const void *values;
    ptrdiff_t n_rows, step, first, depth;
    int is_followed; /* by more rows. A prefetch past the last may walk the page table in vain. */
} cmlr_block;

#define REAL float
#define KERNELS cmlr_kernels_f32
#include "signatures.h"
#define REAL double
#define KERNELS cmlr_kernels_f64
#include "signatures.h"

typedef struct {
    const char *name;
    const cmlr_kernels_f32 *f32;
    const cmlr_kernels_f64 *f64;
} cmlr_target;

/* The targets that this processor runs, widest first; NULL past the last. */
const cmlr_target *cmlr_supported_target(size_t position);

/* The target that CMLR_ISA names, else the widest. NULL if it names none that runs here. */
const cmlr_target *cmlr_select_target(void);

/* `target`, or a narrower one if rows of n_classes numbers would leave half its lanes empty. */
const cmlr_target *cmlr_fit_target(const cmlr_target *target, ptrdiff_t n_classes, int is_float32);

/* Below these scores, products of two probabilities with weights and features would be slow
   subnormals. All sums share them, so that a row that has a slope also has its curvature. */
static inline double cmlr_sum_cutoff(int is_float32) { return is_float32 ? -30 : -200; }

/* Whether BLAS beats add_product on coefficients of this size, given tiles of many rows. */
static inline int cmlr_prefers_blas(ptrdiff_t width, size_t n_bytes) {
    return width >= (n_bytes > 160 * 1024 ? 64 : 128);
}

/* n_classes, rounded up to whole vectors. */
static inline ptrdiff_t cmlr_width(const cmlr_target *target, ptrdiff_t n_classes, int is_float32) {
    ptrdiff_t lanes = is_float32 ? target->f32->lanes : target->f64->lanes;
    return (n_classes + lanes - 1) & -lanes;
}

#endif
