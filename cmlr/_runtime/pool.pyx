"""The threads of one fit or scoring call, and the instruction set that they use.

Work is cut into pieces by its size alone, and their results are added in order, so any count of
threads gives the same bits. There is no OpenMP and no thread that outlives its work, because both
hang after a fork.
"""
import os

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.pythread cimport (
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_release_lock,
)
from libc.stdlib cimport calloc, free

from . cimport system
from .arena cimport out_of_memory, release
from .kernels cimport cmlr_select_target, cmlr_supported_target


cdef extern from "pythread.h":
    const unsigned long NO_THREAD "(unsigned long)-1"
    unsigned long PyThread_start_new_thread(void (*function)(void *) noexcept nogil, void *argument)


cdef double HANDOVER = 1e4  # nanoseconds to start a piece on another core, with a cold cache
cdef double WORTH_THREADS = 3e-4  # seconds of work to share: about what starting a thread costs
cdef double PATIENCE = 1e-3  # seconds for which an idle thread stays awake, as waking it is slow
cdef double POLL_INTERVAL = 0.05  # seconds between looks for Ctrl-C, each of which takes the GIL


def supported_targets():
    """The instruction sets that this processor runs, widest first."""
    names = []
    while cmlr_supported_target(len(names)):
        names.append(cmlr_supported_target(len(names)).name.decode())
    return names


cdef size count_pieces(size n_items, double work, double overhead) noexcept nogil:
    """For `work` nanoseconds in all, and an `overhead` for each piece.

    With many threads, time is work / n + overhead * n, which is least at n^2 = work / overhead.
    """
    cdef size n = 1
    while 2 * n <= min(n_items, MAX_PIECES) and 4 * n * n * (HANDOVER + overhead) <= work:
        n *= 2
    return n


