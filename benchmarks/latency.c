/* latency MODEL ROWS: the p50 and p99 of cmlr_predict_proba_f32, in microseconds. */
#include <cmlr.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { N_CALLS = 20000 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

static int rising(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
    static double times[N_CALLS];
    cmlr_model *model;
    if (argc != 3 || cmlr_model_load(argv[1], &model) != CMLR_OK) return 1;
    const size_t n = strtoul(argv[2], NULL, 10);
    const size_t d = cmlr_model_n_features(model), k = cmlr_model_n_classes(model);
    float *x = malloc(n * d * sizeof *x), *proba = malloc(n * k * sizeof *proba);
    if (!x || !proba) return 1;
    for (size_t i = 0; i < n * d; i++) x[i] = 3.0f * rand() / RAND_MAX - 1.5f;
    for (int call = 0; call < N_CALLS; call++) {
        const double start = now();
        if (cmlr_predict_proba_f32(model, x, n, d, proba, k) != CMLR_OK) return 1;
        times[call] = now() - start;
    }
    qsort(times, N_CALLS, sizeof *times, rising);
    printf("%.2f %.2f\n", times[N_CALLS / 2], times[N_CALLS * 99 / 100]);
    return 0;
}
