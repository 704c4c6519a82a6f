/* Picks the kernels at run time. There is no global state, so any thread may ask at any time. */
#include <stdlib.h>
#include <string.h>

#include "kernels.h"

#define DEFINE_TARGET(tables, name)                                                                \
    extern const cmlr_kernels_f32 cmlr_##tables##_f32;                                             \
    extern const cmlr_kernels_f64 cmlr_##tables##_f64;                                             \
    static const cmlr_target tables = {name, &cmlr_##tables##_f32, &cmlr_##tables##_f64}

#ifdef CMLR_X86_VECTORS
DEFINE_TARGET(avx512, "avx512");
DEFINE_TARGET(avx2, "avx2");
#endif
#if defined(__GNUC__) && defined(__aarch64__)
DEFINE_TARGET(baseline, "neon");
#elif defined(__GNUC__)
DEFINE_TARGET(baseline, "baseline");
#endif
DEFINE_TARGET(plain, "plain");

const cmlr_target *cmlr_supported_target(size_t position) {
    const cmlr_target *supported[4];
    size_t count = 0;
#ifdef CMLR_X86_VECTORS
    /* These built-ins also ask whether the operating system saves the wide registers. */
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq"))
        supported[count++] = &avx512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) supported[count++] = &avx2;
#endif
#ifdef __GNUC__
    supported[count++] = &baseline;
#endif
    supported[count++] = &plain;
    return position < count ? supported[position] : NULL;
}

const cmlr_target *cmlr_select_target(void) {
    const char *wanted = getenv("CMLR_ISA");
    const cmlr_target *target;
    for (size_t position = 0; (target = cmlr_supported_target(position)); position++)
        if (!wanted || !*wanted || strcmp(wanted, target->name) == 0) break;
    return target;
}

const cmlr_target *cmlr_fit_target(const cmlr_target *target, ptrdiff_t n_classes, int is_float32) {
#ifdef CMLR_X86_VECTORS
    if (target == &avx512 && n_classes <= cmlr_width(&avx2, 1, is_float32)) return &avx2;
#else
    (void)n_classes, (void)is_float32;
#endif
    return target;
}
