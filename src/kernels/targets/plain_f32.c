#include "../kernels.h"

#define REAL_BITS 32
#define TABLE cmlr_plain_f32
#include "../table.h"
