#include "../kernels.h"

#ifdef __GNUC__
#define VECTOR_BYTES 16
#define REAL_BITS 64
#define TABLE cmlr_baseline_f64
#include "../table.h"
#endif
