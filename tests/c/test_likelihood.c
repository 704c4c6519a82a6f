/* The likelihood and its gradient, against plain loops. */
#include "tests.h"

typedef struct {
    size_t n, d, K;
    double *W, *x, *weight;
    int32_t *y;
    double result, *gradient;
} problem;

static void solve_plainly(problem *on) {
    const size_t d = on->d, K = on->K;
    double *scores = NEW(double, K), *logs = NEW(double, K);
    for (size_t i = 0; i < on->n; i++) {
        const double weight = on->weight ? on->weight[i] : 1, *row = on->x + i * d;
        score_row(on->W, NULL, row, d, K, scores, logs);
        on->result += weight * logs[on->y[i]];
        for (size_t k = 0; k < K; k++) {
            const double residual = weight * ((k == (size_t)on->y[i]) - exp(logs[k]));
            for (size_t j = 0; j < d; j++) on->gradient[k * d + j] += residual * row[j];
        }
    }
    free(scores), free(logs);
}

/* The three functions of one precision, dense and then sparse. */
#define DEFINE_COMPARE(S, REAL, TOLERANCE)                                                         \
    static void compare_##S(const problem *on) {                                                   \
        const size_t n = on->n, d = on->d, K = on->K;                                              \
        const int32_t *y = on->y;                                                                  \
        const double *weight = on->weight;                                                         \
        REAL *W = NEW(REAL, K * d), *x = NEW(REAL, n * d), *values = NEW(REAL, n * d);             \
        int32_t *indptr = NEW(int32_t, n + 1), *indices = NEW(int32_t, n * d), count = 0;          \
        for (size_t at = 0; at < K * d; at++) W[at] = (REAL)on->W[at];                             \
        for (size_t at = 0; at < n * d; at++) {                                                    \
            if ((x[at] = (REAL)on->x[at])) values[count] = x[at], indices[count++] = at % d;       \
            indptr[at / d + 1] = count;                                                            \
        }                                                                                          \
        const cmlr_csr_##S csr = {n, d, count, indptr, indices, values};                           \
        for (int sparse = 0; sparse < 2; sparse++) {                                               \
            REAL *alone = NEW(REAL, K * d), *both = NEW(REAL, K * d);                              \
            double result = 9, again = 9;                                                          \
            CHECK(!(sparse ? cmlr_log_likelihood_csr_##S(W, &csr, y, weight, K, &result)           \
                           : cmlr_log_likelihood_##S(W, x, y, weight, n, d, K, &result)));         \
            CHECK(!(sparse ? cmlr_gradient_csr_##S(W, &csr, y, weight, K, alone)                   \
                           : cmlr_gradient_##S(W, x, y, weight, n, d, K, alone)));                 \
            CHECK(!(sparse ? cmlr_log_likelihood_and_gradient_csr_##S(W, &csr, y, weight, K,       \
                                                                      &again, both)                \
                           : cmlr_log_likelihood_and_gradient_##S(W, x, y, weight, n, d, K,        \
                                                                  &again, both)));                 \
            CHECK(result == again && fabs(result - on->result) <= TOLERANCE * (1 - on->result));   \
            for (size_t at = 0; at < K * d; at++)                                                  \
                CHECK(alone[at] == both[at] && fabs(both[at] - on->gradient[at]) < TOLERANCE * n); \
            free(alone), free(both);                                                               \
        }                                                                                          \
        REAL *unused = NEW(REAL, K * d);                                                           \
        x[n * d - 1] = NAN;                                                                        \
        CHECK(cmlr_gradient_##S(W, x, y, weight, n, d, K, unused) == CMLR_NOT_FINITE);             \
        double result;                                                                             \
        if (count) indices[count - 1] = (int32_t)d;                                                \
        CHECK(!count ||                                                                            \
              cmlr_log_likelihood_csr_##S(W, &csr, y, weight, K, &result) == CMLR_BAD_SPARSE);     \
        free(W), free(x), free(values), free(indptr), free(indices), free(unused);                 \
    }

DEFINE_COMPARE(f32, float, 1e-6)
DEFINE_COMPARE(f64, double, 1e-13)

static void test_shape(size_t n, size_t d, size_t K, int is_weighted) {
    problem on = {n, d, K, NEW(double, K * d), NEW(double, n * d),
                  is_weighted ? NEW(double, n) : NULL, NEW(int32_t, n), 0, NEW(double, K * d)};
    for (size_t at = 0; at < K * d; at++) on.W[at] = draw();
    for (size_t at = 0; at < n * d; at++) on.x[at] = draw();
    for (size_t i = 0; i < n; i++) on.y[i] = rand() % (int)K;
    for (size_t i = 0; is_weighted && i < n; i++) on.weight[i] = fabs(draw());
    solve_plainly(&on);
    compare_f32(&on);
    compare_f64(&on);
    free(on.W), free(on.x), free(on.weight), free(on.y), free(on.gradient);
}

/* One row of two features, and two classes. */
static cmlr_status status_of(const double *W, const double *x, int32_t y, double weight) {
    double result, gradient[4];
    return cmlr_log_likelihood_and_gradient_f64(W, x, &y, &weight, 1, 2, 2, &result, gradient);
}

static void test_refusals(void) {
    const double W[] = {1, 0, 0, 1}, x[] = {1, 2}, huge[] = {1e300, 0, 0, 1};
    const double infinite[] = {0, INFINITY, 0, 0};
    const int32_t y[] = {0, 0};
    double result, gradient[4];
    CHECK(status_of(W, x, 1, 0) == CMLR_OK);
    CHECK(status_of(W, x, 2, 1) == CMLR_BAD_ARGUMENT &&
          status_of(W, x, -1, 1) == CMLR_BAD_ARGUMENT);
    CHECK(status_of(W, x, 0, -1) == CMLR_BAD_ARGUMENT &&
          status_of(W, x, 0, NAN) == CMLR_NOT_FINITE);
    CHECK(status_of(infinite, x, 0, 1) == CMLR_NOT_FINITE);
    CHECK(status_of(W, infinite, 0, 1) == CMLR_NOT_FINITE);
    CHECK(status_of(huge, huge, 0, 1) == CMLR_OVERFLOW);
    CHECK(status_of(W, huge, 1, 1e300) == CMLR_OVERFLOW);
    CHECK(status_of(NULL, x, 0, 1) == CMLR_BAD_ARGUMENT);
    CHECK(status_of(W, NULL, 0, 1) == CMLR_BAD_ARGUMENT);
    CHECK(cmlr_gradient_f64(W, x, NULL, NULL, 1, 2, 2, gradient) == CMLR_BAD_ARGUMENT);
    CHECK(cmlr_gradient_f64(W, x, y, NULL, 1, 2, 2, NULL) == CMLR_BAD_ARGUMENT);
    CHECK(cmlr_log_likelihood_f64(W, x, y, NULL, 1, 2, 2, NULL) == CMLR_BAD_ARGUMENT);
    CHECK(cmlr_log_likelihood_and_gradient_f64(W, x, y, NULL, 1, 2, 2, &result, NULL) ==
          CMLR_BAD_ARGUMENT);
    CHECK(cmlr_gradient_f64(W, x, y, NULL, 0, 2, 2, gradient) == CMLR_WRONG_SHAPE);
    CHECK(cmlr_gradient_f64(W, x, y, NULL, 1, 0, 2, gradient) == CMLR_WRONG_SHAPE);
    CHECK(cmlr_gradient_f64(W, x, y, NULL, 1, 2, 0, gradient) == CMLR_WRONG_SHAPE);
    CHECK(cmlr_gradient_f64(W, x, y, NULL, 1, 2, SIZE_MAX, gradient) == CMLR_TOO_LARGE);
    CHECK(cmlr_gradient_f64(W, x, y, NULL, 1, SIZE_MAX, 2, gradient) == CMLR_TOO_LARGE);
    CHECK(cmlr_gradient_f64(W, x, y, NULL, SIZE_MAX, 2, 2, gradient) != CMLR_OK);

    const int32_t indices[] = {1, 0}, negative[] = {0, -1};
    const int32_t indptrs[][3] = {{0, 1, 2}, {0, 2, 1}, {0, 1, 3}, {-1, 1, 2}};
    for (size_t at = 0; at < COUNT(indptrs); at++) {
        const cmlr_csr_f64 rows = {2, 2, 2, indptrs[at], indices, x};
        const cmlr_status status = cmlr_gradient_csr_f64(W, &rows, y, NULL, 2, gradient);
        CHECK(status == (at ? CMLR_BAD_SPARSE : CMLR_OK));
    }
    const cmlr_csr_f64 bad[] = {{2, 2, 2, indptrs[0], negative, x},
                                {2, 2, 2, indptrs[0], indices, infinite},
                                {2, 2, 2, NULL, indices, x},
                                {2, 2, 2, indptrs[0], NULL, x}};
    const cmlr_status due[] = {CMLR_BAD_SPARSE, CMLR_NOT_FINITE, CMLR_BAD_ARGUMENT,
                               CMLR_BAD_ARGUMENT};
    for (size_t at = 0; at < COUNT(bad); at++)
        CHECK(cmlr_log_likelihood_csr_f64(W, bad + at, y, NULL, 2, &result) == due[at]);
    CHECK(cmlr_log_likelihood_csr_f64(W, NULL, y, NULL, 2, &result) == CMLR_BAD_ARGUMENT);
}

/* A nearly certain row keeps its digits, and a nearly impossible one stays finite. */
static void test_extremes(void) {
    const double W[] = {0, 1}, sure = 40, wrong = -1000;
    const int32_t y = 1;
    double result, gradient[2];
    CHECK(!cmlr_log_likelihood_and_gradient_f64(W, &sure, &y, NULL, 1, 1, 2, &result, gradient));
    CHECK(fabs(result / exp(-40) + 1) < 1e-13 && fabs(gradient[1] / exp(-40) - 40) < 1e-11);
    CHECK(!cmlr_log_likelihood_and_gradient_f64(W, &wrong, &y, NULL, 1, 1, 2, &result, gradient));
    CHECK(result == -1000 && gradient[0] == 1000 && gradient[1] == -1000);
}

/* Every row adds the same amount, which a plain sum in float would round the same way each time.
   With two features all are carried, and with many only those of the entries. */
static void test_many_rows(size_t d) {
    enum { N = 300000 };
    int32_t *indptr = NEW(int32_t, N + 1), *zeros = NEW(int32_t, N);
    float *x = NEW(float, N), *W = NEW(float, 3 * d), *gradient = NEW(float, 3 * d);
    for (int i = 0; i < N; i++) indptr[i + 1] = i + 1, x[i] = 1;
    const cmlr_csr_f32 rows = {N, d, N, indptr, zeros, x};
    CHECK(!cmlr_gradient_csr_f32(W, &rows, zeros, NULL, 3, gradient));
    CHECK(fabs(gradient[0] * 1.5 / N - 1) < 3e-5 && fabs(gradient[d] * 3.0 / N + 1) < 3e-5);
    CHECK(!gradient[1] && !cmlr_gradient_f32(W, x, zeros, NULL, N, 1, 3, gradient));
    CHECK(fabs(gradient[0] * 1.5 / N - 1) < 3e-5);
    free(indptr), free(zeros), free(x), free(W), free(gradient);
}

void test_likelihood(void) {
    /* Rows, features and classes, at the edges of vectors, bands and tiles. */
    const size_t shapes[][3] = {{1, 1, 1},    {1, 1, 2},    {32, 54, 7},  {47, 15, 4},
                                {48, 16, 8},  {49, 300, 9}, {191, 17, 3}, {192, 3, 16},
                                {193, 2, 17}, {400, 5, 33}, {97, 33, 130}, {7000, 3, 3}};
    for (size_t s = 0; s < 2 * COUNT(shapes); s++)
        test_shape(shapes[s / 2][0], shapes[s / 2][1], shapes[s / 2][2], s % 2);
    test_refusals();
    test_extremes();
    test_many_rows(2);
    test_many_rows(5000);
}
