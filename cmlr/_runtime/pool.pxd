cimport cython
from cpython.pythread cimport PyThread_type_lock

from .arena cimport Arena
from .kernels cimport Target, size

cdef enum:
    MAX_PIECES = 256
    MAX_SETTERS = 8  # NumPy and SciPy bring a BLAS each, and few programs load more


# The items from `start` up to `stop`, and scratch that lasts until the piece ends.
cdef struct Piece:
    size index, start, stop
    Arena *arena


ctypedef double (*Task)(void *context, Piece piece) noexcept nogil
ctypedef void (*Setter)(int count) noexcept nogil


# One thread's place in the pool. The caller has the first.
cdef struct Worker:
    void *pool
    Arena arena
    PyThread_type_lock alarm
    long is_asleep


cdef size count_pieces(size n_items, double work, double overhead) noexcept nogil


@cython.final
cdef class ThreadPool:
    cdef Target *target
    cdef object count_threads, check
    cdef Setter blas_setters[MAX_SETTERS]
    cdef Worker *workers
    cdef size n_workers
    cdef bint has_spawned
    cdef readonly double shareable
    cdef double next_poll
    cdef Task task
    cdef void *context
    cdef size n_items, n_pieces
    cdef long n_unclaimed, n_finished, turn, is_closing, n_helpers, process
    cdef double results[MAX_PIECES]

    cdef double run(self, Task task, void *context, size n_items, size n_pieces) except? -1 nogil
    cdef void await_turn(self, Piece piece) noexcept nogil
    cdef void end_turn(self) noexcept nogil
    cdef int poll(self) except -1 nogil
    cdef bint work_on_one(self, Worker *worker) noexcept nogil
    cdef void drop_unclaimed(self) noexcept nogil
    cdef void wake_all(self) noexcept nogil
    cdef void rest(self, Worker *worker) noexcept nogil
    cdef bint is_needed(self) noexcept nogil
    cdef void dismiss(self) noexcept nogil
    cdef int spawn(self) except -1 with gil
    cdef int listen(self) except -1 with gil
