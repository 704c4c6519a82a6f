/* What a caller can ask about the library and a model. */
#include <string.h>

#include "model.h"

int cmlr_abi_version(void) { return CMLR_ABI_VERSION; }

const char *cmlr_status_message(cmlr_status status) {
    switch (status) {
    case CMLR_OK: return "no error";
    case CMLR_BAD_ARGUMENT: return "an argument is NULL or out of its range";
    case CMLR_WRONG_SHAPE: return "a count of features or classes does not fit the model";
    case CMLR_NOT_FINITE: return "a value is missing or infinite";
    case CMLR_OVERFLOW: return "the scores overflow their floating-point type";
    case CMLR_BAD_SPARSE: return "the indices of the sparse rows do not fit their shape";
    case CMLR_NO_MEMORY: return "there is not enough memory";
    case CMLR_TOO_LARGE:
        return "past the limit of 2^30 coefficients, 2^28 features or 2^20 classes";
    case CMLR_UNKNOWN_ISA: return "CMLR_ISA names no instruction set that this processor runs";
    case CMLR_CANNOT_READ: return "the file cannot be opened or read";
    case CMLR_NOT_A_MODEL: return "this is not a cmlr model file";
    case CMLR_NEWER_FORMAT: return "the file's format is newer than this version of cmlr";
    case CMLR_TRUNCATED: return "the file is truncated";
    case CMLR_BAD_CHECKSUM: return "the file is damaged: its checksum does not match";
    case CMLR_MALFORMED: return "the file is damaged: its parts do not fit together";
    case CMLR_UNKNOWN_NAME: return "the model has no such column or level";
    case CMLR_MISSING_COLUMN: return "the record lacks one of the model's columns";
    case CMLR_REPEATED_COLUMN: return "the record has one of the model's columns twice";
    case CMLR_UNSEEN_LEVEL: return "the record has a level that the fit did not see";
    case CMLR_WRONG_TYPE: return "the record has a level for a number, or a number for a level";
    case CMLR_CANNOT_WRITE: return "the file cannot be written";
    case CMLR_SHORT_BUFFER: return "the buffer is too small";
    case CMLR_BAD_TEXT: return "a text is not UTF-8";
    case CMLR_TEXT_TOO_LONG: return "a text is past the limit of 2^24 bytes";
    case CMLR_OUT_OF_DOMAIN: return "a value is outside the domain of a function or a spline";
    }
    return "unknown status";
}

size_t cmlr_model_n_features(const cmlr_model *model) { return model ? model->n_features : 0; }

size_t cmlr_model_n_classes(const cmlr_model *model) { return model ? model->n_classes : 0; }

int cmlr_model_is_float32(const cmlr_model *model) { return model && model->is_float32; }

int cmlr_model_ignores_unseen(const cmlr_model *model) {
    return model && model->kept.of[CMLR_IGNR].data;
}

static cmlr_status copy_numbers(const cmlr_model *model, int is_float32, void *coef,
                                void *intercept, size_t n_classes, size_t n_features) {
    if (!model) return CMLR_BAD_ARGUMENT;
    if (n_classes != model->n_classes || n_features != model->n_features) return CMLR_WRONG_SHAPE;
    const size_t size = n_classes * n_features;
    for (size_t k = 0; intercept && k < n_classes; k++)
        cmlr_put_number(intercept, is_float32, k,
                        cmlr_number_at(model->intercept, model->is_float32, k));
    if (coef)
        cmlr_weights_expand(&model->weights, is_float32,
                            memset(coef, 0, size * cmlr_item_size(is_float32)));
    size_t unused;
    const int fits = cmlr_count_non_zero(coef, is_float32, coef ? size : 0, &unused) &&
                     cmlr_count_non_zero(intercept, is_float32, intercept ? n_classes : 0, &unused);
    return fits ? CMLR_OK : CMLR_OVERFLOW;
}

cmlr_status cmlr_model_coefficients_f64(const cmlr_model *model, double *coef_out,
                                        double *intercept_out, size_t n_classes,
                                        size_t n_features) {
    return copy_numbers(model, 0, coef_out, intercept_out, n_classes, n_features);
}

cmlr_status cmlr_model_coefficients_f32(const cmlr_model *model, float *coef_out,
                                        float *intercept_out, size_t n_classes, size_t n_features) {
    return copy_numbers(model, 1, coef_out, intercept_out, n_classes, n_features);
}

uint64_t cmlr_model_fingerprint(const cmlr_model *model) { return model ? model->fingerprint : 0; }

const char *cmlr_model_class_name(const cmlr_model *model, size_t label) {
    return model && model->class_names && label < model->n_classes ? model->class_names[label]
                                                                   : NULL;
}

static cmlr_feature feature_at(const cmlr_model *model, size_t feature) {
    const cmlr_feature none = {.name = NULL};
    const int has_names = model && model->features && !model->graph.nodes;
    return has_names && feature < model->n_features ? model->features[feature] : none;
}

const char *cmlr_model_feature_name(const cmlr_model *model, size_t feature) {
    return feature_at(model, feature).name;
}

const char *cmlr_model_feature_level(const cmlr_model *model, size_t feature) {
    return feature_at(model, feature).level;
}
