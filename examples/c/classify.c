/* Classifies each line of its input with a model that reads one text.
 *
 *     ./classify tickets.cmlr message < sentences.txt
 */
#include <cmlr.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(cmlr_status status) {
    if (status == CMLR_OK) return;
    fprintf(stderr, "%s\n", cmlr_status_message(status));
    exit(EXIT_FAILURE);
}

int main(int argc, char **argv) {
    if (argc != 3) return fprintf(stderr, "usage: classify MODEL COLUMN\n"), EXIT_FAILURE;
    cmlr_model *model;
    check(cmlr_model_load(argv[1], &model));
    const size_t n_classes = cmlr_model_n_classes(model);
    double *proba = malloc(n_classes * sizeof *proba);
    if (!proba) check(CMLR_NO_MEMORY);

    static char line[1 << 16];
    while (fgets(line, sizeof line, stdin)) {
        if (!strchr(line, '\n') && !feof(stdin)) check(CMLR_SHORT_BUFFER);
        line[strcspn(line, "\r\n")] = 0;
        const cmlr_field text = {argv[2], line, 0};
        check(cmlr_predict_proba_record(model, &text, 1, proba, n_classes));
        size_t best = 0;
        for (size_t k = 1; k < n_classes; k++)
            if (proba[k] > proba[best]) best = k;
        printf("%s %.6f\n", cmlr_model_class_name(model, best), proba[best]);
    }
    free(proba);
    cmlr_model_free(model);
    return EXIT_SUCCESS;
}
