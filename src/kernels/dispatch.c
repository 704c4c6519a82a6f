/* Picks the kernels at run time. Any thread may ask at any time. */
#include <stdlib.h>
#include <string.h>

#include "kernels.h"

#ifdef CMLR_X86_VECTORS
#include <cpuid.h>
#endif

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

#ifdef CMLR_X86_VECTORS
enum { IS_KNOWN = 1, HAS_AVX2 = 2, HAS_AVX512 = 4 };

/* __builtin_cpu_supports would tie the static library to one compiler's run-time library. */
static int ask_processor(void) {
    const unsigned ymm = 0x06, zmm = 0xE6; /* the registers that the operating system must save */
    unsigned a, b, c, d, basic, saved;
    if (!__get_cpuid(1, &a, &b, &basic, &d) || !(basic & bit_OSXSAVE)) return IS_KNOWN;
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d)) return IS_KNOWN;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    const int has_avx2 = b & bit_AVX2 && basic & bit_FMA && basic & bit_F16C;
    if ((saved & ymm) != ymm || !has_avx2) return IS_KNOWN;
    const int has_avx512 = (saved & zmm) == zmm && b & bit_AVX512F && b & bit_AVX512DQ;
    return IS_KNOWN | HAS_AVX2 | (has_avx512 ? HAS_AVX512 : 0);
}

/* Asking takes microseconds in a virtual machine. Threads that race here store the same answer. */
static int processor_features(void) {
    static int remembered;
    int features = __atomic_load_n(&remembered, __ATOMIC_RELAXED);
    if (!features) __atomic_store_n(&remembered, features = ask_processor(), __ATOMIC_RELAXED);
    return features;
}
#endif

const cmlr_target *cmlr_supported_target(size_t position) {
    const cmlr_target *supported[4];
    size_t count = 0;
#ifdef CMLR_X86_VECTORS
    if (processor_features() & HAS_AVX512) supported[count++] = &avx512;
    if (processor_features() & HAS_AVX2) supported[count++] = &avx2;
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
