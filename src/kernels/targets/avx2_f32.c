#include "../kernels.h"

#ifdef CMLR_X86_VECTORS
#define FEATURES "avx2,fma,f16c"
#define VECTOR_BYTES 32
#define REAL_BITS 32
#define TABLE cmlr_avx2_f32
#include "../table.h"
#endif
