#include "../kernels.h"

#ifdef CMLR_X86_VECTORS
#define FEATURES "avx512f,avx512dq,avx2,fma,f16c"
#define VECTOR_BYTES 64
#define REAL_BITS 64
#define TABLE cmlr_avx512_f64
#include "../table.h"
#endif
