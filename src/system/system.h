/* The little that we need of the operating system: atomic counters, a clock and large pages. */
#ifndef CMLR_SYSTEM_H
#define CMLR_SYSTEM_H

#include "pages.h"

#ifdef _WIN32
#include <windows.h>

static inline long cmlr_load(long *counter) { return InterlockedOr(counter, 0); }
static inline void cmlr_store(long *counter, long value) { InterlockedExchange(counter, value); }
static inline void cmlr_add(long *counter, long amount) { InterlockedExchangeAdd(counter, amount); }
static inline int cmlr_replace(long *counter, long expected, long value) {
    return InterlockedCompareExchange(counter, value, expected) == expected;
}
static inline void cmlr_yield(void) { SwitchToThread(); }
static inline long cmlr_process(void) { return (long)GetCurrentProcessId(); }

static inline double cmlr_seconds(void) {
    LARGE_INTEGER ticks, per_second;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&per_second);
    return (double)ticks.QuadPart / (double)per_second.QuadPart;
}

#else
#include <sched.h>
#include <time.h>
#include <unistd.h>

static inline long cmlr_load(long *counter) { return __atomic_load_n(counter, __ATOMIC_SEQ_CST); }
static inline void cmlr_store(long *counter, long value) {
    __atomic_store_n(counter, value, __ATOMIC_SEQ_CST);
}
static inline void cmlr_add(long *counter, long amount) {
    __atomic_fetch_add(counter, amount, __ATOMIC_SEQ_CST);
}
static inline int cmlr_replace(long *counter, long expected, long value) {
    return __sync_bool_compare_and_swap(counter, expected, value);
}
static inline void cmlr_yield(void) { sched_yield(); }
static inline long cmlr_process(void) { return getpid(); }

static inline double cmlr_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif

#endif
