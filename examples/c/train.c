/* Trains by gradient ascent, saves the model, and scores with the saved file:
 *
 *     cc train.c $(python -m cmlr config --cflags --libs) -o train && ./train corners.cmlr
 */
#include <cmlr.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 6, FEATURES = 3, CLASSES = 3 };

static void check(cmlr_status status) {
    if (status != CMLR_OK) fprintf(stderr, "%s\n", cmlr_status_message(status)), exit(1);
}

int main(int argc, char **argv) {
    /* Two measurements a row, and a one for the intercept. */
    const double x[ROWS * FEATURES] = {0, 0, 1, 1, 1, 1, 4, 0, 1, 5, 1, 1, 0, 4, 1, 1, 5, 1};
    const int32_t y[ROWS] = {0, 0, 1, 1, 2, 2};
    double W[CLASSES * FEATURES] = {0}, gradient[CLASSES * FEATURES], likelihood, proba[CLASSES];
    for (int step = 0; step < 1000; step++) { /* subtracting W adds a ridge */
        check(cmlr_log_likelihood_and_gradient_f64(W, x, y, NULL, ROWS, FEATURES, CLASSES,
                                                   &likelihood, gradient));
        for (int at = 0; at < CLASSES * FEATURES; at++) W[at] += 0.02 * (gradient[at] - W[at]);
    }
    const char *path = argc > 1 ? argv[1] : "corners.cmlr";
    cmlr_model *trained, *loaded;
    check(cmlr_model_create_f64(W, NULL, CLASSES, FEATURES, &trained));
    check(cmlr_model_save(trained, path));
    check(cmlr_model_load(path, &loaded));
    check(cmlr_predict_proba_f64(loaded, (double[]){3, 0, 1}, 1, FEATURES, proba, CLASSES));
    printf("log-likelihood %.4f\n%.4f %.4f %.4f\n", likelihood, proba[0], proba[1], proba[2]);
    cmlr_model_free(trained);
    cmlr_model_free(loaded);
    return 0;
}
