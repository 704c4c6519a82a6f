/* libcmlr: scores softmax regression models. C99, usable from C++; needs only libc and libm.
 *
 * A model never changes, so any number of threads may score with it at once. Scoring allocates
 * nothing and takes under 64 KiB of stack. The library never prints or exits.
 */
#ifndef CMLR_H
#define CMLR_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Rises only if a program built against an older header could stop working. */
#define CMLR_ABI_VERSION 1

#if defined(CMLR_EXPORTS) && defined(_WIN32)
#define CMLR_API __declspec(dllexport)
#elif defined(CMLR_EXPORTS) && defined(__GNUC__)
#define CMLR_API __attribute__((visibility("default")))
#else
#define CMLR_API
#endif

typedef enum {
    CMLR_OK = 0,
    CMLR_BAD_ARGUMENT = 1,
    CMLR_WRONG_SHAPE = 2,
    CMLR_NOT_FINITE = 3,
    CMLR_OVERFLOW = 4,
    CMLR_BAD_SPARSE = 5,
    CMLR_NO_MEMORY = 6,
    CMLR_TOO_LARGE = 7,
    CMLR_UNKNOWN_ISA = 8,
    CMLR_CANNOT_READ = 9,
    CMLR_NOT_A_MODEL = 10,
    CMLR_NEWER_FORMAT = 11,
    CMLR_TRUNCATED = 12,
    CMLR_BAD_CHECKSUM = 13,
    CMLR_MALFORMED = 14,
    CMLR_UNKNOWN_NAME = 15
} cmlr_status;

#ifdef __cplusplus
}
#endif

#endif
