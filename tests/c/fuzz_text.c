/* A libFuzzer target for the tokeniser. Each input is a text for a saved model that has every
 * analyser. Zero bytes reach it too, as they can from Python. */
#include <math.h>
#include <stdlib.h>

#include "../../src/model/model.h"

int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size) {
    static cmlr_model *model;
    if (!model && cmlr_model_load("tests/saved/format-1-text.cmlr", &model)) abort();
    const cmlr_cell cell = {0, size ? (const char *)data : "", size};
    cmlr_scratch scratch = {.count = 0};
    cmlr_vector row;
    uint32_t column;
    const cmlr_status status =
        cmlr_graph_evaluate(&model->graph, &cell, 1, &scratch, &row, &column);
    if (status && status != CMLR_BAD_TEXT) abort();
    for (size_t s = 0; !status && s < row.count; s++)
        if ((size_t)row.indices[s] >= model->n_features || !isfinite(row.values[s])) abort();
    cmlr_scratch_free(&scratch);
    return 0;
}