@cython.final
cdef class ThreadPool:
    """`count_threads()` is asked once there is enough work to share. `check()` may raise to end it.

    `blas_setters` has the addresses of C functions that set the calling thread's count of BLAS
    threads. Each new thread calls them with 1. `shareable` counts the seconds of work that came
    in several pieces.
    """

    def __cinit__(self, count_threads=None, check=None, blas_setters=()):
        self.target = cmlr_select_target()
        if not self.target:
            raise ValueError(
                f"CMLR_ISA is {os.environ.get('CMLR_ISA')!r}, "
                f"but this processor runs {supported_targets()}."
            )
        self.count_threads, self.check = count_threads, check
        for at, address in enumerate(blas_setters[:MAX_SETTERS]):
            self.blas_setters[at] = <Setter><size_t>address
        self.has_spawned = count_threads is None
        self.next_poll = system.seconds() + POLL_INTERVAL
        self.workers, self.n_workers = <Worker *>calloc(1, sizeof(Worker)), 1
        if not self.workers:
            out_of_memory()

    def close(self):
        """End the threads and free their scratch. The caller can still work alone."""
        self.has_spawned = True
        with nogil:
            self.dismiss()
        for i in range(self.n_workers):
            release(&self.workers[i].arena)

    def __dealloc__(self):
        self.dismiss()
        if self.workers:
            for i in range(self.n_workers):
                release(&self.workers[i].arena)
                if self.workers[i].alarm:
                    PyThread_free_lock(self.workers[i].alarm)
        free(self.workers)

    cdef double run(self, Task task, void *context, size n_items, size n_pieces) except? -1 nogil:
        """Run the task on each piece of the items, and return the sum of its results."""
        cdef double total = 0, started = system.seconds() if n_pieces > 1 else 0
        cdef size i
        self.task, self.context, self.n_items, self.n_pieces = task, context, n_items, n_pieces
        self.n_finished = self.turn = 0
        system.store(&self.n_unclaimed, n_pieces)
        if n_pieces > 1:
            self.wake_all()
        try:
            while self.work_on_one(&self.workers[0]):
                if n_pieces == 1:
                    break
                if not self.has_spawned and (
                    self.shareable + system.seconds() - started > WORTH_THREADS
                ):
                    self.spawn()
                self.poll()
        finally:
            self.drop_unclaimed()
        self.shareable += system.seconds() - started if started else 0
        for i in range(self.n_workers):
            if self.workers[i].arena.is_exhausted:
                out_of_memory()
        for i in range(n_pieces):
            total += self.results[i]
        return total

    cdef void await_turn(self, Piece piece) noexcept nogil:
        """Wait until every earlier piece has called `end_turn`."""
        while system.load(&self.turn) != piece.index:
            system.yield_core()

    cdef void end_turn(self) noexcept nogil:
        system.add(&self.turn, 1)

    cdef int poll(self) except -1 nogil:
        """Let Ctrl-C through."""
        if system.seconds() > self.next_poll:
            self.listen()
            self.next_poll = system.seconds() + POLL_INTERVAL
        return 0

    cdef bint work_on_one(self, Worker *worker) noexcept nogil:
        cdef long left = system.load(&self.n_unclaimed)
        while left and not system.replace(&self.n_unclaimed, left, left - 1):
            left = system.load(&self.n_unclaimed)
        if not left:
            return False
        cdef size index = self.n_pieces - left, n = self.n_items
        worker.arena.n_taken = 0
        self.results[index] = self.task(
            self.context,
            Piece(
                index, n * index // self.n_pieces, n * (index + 1) // self.n_pieces, &worker.arena
            ),
        )
        system.add(&self.n_finished, 1)
        return True

    cdef void drop_unclaimed(self) noexcept nogil:
        """Return once no thread is at work any more."""
        cdef long left = system.load(&self.n_unclaimed)
        while left and not system.replace(&self.n_unclaimed, left, 0):
            left = system.load(&self.n_unclaimed)
        while system.load(&self.n_finished) + left < self.n_pieces:
            system.yield_core()

    cdef void wake_all(self) noexcept nogil:
        cdef size i
        for i in range(1, self.n_workers):
            if system.replace(&self.workers[i].is_asleep, True, False):
                PyThread_release_lock(self.workers[i].alarm)

    cdef void rest(self, Worker *worker) noexcept nogil:
        """Return when there may be work, or the pool closes."""
        cdef double bedtime = system.seconds() + PATIENCE
        while system.seconds() < bedtime:
            if self.is_needed():
                return
            system.yield_core()
        system.store(&worker.is_asleep, True)
        # Work that came just now rang no alarm, unless `wake_all` has cleared the flag.
        if not (self.is_needed() and system.replace(&worker.is_asleep, True, False)):
            PyThread_acquire_lock(worker.alarm, WAIT_LOCK)

    cdef bint is_needed(self) noexcept nogil:
        return system.load(&self.n_unclaimed) or system.load(&self.is_closing)

    cdef void dismiss(self) noexcept nogil:
        system.store(&self.is_closing, True)
        self.wake_all()
        # The child of a fork has no helpers to wait for.
        while system.load(&self.n_helpers) and system.process() == self.process:
            system.yield_core()

    cdef int spawn(self) except -1 with gil:
        self.has_spawned, self.process = True, system.process()
        cdef unsigned count = min(self.count_threads(), MAX_PIECES)
        cdef Worker *workers = <Worker *>calloc(count, sizeof(Worker))
        if not workers:
            out_of_memory()
        workers[0] = self.workers[0]
        free(self.workers)
        self.workers, self.n_workers = workers, count
        for position in range(1, count):
            workers[position].alarm = PyThread_allocate_lock()
            if not workers[position].alarm:
                out_of_memory()
            PyThread_acquire_lock(workers[position].alarm, WAIT_LOCK)
            workers[position].pool = <void *>self
            system.add(&self.n_helpers, 1)
            if PyThread_start_new_thread(serve, &workers[position]) == NO_THREAD:
                system.add(&self.n_helpers, -1)  # the others do its share
        return 0

    cdef int listen(self) except -1 with gil:
        PyErr_CheckSignals()
        if self.check is not None:
            self.check()
        return 0


cdef void serve(void *worker) noexcept nogil:
    """A helper's life. It is no Python thread, as those take several times as long to start."""
    cdef void *pool = (<Worker *>worker).pool
    cdef size at
    for at in range(MAX_SETTERS):
        if (<ThreadPool>pool).blas_setters[at]:
            (<ThreadPool>pool).blas_setters[at](1)
    while not system.load(&(<ThreadPool>pool).is_closing):
        if not (<ThreadPool>pool).work_on_one(<Worker *>worker):
            (<ThreadPool>pool).rest(<Worker *>worker)
    system.add(&(<ThreadPool>pool).n_helpers, -1)
