/* Scores one row, given by column name:
 *
 *     cc score.c $(python -m cmlr config --cflags --libs) -o score
 *     ./score penguins.cmlr bill_length=39.1 island=Dream
 *
 * Columns that are left out count as zero, or as no level.
 */
#include <cmlr.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(cmlr_status status, const char *subject) {
    if (status == CMLR_OK) return;
    fprintf(stderr, "%s: %s\n", subject, cmlr_status_message(status));
    exit(1);
}

static void set_column(const cmlr_model *model, char *argument, double *row) {
    char *value = strchr(argument, '='), *end;
    check(value ? CMLR_OK : CMLR_BAD_ARGUMENT, argument);
    *value++ = '\0';
    size_t feature;
    if (cmlr_model_find_feature(model, argument, NULL, &feature) == CMLR_OK) {
        row[feature] = strtod(value, &end);
        check(end == value || *end ? CMLR_BAD_ARGUMENT : CMLR_OK, argument);
    } else {
        check(cmlr_model_find_feature(model, argument, value, &feature), argument);
        row[feature] = 1;
    }
}

int main(int argc, char **argv) {
    if (argc < 2) return fputs("usage: score MODEL [COLUMN=VALUE...]\n", stderr), 2;
    cmlr_model *model;
    check(cmlr_model_load(argv[1], &model), argv[1]);
    const size_t n_features = cmlr_model_n_features(model), n_classes = cmlr_model_n_classes(model);
    double *row = calloc(n_features, sizeof *row), *proba = calloc(n_classes, sizeof *proba);
    check(row && proba ? CMLR_OK : CMLR_NO_MEMORY, "score");

    for (int i = 2; i < argc; i++) set_column(model, argv[i], row);
    check(cmlr_predict_proba_f64(model, row, 1, n_features, proba, n_classes), "score");
    for (size_t k = 0; k < n_classes; k++)
        printf("%s\t%.6f\n", cmlr_model_class_name(model, k), proba[k]);

    free(row);
    free(proba);
    cmlr_model_free(model);
    return 0;
}
