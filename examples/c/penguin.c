/* Scores one raw record with the model that ../penguins.py saved:  penguin MODEL */
#include <cmlr.h>
#include <math.h>
#include <stdio.h>

enum { N_FIELDS = 4, N_CLASSES = 3 };

int main(int argc, char **argv) {
    const cmlr_field penguin[N_FIELDS] = {
        {"island", "Dream", 0}, {"bill_length_mm", NULL, 49.5}, {"body_mass_g", NULL, 3800},
        {"sex", NULL, NAN} /* missing */};
    double proba[N_CLASSES];
    cmlr_model *model;
    if (argc != 2) return fputs("usage: penguin MODEL\n", stderr), 2;
    cmlr_status status = cmlr_model_load(argv[1], &model);
    if (!status) status = cmlr_predict_proba_record(model, penguin, N_FIELDS, proba, N_CLASSES);
    if (status) fprintf(stderr, "%s\n", cmlr_status_message(status));
    for (size_t k = 0; !status && k < N_CLASSES; k++)
        printf("From C: %-9s %.3f\n", cmlr_model_class_name(model, k), proba[k]);
    cmlr_model_free(model);
    return status;
}
