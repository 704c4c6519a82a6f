#ifndef CMLR_PAGES_H
#define CMLR_PAGES_H

#include <stddef.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

/* Large pages spare a big array most of its page faults. NumPy asks for them from the same size. */
static inline void cmlr_prefer_large_pages(char *start, size_t n_bytes) {
#ifdef MADV_HUGEPAGE
    const size_t page = 4096, skip = -(size_t)start % page;
    if (n_bytes >= (size_t)4 << 20) madvise(start + skip, n_bytes - skip, MADV_HUGEPAGE);
#else
    (void)start, (void)n_bytes;
#endif
}

#endif
