/* Runs the C tests on every instruction set that this processor has:  test SAVED SCRATCH */
#define _POSIX_C_SOURCE 200112L /* setenv */
#include "tests.h"

#ifdef _WIN32
#define setenv(name, value, overwrites) _putenv_s(name, value)
#endif

int main(int argc, char **argv) {
    const char *targets[] = {"avx512", "avx2", "baseline", "neon", "plain", "none such"};
    const double zeros[2] = {0};
    const int32_t label = 0;
    double result;
    CHECK(argc == 3 && cmlr_abi_version() == CMLR_ABI_VERSION);
    for (size_t t = 0; t < COUNT(targets); t++) {
        cmlr_model *probe;
        setenv("CMLR_ISA", targets[t], 1);
        if (cmlr_model_create_f64(zeros, NULL, 2, 1, &probe) == CMLR_UNKNOWN_ISA) continue;
        cmlr_model_free(probe);
        test_scoring(argv[1]);
        test_model(argv[1], argv[2]);
        test_likelihood();
        printf("%s: passed\n", targets[t]);
    }
    CHECK(cmlr_log_likelihood_f64(zeros, zeros, &label, NULL, 1, 1, 2, &result) ==
          CMLR_UNKNOWN_ISA);
    return 0;
}
