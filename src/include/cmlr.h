/* libcmlr: softmax regression models, and their likelihood. C99 or C++; needs only libc and libm.
 *
 * A model never changes, so any number of threads may score with it at once. Scoring takes under
 * 64 KiB of stack. It allocates nothing, except for a record of a model that computes its features.
 * The library never prints or exits.
 */
#ifndef CMLR_H
#define CMLR_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Rises only if a program built against an older header could stop working. */
#define CMLR_ABI_VERSION 1

#if defined(CMLR_EXPORTS) && defined(_WIN32)
#define CMLR_API __declspec(dllexport)
#elif defined(CMLR_EXPORTS) && defined(__GNUC__)
#define CMLR_API __attribute__((visibility("default")))
#else
#define CMLR_API
#endif

typedef enum {
    CMLR_OK = 0,
    CMLR_BAD_ARGUMENT = 1,
    CMLR_WRONG_SHAPE = 2,
    CMLR_NOT_FINITE = 3,
    CMLR_OVERFLOW = 4,
    CMLR_BAD_SPARSE = 5,
    CMLR_NO_MEMORY = 6,
    CMLR_TOO_LARGE = 7,
    CMLR_UNKNOWN_ISA = 8,
    CMLR_CANNOT_READ = 9,
    CMLR_NOT_A_MODEL = 10,
    CMLR_NEWER_FORMAT = 11,
    CMLR_TRUNCATED = 12,
    CMLR_BAD_CHECKSUM = 13,
    CMLR_MALFORMED = 14,
    CMLR_UNKNOWN_NAME = 15,
    CMLR_MISSING_COLUMN = 16,
    CMLR_REPEATED_COLUMN = 17,
    CMLR_UNSEEN_LEVEL = 18,
    CMLR_WRONG_TYPE = 19,
    CMLR_CANNOT_WRITE = 20,
    CMLR_SHORT_BUFFER = 21,
    CMLR_BAD_TEXT = 22,
    CMLR_TEXT_TOO_LONG = 23,
    CMLR_OUT_OF_DOMAIN = 24
} cmlr_status;

/* The CMLR_ABI_VERSION that the library was built with. */
CMLR_API int cmlr_abi_version(void);

/* A sentence that names the cause. It is never NULL and need not be freed. */
CMLR_API const char *cmlr_status_message(cmlr_status status);

/* ---- Models. On failure *model_out is NULL. Nothing that is passed in is kept. ---- */

typedef struct cmlr_model cmlr_model;

CMLR_API cmlr_status cmlr_model_load(const char *path, cmlr_model **model_out);
CMLR_API cmlr_status cmlr_model_load_memory(const void *bytes, size_t size, cmlr_model **model_out);

/* coef is (n_classes, n_features), row-major. intercept has n_classes entries, or is NULL. */
CMLR_API cmlr_status cmlr_model_create_f64(
    const double *coef, const double *intercept, size_t n_classes, size_t n_features,
    cmlr_model **model_out);
CMLR_API cmlr_status cmlr_model_create_f32(
    const float *coef, const float *intercept, size_t n_classes, size_t n_features,
    cmlr_model **model_out);

/* Writes a model file. An older one at `path` stays whole until the new one is. */
CMLR_API cmlr_status cmlr_model_save(const cmlr_model *model, const char *path);

/* The same bytes. *size_out gets their count even if it is above `capacity`, which gives
 * CMLR_SHORT_BUFFER. To ask for the count alone, pass NULL and zero. */
CMLR_API cmlr_status cmlr_model_save_memory(
    const cmlr_model *model, void *bytes_out, size_t capacity, size_t *size_out);

/* Accepts NULL. */
CMLR_API void cmlr_model_free(cmlr_model *model);

CMLR_API size_t cmlr_model_n_features(const cmlr_model *model);
CMLR_API size_t cmlr_model_n_classes(const cmlr_model *model);

/* A model whose file has int8 coefficients counts as float32, and scores through the same calls. */
CMLR_API int cmlr_model_is_float32(const cmlr_model *model);

/* Whether the model scores NaN as a missing value. Any other refuses it with CMLR_NOT_FINITE.
 * For a missing level, set the column's first feature to NaN, and the others to zero or NaN.
 * A model's file may name numbers, such as -999, that count as NaN in its numeric features. If
 * zero is one of them, sparse rows are a CMLR_BAD_ARGUMENT. */
CMLR_API int cmlr_model_imputes(const cmlr_model *model);

/* Copies of the numbers, shaped as for cmlr_model_create. Either output may be NULL. */
CMLR_API cmlr_status cmlr_model_coefficients_f64(
    const cmlr_model *model, double *coef_out, double *intercept_out,
    size_t n_classes, size_t n_features);
CMLR_API cmlr_status cmlr_model_coefficients_f32(
    const cmlr_model *model, float *coef_out, float *intercept_out,
    size_t n_classes, size_t n_features);

