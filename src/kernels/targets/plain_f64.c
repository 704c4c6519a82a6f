#include "../kernels.h"

#define REAL_BITS 64
#define TABLE cmlr_plain_f64
#include "../table.h"
