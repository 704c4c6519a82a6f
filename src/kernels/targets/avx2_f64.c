#include "../kernels.h"

#ifdef CMLR_X86_VECTORS
#define FEATURES "avx2,fma,f16c"
#define VECTOR_BYTES 32
#define REAL_BITS 64
#define TABLE cmlr_avx2_f64
#include "../table.h"
#endif