/* ---- Names: UTF-8 that lives as long as the model, or NULL where there is none. ----
 *
 * A numeric column is one feature. A categorical column has a feature for each of its levels,
 * all with the column's name: set that of the row's level to one, and the others to zero.
 */

CMLR_API const char *cmlr_model_class_name(const cmlr_model *model, size_t label);
CMLR_API const char *cmlr_model_feature_name(const cmlr_model *model, size_t feature);
CMLR_API const char *cmlr_model_feature_level(const cmlr_model *model, size_t feature);

/* The position of a numeric column (level is NULL), or of a level of a categorical one. */
CMLR_API cmlr_status cmlr_model_find_feature(
    const cmlr_model *model, const char *name, const char *level, size_t *feature_out);

/* Whether a record's unseen level adds nothing to the scores, and is no error. */
CMLR_API int cmlr_model_ignores_unseen(const cmlr_model *model);

/* A hash of the count of features, and of their columns and levels in order. Positions that were
 * found in one model hold in any other with the same fingerprint. It is the same on every platform
 * and in every release. It guards against accidents, and not against forgery. */
CMLR_API uint64_t cmlr_model_fingerprint(const cmlr_model *model);

/* ---- Scoring ----
 *
 * Matrices are row-major and packed, and outputs must not overlap x. The caller states both
 * widths, so a model of another shape is an error and not an overrun. Either precision works on
 * any model; the arithmetic is float only if both are. A label is a class's position. The top k
 * come best first, and ties go to the earlier class. After a failure the outputs mean nothing.
 */

CMLR_API cmlr_status cmlr_predict_labels_f64(
    const cmlr_model *model, const double *x, size_t n_rows, size_t n_features,
    int64_t *labels_out);
CMLR_API cmlr_status cmlr_predict_labels_f32(
    const cmlr_model *model, const float *x, size_t n_rows, size_t n_features,
    int64_t *labels_out);
CMLR_API cmlr_status cmlr_predict_scores_f64(
    const cmlr_model *model, const double *x, size_t n_rows, size_t n_features,
    double *scores_out, size_t n_classes);
CMLR_API cmlr_status cmlr_predict_scores_f32(
    const cmlr_model *model, const float *x, size_t n_rows, size_t n_features,
    float *scores_out, size_t n_classes);
CMLR_API cmlr_status cmlr_predict_proba_f64(
    const cmlr_model *model, const double *x, size_t n_rows, size_t n_features,
    double *proba_out, size_t n_classes);
CMLR_API cmlr_status cmlr_predict_proba_f32(
    const cmlr_model *model, const float *x, size_t n_rows, size_t n_features,
    float *proba_out, size_t n_classes);
CMLR_API cmlr_status cmlr_predict_log_proba_f64(
    const cmlr_model *model, const double *x, size_t n_rows, size_t n_features,
    double *log_proba_out, size_t n_classes);
CMLR_API cmlr_status cmlr_predict_log_proba_f32(
    const cmlr_model *model, const float *x, size_t n_rows, size_t n_features,
    float *log_proba_out, size_t n_classes);
CMLR_API cmlr_status cmlr_predict_top_k_f64(
    const cmlr_model *model, const double *x, size_t n_rows, size_t n_features,
    int64_t *labels_out, double *proba_out, size_t k);
CMLR_API cmlr_status cmlr_predict_top_k_f32(
    const cmlr_model *model, const float *x, size_t n_rows, size_t n_features,
    int64_t *labels_out, float *proba_out, size_t k);

/* Sparse rows. Row i holds the values from indptr[i] up to indptr[i + 1], in any order. */
typedef struct {
    size_t n_rows, n_features, n_stored;
    const int32_t *indptr;  /* n_rows + 1 */
    const int32_t *indices; /* n_stored */
    const double *values;   /* n_stored */
} cmlr_csr_f64;

typedef struct {
    size_t n_rows, n_features, n_stored;
    const int32_t *indptr;
    const int32_t *indices;
    const float *values;
} cmlr_csr_f32;

CMLR_API cmlr_status cmlr_predict_labels_csr_f64(
    const cmlr_model *model, const cmlr_csr_f64 *x, int64_t *labels_out);
CMLR_API cmlr_status cmlr_predict_labels_csr_f32(
    const cmlr_model *model, const cmlr_csr_f32 *x, int64_t *labels_out);
CMLR_API cmlr_status cmlr_predict_scores_csr_f64(
    const cmlr_model *model, const cmlr_csr_f64 *x, double *scores_out, size_t n_classes);
CMLR_API cmlr_status cmlr_predict_scores_csr_f32(
    const cmlr_model *model, const cmlr_csr_f32 *x, float *scores_out, size_t n_classes);
CMLR_API cmlr_status cmlr_predict_proba_csr_f64(
    const cmlr_model *model, const cmlr_csr_f64 *x, double *proba_out, size_t n_classes);
CMLR_API cmlr_status cmlr_predict_proba_csr_f32(
    const cmlr_model *model, const cmlr_csr_f32 *x, float *proba_out, size_t n_classes);
