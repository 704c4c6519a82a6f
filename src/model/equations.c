/* The likelihood functions of cmlr.h. */
#include "../likelihood/likelihood.h"

/* The dense and the sparse function for some outputs, whose parameters come last. */
#define EQUATION(NAME, SUFFIX, REAL, NEEDS, RESULT, GRADIENT, ...)                                 \
    cmlr_status cmlr_##NAME##_##SUFFIX(const REAL *W, const REAL *x, const int32_t *y,             \
                                       const double *weight, size_t n_rows, size_t n_features,     \
                                       size_t n_classes, __VA_ARGS__) {                            \
        if (!(NEEDS)) return CMLR_BAD_ARGUMENT;                                                    \
        return cmlr_evaluate(W, cmlr_dense_input(x, sizeof(REAL), n_rows, n_features), y, weight,  \
                             n_classes, RESULT, GRADIENT, NULL);                                   \
    }                                                                                              \
    cmlr_status cmlr_##NAME##_csr_##SUFFIX(const REAL *W, const cmlr_csr_##SUFFIX *x,              \
                                           const int32_t *y, const double *weight,                 \
                                           size_t n_classes, __VA_ARGS__) {                        \
        if (!(NEEDS) || !x || !x->indptr) return CMLR_BAD_ARGUMENT;                                \
        return cmlr_evaluate(W, CMLR_SPARSE_INPUT(x), y, weight, n_classes, RESULT, GRADIENT,      \
                             NULL);                                                                \
    }

#define EQUATIONS(SUFFIX, REAL)                                                                    \
    EQUATION(log_likelihood, SUFFIX, REAL, result, result, NULL, double *result)                   \
    EQUATION(gradient, SUFFIX, REAL, gradient, NULL, gradient, REAL *gradient)                     \
    EQUATION(log_likelihood_and_gradient, SUFFIX, REAL, result && gradient, result, gradient,      \
             double *result, REAL *gradient)

EQUATIONS(f32, float)
EQUATIONS(f64, double)
