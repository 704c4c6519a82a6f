/* Scoring, against plain loops. */
#include "tests.h"

/* Every scoring function of one precision, dense and then sparse, against `logs`. */
#define DEFINE_COMPARE(S, REAL, TOLERANCE)                                                       \
    static void compare_##S(const cmlr_model *model, const double *rows, size_t n, size_t d,     \
                            size_t K, const double *scores, const double *logs) {                \
        REAL *x = NEW(REAL, n * d), *values = NEW(REAL, n * d), *top = NEW(REAL, n * 2);         \
        REAL *p = NEW(REAL, n * K), *log_p = NEW(REAL, n * K);                                   \
        int32_t *indptr = NEW(int32_t, n + 1), *indices = NEW(int32_t, n * d), count = 0;        \
        int64_t *labels = NEW(int64_t, n), *ranks = NEW(int64_t, n * 2);                         \
        for (size_t at = 0; at < n * d; at++) {                                                  \
            if ((x[at] = (REAL)rows[at])) values[count] = x[at], indices[count++] = at % d;      \
            indptr[at / d + 1] = count;                                                          \
        }                                                                                        \
        const cmlr_csr_##S csr = {n, d, count, indptr, indices, values};                         \
        for (int sparse = 0; sparse < 2; sparse++) {                                             \
            CHECK(!(sparse ? cmlr_predict_proba_csr_##S(model, &csr, p, K)                       \
                           : cmlr_predict_proba_##S(model, x, n, d, p, K)));                     \
            CHECK(!(sparse ? cmlr_predict_log_proba_csr_##S(model, &csr, log_p, K)               \
                           : cmlr_predict_log_proba_##S(model, x, n, d, log_p, K)));             \
            CHECK(!(sparse ? cmlr_predict_labels_csr_##S(model, &csr, labels)                    \
                           : cmlr_predict_labels_##S(model, x, n, d, labels)));                  \
            CHECK(!(sparse ? cmlr_predict_top_k_csr_##S(model, &csr, ranks, top, 2)              \
                           : cmlr_predict_top_k_##S(model, x, n, d, ranks, top, 2)));            \
            for (size_t at = 0; at < n * K; at++) {                                              \
                const size_t i = at / K, first = i * K + ranks[2 * i];                           \
                const size_t second = i * K + ranks[2 * i + 1];                                  \
                CHECK(fabs(p[at] - exp(logs[at])) < TOLERANCE);                                  \
                CHECK(fabs(log_p[at] - logs[at]) < TOLERANCE * (1 - logs[at]));                  \
                CHECK(labels[i] == ranks[2 * i] && first != second);                             \
                CHECK(logs[at] <= logs[first] && (at == first || logs[at] <= logs[second]));     \
                CHECK(fabs(top[2 * i + 1] - exp(logs[second])) < TOLERANCE);                     \
            }                                                                                    \
            CHECK(!(sparse ? cmlr_predict_scores_csr_##S(model, &csr, p, K)                      \
                           : cmlr_predict_scores_##S(model, x, n, d, p, K)));                    \
            for (size_t at = 0; at < n * K; at++) CHECK(p[at] == scores[at]);                    \
            memset(p, 0, n * K * sizeof *p), memset(log_p, 0, n * K * sizeof *p);                \
        }                                                                                        \
        x[n * d - 1] = NAN;                                                                      \
        CHECK(cmlr_predict_labels_##S(model, x, n, d, labels) == CMLR_NOT_FINITE);               \
        indices[0] = (int32_t)d;                                                                 \
        CHECK(!count || cmlr_predict_proba_csr_##S(model, &csr, p, K) == CMLR_BAD_SPARSE);       \
        free(x), free(values), free(top), free(p), free(log_p);                                  \
        free(indptr), free(indices), free(labels), free(ranks);                                  \
    }

DEFINE_COMPARE(f32, float, 2e-6)
DEFINE_COMPARE(f64, double, 1e-13)

/* One coefficient in `rarity` is drawn. With one vector, the first of two classes scores zero. */
static void test_shape(size_t n, size_t d, size_t n_vectors, int rarity) {
    const size_t K = n_vectors + (n_vectors == 1);
    double *coef = NEW(double, (d + 1) * K), *x = NEW(double, n * d), *logs = NEW(double, n * K);
    double *scores = NEW(double, n * K);
    float *narrow = NEW(float, (d + 1) * K);
    for (size_t at = 0; at < (d + 1) * K; at++) {
        const int is_zero = (n_vectors < K && (at < d || at == K * d)) || rand() % rarity;
        narrow[at] = (float)(coef[at] = is_zero ? 0 : draw());
    }
    for (size_t at = 0; at < n * d; at++) x[at] = draw();
    for (size_t i = 0; i < n; i++)
        score_row(coef, coef + K * d, x + i * d, d, K, scores + i * K, logs + i * K);
    cmlr_model *models[2];
    CHECK(!cmlr_model_create_f64(coef, coef + K * d, K, d, &models[0]));
    CHECK(!cmlr_model_create_f32(narrow, narrow + K * d, K, d, &models[1]));
    for (int m = 0; m < 2; m++) {
        compare_f32(models[m], x, n, d, K, scores, logs);
        compare_f64(models[m], x, n, d, K, scores, logs);
        cmlr_model_free(models[m]);
    }
    free(coef), free(x), free(scores), free(logs), free(narrow);
}

static void test_refusals(void) {
    const double coef[] = {1e300, 0, 0, 1}, x[] = {1e300, 1}, spoilt[] = {0, NAN};
    double p[3];
    int64_t labels[3];
    cmlr_model *model;
    CHECK(cmlr_model_create_f64(spoilt, NULL, 2, 1, &model) == CMLR_NOT_FINITE && !model);
    CHECK(cmlr_model_create_f64(coef, NULL, 1, 2, &model) == CMLR_WRONG_SHAPE);
    CHECK(cmlr_model_create_f64(coef, NULL, 2, SIZE_MAX, &model) == CMLR_TOO_LARGE);
    CHECK(cmlr_model_create_f64(NULL, NULL, 2, 2, &model) == CMLR_BAD_ARGUMENT);
    CHECK(cmlr_model_create_f64(coef, NULL, 2, 2, NULL) == CMLR_BAD_ARGUMENT);
    CHECK(cmlr_model_load("no such file", &model) == CMLR_CANNOT_READ);
    CHECK(!cmlr_model_create_f64(coef, NULL, 2, 2, &model) && !cmlr_model_class_name(model, 0));
    CHECK(cmlr_predict_proba_f64(model, x, 1, 2, p, 2) == CMLR_OVERFLOW);
    CHECK(cmlr_predict_proba_f64(model, x, 1, 1, p, 2) == CMLR_WRONG_SHAPE);
    CHECK(cmlr_predict_proba_f64(model, x, 1, 2, p, 3) == CMLR_WRONG_SHAPE);
    CHECK(cmlr_predict_top_k_f64(model, x, 1, 2, labels, p, 3) == CMLR_WRONG_SHAPE);
    CHECK(cmlr_predict_proba_f64(model, NULL, 1, 2, p, 2) == CMLR_BAD_ARGUMENT);
    CHECK(cmlr_predict_proba_f64(NULL, x, 1, 2, p, 2) == CMLR_BAD_ARGUMENT);
    CHECK(cmlr_predict_proba_csr_f64(model, NULL, p, 2) == CMLR_BAD_ARGUMENT);
    CHECK(cmlr_predict_proba_f64(model, NULL, 0, 2, NULL, 2) == CMLR_OK);
    CHECK(cmlr_predict_scores_f64(model, x, 1, 2, p, 2) == CMLR_OVERFLOW);
    CHECK(cmlr_predict_scores_f64(model, spoilt, 1, 2, p, 2) == CMLR_NOT_FINITE);
    CHECK(cmlr_predict_scores_f64(model, x, 1, 2, p, 3) == CMLR_WRONG_SHAPE);
    CHECK(cmlr_predict_scores_f64(model, x, 1, 2, NULL, 2) == CMLR_BAD_ARGUMENT);
    CHECK(cmlr_predict_scores_csr_f64(model, NULL, p, 2) == CMLR_BAD_ARGUMENT);
    CHECK(cmlr_predict_proba_record(model, NULL, 0, p, 2) == CMLR_UNKNOWN_NAME);
    cmlr_model_free(model);
    const double extremes[] = {1e308, -1e308};
    float one = 1, best[2];
    CHECK(!cmlr_model_create_f64(extremes, NULL, 2, 1, &model));
    CHECK(cmlr_predict_top_k_f32(model, &one, 1, 1, labels, best, 2) == CMLR_OVERFLOW);
    CHECK(cmlr_predict_scores_f32(model, &one, 1, 1, best, 2) == CMLR_OVERFLOW);
    for (int status = 0; status <= CMLR_SHORT_BUFFER; status++)
        CHECK(strcmp(cmlr_status_message((cmlr_status)status), "unknown status"));
    cmlr_model_free(model);
}

/* The header promises that scoring takes under 64 KiB of stack. This paints the stack and looks. */
#if defined(__GNUC__) && defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__)
enum { PAINTED = 128 * 1024, PAINT = 0xA5 };

__attribute__((noinline)) static size_t repaint_stack(void) {
    unsigned char below[PAINTED];
    volatile unsigned char *bytes = below;
    size_t untouched = 0;
    __asm__ volatile("" : : "r"(below) : "memory");
    while (untouched < PAINTED && bytes[untouched] == PAINT) untouched++;
    for (size_t at = 0; at < PAINTED; at++) bytes[at] = PAINT;
    return PAINTED - untouched;
}

static void test_stack(const char *path) {
    static float x[99 * 4], p[99 * 3];
    static int64_t labels[99 * 3];
    const cmlr_field fields[] = {{"size", NULL, 2}, {"colour", "green", 0}};
    double proba[3];
    cmlr_model *model;
    CHECK(!cmlr_model_load(path, &model));
    repaint_stack();
    CHECK(!cmlr_predict_top_k_f32(model, x, 99, 4, labels, p, 3));
    CHECK(!cmlr_predict_proba_record(model, fields, 2, proba, 3));
    const size_t used = repaint_stack();
    CHECK(32 * 1024 < used && used < 64 * 1024);
    cmlr_model_free(model);
}
#else
static void test_stack(const char *path) { (void)path; }
#endif

void test_scoring(const char *saved) {
    /* Rows, features and vectors, at the edges of vectors, panels, patches, tiles and chunks. */
    const size_t shapes[][3] = {
        {1, 1, 2},     {9, 40, 2},   {97, 15, 1},  {5, 17, 1},   {25, 33, 4},  {101, 7, 3},
        {13, 19, 7},   {8, 16, 8},   {31, 300, 10}, {50, 5, 17}, {7, 2100, 5}, {4, 512, 24},
        {9, 513, 25},  {3, 3, 47},   {96, 2, 49},  {30, 9, 77},  {16, 2, 256}, {41, 2, 257},
        {17, 2, 512},  {97, 3, 513}, {3, 6, 2051}, {1, 2, 4096}, {2, 3, 4097}, {1, 2, 8193}};
    for (size_t s = 0; s < COUNT(shapes); s++) {
        test_shape(shapes[s][0], shapes[s][1], shapes[s][2], 1);
        test_shape(shapes[s][0], shapes[s][1], shapes[s][2], 30);
    }
    test_refusals();
    test_stack(saved);
}
