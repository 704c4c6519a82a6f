/* libcmlr against plain loops, on every instruction set that this processor runs. */
#define _POSIX_C_SOURCE 200112L /* setenv */
#include <cmlr.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(claim) \
    ((claim) ? (void)0 : (printf("line %d, %s: %s\n", __LINE__, isa, #claim), exit(1)))
#define NEW(type, count) ((type *)calloc(count, sizeof(type)))

static const char *isa = "";

/* Small multiples of 1/64, which a float holds exactly. A third of them are zero. */
static double draw(void) { return rand() % 3 ? (rand() % 129 - 64) / 64.0 : 0; }

static void log_softmax(const double *coef, const double *x, size_t d, size_t K, double *out) {
    double top = -INFINITY, total = 0;
    for (size_t k = 0; k < K; k++) {
        out[k] = coef[K * d + k];
        for (size_t j = 0; j < d; j++) out[k] += coef[k * d + j] * x[j];
        top = fmax(top, out[k]);
    }
    for (size_t k = 0; k < K; k++) total += exp(out[k] - top);
    for (size_t k = 0; k < K; k++) out[k] -= top + log(total);
}

/* Every scoring function of one precision, dense and then sparse, against `logs`. */
#define DEFINE_COMPARE(S, REAL, TOLERANCE)                                                       \
    static void compare_##S(const cmlr_model *model, const double *rows, size_t n, size_t d,     \
                            size_t K, const double *logs) {                                      \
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

static void test_shape(size_t n, size_t d, size_t K) {
    double *coef = NEW(double, (d + 1) * K), *x = NEW(double, n * d), *logs = NEW(double, n * K);
    float *narrow = NEW(float, (d + 1) * K);
    for (size_t at = 0; at < (d + 1) * K; at++) narrow[at] = (float)(coef[at] = draw());
    for (size_t at = 0; at < n * d; at++) x[at] = draw();
    for (size_t i = 0; i < n; i++) log_softmax(coef, x + i * d, d, K, logs + i * K);
    cmlr_model *models[2];
    CHECK(!cmlr_model_create_f64(coef, coef + K * d, K, d, &models[0]));
    CHECK(!cmlr_model_create_f32(narrow, narrow + K * d, K, d, &models[1]));
    for (int m = 0; m < 2; m++) {
        compare_f32(models[m], x, n, d, K, logs);
        compare_f64(models[m], x, n, d, K, logs);
        cmlr_model_free(models[m]);
    }
    free(coef), free(x), free(logs), free(narrow);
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
    for (int status = 0; status <= CMLR_UNKNOWN_NAME; status++)
        CHECK(strcmp(cmlr_status_message((cmlr_status)status), "unknown status"));
    cmlr_model_free(model);
}

static void test_saved_file(const char *path) {
    const double x[] = {2, 0, 1, 0};
    double p[3];
    size_t at;
    cmlr_model *model;
    CHECK(!cmlr_model_load(path, &model) && !strcmp(cmlr_model_class_name(model, 2), "007"));
    CHECK(!cmlr_model_find_feature(model, "size", NULL, &at) && at == 0);
    CHECK(!cmlr_model_find_feature(model, "colour", "green", &at) && at == 2);
    CHECK(!strcmp(cmlr_model_feature_name(model, 3), "colour") && !cmlr_model_feature_name(model, 4));
    CHECK(!strcmp(cmlr_model_feature_level(model, 3), "red") && !cmlr_model_feature_level(model, 0));
    CHECK(cmlr_model_find_feature(model, "colour", NULL, &at) == CMLR_UNKNOWN_NAME);
    CHECK(cmlr_model_find_feature(model, "colour", "pink", &at) == CMLR_UNKNOWN_NAME);
    CHECK(!cmlr_predict_proba_f64(model, x, 1, 4, p, 3));
    CHECK(fabs(p[0] - exp(1.5) / (exp(1.5) + exp(-3) + exp(0.25))) < 1e-15);
    cmlr_model_free(model);

    unsigned char bytes[4096];
    FILE *file = fopen(path, "rb");
    const size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    for (at = 1; at < size; at++) {
        CHECK(cmlr_model_load_memory(bytes, at, &model) == CMLR_TRUNCATED);
        bytes[at] ^= 4;
        CHECK(cmlr_model_load_memory(bytes, size, &model) != CMLR_OK && !model);
        bytes[at] ^= 4;
    }
}

int main(int argc, char **argv) {
    const char *targets[] = {"avx512", "avx2", "baseline", "neon", "plain"};
    const size_t shapes[][3] = {{1, 1, 2},    {9, 40, 2},   {25, 33, 4}, {101, 7, 3}, {13, 19, 7},
                                {31, 300, 10}, {50, 5, 17}, {7, 2100, 5}, {30, 9, 77}, {3, 6, 2051}};
    const double zeros[2] = {0};
    CHECK(argc == 2 && cmlr_abi_version() == CMLR_ABI_VERSION);
    for (size_t t = 0; t < sizeof targets / sizeof *targets; t++) {
        cmlr_model *probe;
        setenv("CMLR_ISA", isa = targets[t], 1);
        if (cmlr_model_create_f64(zeros, NULL, 2, 1, &probe) == CMLR_UNKNOWN_ISA) continue;
        cmlr_model_free(probe);
        for (size_t s = 0; s < sizeof shapes / sizeof *shapes; s++)
            test_shape(shapes[s][0], shapes[s][1], shapes[s][2]);
        test_refusals();
        test_saved_file(argv[1]);
        printf("%s: passed\n", isa);
    }
    return 0;
}
