"""Aligned memory that grows without the GIL, and each thread's scratch."""
from libc.stdint cimport uintptr_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

from .system cimport prefer_large_pages


cdef bint grow(Allocation *memory, size n_bytes, size n_kept) noexcept nogil:
    """Make room for `n_bytes`, and keep the first `n_kept`. Return whether that worked."""
    cdef Allocation grown
    if memory.block and n_bytes <= memory.capacity:
        return True
    grown.capacity = max(n_bytes, memory.capacity + memory.capacity // 2)
    if not n_kept:  # the new block can then take the old one's place
        free(memory.block)
        memory.block = NULL
    grown.block = malloc(grown.capacity + 2 * ALIGNMENT)
    if not grown.block:
        return False
    grown.data = <char *>grown.block + -<uintptr_t>grown.block % ALIGNMENT
    prefer_large_pages(grown.data, grown.capacity)
    if n_kept:
        memcpy(grown.data, memory.data, n_kept)
    free(memory.block)
    memory[0] = grown
    return True


cdef void *take(Arena *arena, size n_bytes) noexcept nogil:
    """Scratch from one thread's arena, or NULL once the arena `is_exhausted`."""
    if arena.n_taken == ARENA_SLOTS or not grow(&arena.slots[arena.n_taken], n_bytes, 0):
        arena.is_exhausted = True
        return NULL
    arena.n_taken += 1
    return arena.slots[arena.n_taken - 1].data


cdef void *take_zeros(Arena *arena, size n_bytes) noexcept nogil:
    cdef void *data = take(arena, n_bytes)
    return memset(data, 0, n_bytes + ALIGNMENT) if data else NULL


cdef void release(Arena *arena) noexcept nogil:
    cdef size slot
    for slot in range(ARENA_SLOTS):
        free(arena.slots[slot].block)
    memset(arena, 0, sizeof(Arena))


cdef int out_of_memory() except -1 with gil:
    raise MemoryError("There is not enough memory for this work.")
