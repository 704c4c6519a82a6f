/* What the C tests share. */
#include <cmlr.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(claim)                                                                               \
    ((claim) ? (void)0                                                                             \
             : (printf("%s:%d, %s: %s\n", __FILE__, __LINE__, getenv("CMLR_ISA"), #claim), exit(1)))
#define NEW(type, count) ((type *)calloc(count, sizeof(type)))
#define COUNT(array) (sizeof array / sizeof *array)

/* Small multiples of 1/64, whose sums of products a float holds exactly. A third are zero. */
static inline double draw(void) { return rand() % 3 ? (rand() % 129 - 64) / 64.0 : 0; }

static inline void score_row(const double *coef, const double *intercept, const double *x, size_t d,
                             size_t K, double *scores, double *log_proba) {
    double top = -INFINITY, total = 0;
    for (size_t k = 0; k < K; k++) {
        scores[k] = intercept ? intercept[k] : 0;
        for (size_t j = 0; j < d; j++) scores[k] += coef[k * d + j] * x[j];
        top = fmax(top, scores[k]);
    }
    for (size_t k = 0; k < K; k++) total += exp(scores[k] - top);
    for (size_t k = 0; k < K; k++) log_proba[k] = scores[k] - (top + log(total));
}

void test_scoring(const char *saved);
void test_model(const char *saved, const char *scratch);
void test_likelihood(void);
