from .kernels cimport size

cdef enum:
    ALIGNMENT = 64  # the bytes of the widest vector
    ARENA_SLOTS = 24


cdef struct Allocation:
    void *block
    char *data  # aligned, with a spare vector beyond the capacity
    size capacity


cdef struct Arena:
    Allocation slots[ARENA_SLOTS]
    size n_taken
    bint is_exhausted


cdef bint grow(Allocation *memory, size n_bytes, size n_kept) noexcept nogil
cdef void *take(Arena *arena, size n_bytes) noexcept nogil
cdef void *take_zeros(Arena *arena, size n_bytes) noexcept nogil
cdef void release(Arena *arena) noexcept nogil
cdef int out_of_memory() except -1 with gil
