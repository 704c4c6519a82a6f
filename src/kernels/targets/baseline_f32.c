#include "../kernels.h"

#ifdef __GNUC__
#define VECTOR_BYTES 16
#define REAL_BITS 32
#define TABLE cmlr_baseline_f32
#include "../table.h"
#endif
