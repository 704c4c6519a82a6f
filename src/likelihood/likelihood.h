/* The log-likelihood and its gradient for one call's arrays, through the kernels of a fit.
 * cmlr/_loss/likelihood.pyx has the formulas, and the same loop for any storage and for threads.
 */
#ifndef CMLR_LIKELIHOOD_H
#define CMLR_LIKELIHOOD_H

#include "../scoring/input.h"

/* c (n_rows, width) += a b, or a' b if it is transposed, for b (depth, width). */
typedef void cmlr_blas(int is_float32, int is_transposed, int n_rows, int depth, int width,
                       const void *a, const void *b, void *c);

/* x is packed, or CSR with 32-bit indices. W and the gradient have its precision. Either output may
   be NULL, and so may `weight` and `blas`. It checks all its input. */
cmlr_status cmlr_evaluate(const void *W, cmlr_input x, const int32_t *y, const double *weight,
                          size_t n_classes, double *result_out, void *gradient_out,
                          cmlr_blas *blas);

#endif