CMLR_API cmlr_status cmlr_predict_log_proba_csr_f64(
    const cmlr_model *model, const cmlr_csr_f64 *x, double *log_proba_out, size_t n_classes);
CMLR_API cmlr_status cmlr_predict_log_proba_csr_f32(
    const cmlr_model *model, const cmlr_csr_f32 *x, float *log_proba_out, size_t n_classes);
CMLR_API cmlr_status cmlr_predict_top_k_csr_f64(
    const cmlr_model *model, const cmlr_csr_f64 *x,
    int64_t *labels_out, double *proba_out, size_t k);
CMLR_API cmlr_status cmlr_predict_top_k_csr_f32(
    const cmlr_model *model, const cmlr_csr_f32 *x,
    int64_t *labels_out, float *proba_out, size_t k);

#define CMLR_MAX_TEXT (1 << 24) /* bytes */

/* A named value. `level` is a level or a text, in UTF-8, or NULL for a number.
 * A missing value is NULL with NaN, a blank text, or
 * a number or text that the model's file names as missing. */
typedef struct {
    const char *name;
    const char *level;
    double number;
} cmlr_field;

/* Scores one record, which has a field for each column that the model uses. Fields come in any
 * order. Others are ignored, such as one for a column whose coefficients are all zero. A model with
 * no columns gives CMLR_UNKNOWN_NAME.
 *
 * A model may compute its features, such as a text's words or a number's spline. Only this call
 * does that: the others take the features themselves, which then have no names. It allocates a few
 * kilobytes, and more in proportion to the texts' lengths and the count of non-zero features. It
 * frees them before it returns. A model of one unnamed text calls that column "text".
 */
CMLR_API cmlr_status cmlr_predict_proba_record(
    const cmlr_model *model, const cmlr_field *fields, size_t n_fields,
    double *proba_out, size_t n_classes);

/* ---- The likelihood ----
 *
 * The result is sum_i weight_i log p(y_i | x_i), where p = softmax(W x_i). W is (n_classes,
 * n_features), as is the gradient, which points uphill. For intercepts, give x a column of ones.
 * y holds each row's class as its position. Weights are not negative, or NULL for ones.
 *
 * These check their input, keep no state and run on the calling thread. For the call they allocate
 * up to four times W and 384 rows of scores, with the classes rounded up to whole vectors. After a
 * failure the outputs mean nothing.
 */

CMLR_API cmlr_status cmlr_log_likelihood_f64(
    const double *W, const double *x, const int32_t *y, const double *weight,
    size_t n_rows, size_t n_features, size_t n_classes, double *result_out);
CMLR_API cmlr_status cmlr_log_likelihood_f32(
    const float *W, const float *x, const int32_t *y, const double *weight,
    size_t n_rows, size_t n_features, size_t n_classes, double *result_out);
CMLR_API cmlr_status cmlr_gradient_f64(
    const double *W, const double *x, const int32_t *y, const double *weight,
    size_t n_rows, size_t n_features, size_t n_classes, double *gradient_out);
CMLR_API cmlr_status cmlr_gradient_f32(
    const float *W, const float *x, const int32_t *y, const double *weight,
    size_t n_rows, size_t n_features, size_t n_classes, float *gradient_out);
CMLR_API cmlr_status cmlr_log_likelihood_and_gradient_f64(
    const double *W, const double *x, const int32_t *y, const double *weight,
    size_t n_rows, size_t n_features, size_t n_classes, double *result_out, double *gradient_out);
CMLR_API cmlr_status cmlr_log_likelihood_and_gradient_f32(
    const float *W, const float *x, const int32_t *y, const double *weight,
    size_t n_rows, size_t n_features, size_t n_classes, double *result_out, float *gradient_out);

CMLR_API cmlr_status cmlr_log_likelihood_csr_f64(
    const double *W, const cmlr_csr_f64 *x, const int32_t *y, const double *weight,
    size_t n_classes, double *result_out);
CMLR_API cmlr_status cmlr_log_likelihood_csr_f32(
    const float *W, const cmlr_csr_f32 *x, const int32_t *y, const double *weight,
    size_t n_classes, double *result_out);
CMLR_API cmlr_status cmlr_gradient_csr_f64(
    const double *W, const cmlr_csr_f64 *x, const int32_t *y, const double *weight,
    size_t n_classes, double *gradient_out);
CMLR_API cmlr_status cmlr_gradient_csr_f32(
    const float *W, const cmlr_csr_f32 *x, const int32_t *y, const double *weight,
    size_t n_classes, float *gradient_out);
CMLR_API cmlr_status cmlr_log_likelihood_and_gradient_csr_f64(
    const double *W, const cmlr_csr_f64 *x, const int32_t *y, const double *weight,
    size_t n_classes, double *result_out, double *gradient_out);
CMLR_API cmlr_status cmlr_log_likelihood_and_gradient_csr_f32(
    const float *W, const cmlr_csr_f32 *x, const int32_t *y, const double *weight,
    size_t n_classes, double *result_out, float *gradient_out);

#ifdef __cplusplus
}
#endif

#endif
