"""src/system/system.h: atomic counters, a clock and large pages."""

cdef extern from "system/system.h" nogil:
    long load "cmlr_load"(long *counter)
    void store "cmlr_store"(long *counter, long value)
    void add "cmlr_add"(long *counter, long amount)
    bint replace "cmlr_replace"(long *counter, long expected, long value)
    void yield_core "cmlr_yield"()
    long process "cmlr_process"()
    double seconds "cmlr_seconds"()
    void prefer_large_pages "cmlr_prefer_large_pages"(char *start, size_t n_bytes)
