"""A long scoring call is cut into pieces of rows, which threads share and Ctrl-C can come between.

The cuts follow from the sizes alone, so any count of threads gives the same bits.
"""
from libc.math cimport sqrt

from .._runtime.cores import thread_count

from .._runtime.kernels cimport size
from .._runtime.pool cimport MAX_PIECES, Piece, ThreadPool
from .scoring cimport cmlr_score_cost, cmlr_score_rows

# In nanoseconds
cdef double WORTH_RELEASING = 3e3  # handing over the GIL costs more than it frees of a shorter call
cdef double THREAD_START = 7e4
cdef double PIECE = 1e5

cdef size LEAST_ROWS = 32, AMPLE_ROWS = 160  # of a piece, to share each fetch of the weights
cdef size ENOUGH_PIECES = 32  # to keep the threads of a usual machine evenly busy


cdef struct Scoring:
    const cmlr_weights *weights
    const cmlr_input *rows
    const cmlr_output *out
    size first_row, height
    int statuses[MAX_PIECES]


cdef int score_shared(
    const cmlr_weights *weights, const cmlr_input *rows, const cmlr_output *out, n_jobs
) except -1:
    """Return libcmlr's status."""
    cdef size n_rows = rows.matrix.n_rows
    cdef double cost = cmlr_score_cost(weights, rows)
    cdef int status
    if cost < WORTH_RELEASING:
        return cmlr_score_rows(weights, rows, out, 0, n_rows)
    # With n threads, time is cost / n + THREAD_START * n, which is least at this count.
    cdef size most = min(<size>sqrt(cost / THREAD_START), n_rows // LEAST_ROWS)
    if most < 2:
        with nogil:
            status = cmlr_score_rows(weights, rows, out, 0, n_rows)
        return status
    cdef Scoring job
    job.weights, job.rows, job.out, job.first_row = weights, rows, out, 0
    job.height = max(<size>(PIECE / cost * n_rows), min(n_rows // ENOUGH_PIECES, AMPLE_ROWS))
    job.height += LEAST_ROWS - 1 - (job.height + LEAST_ROWS - 1) % LEAST_ROWS
    job.height = max(job.height, LEAST_ROWS)
    n_threads = min(thread_count(n_jobs), most)
    cdef ThreadPool pool = ThreadPool(lambda: n_threads)
    try:
        pool.spawn()
        with nogil:
            status = score_in_rounds(&job, pool)
    finally:
        pool.close()
    return status


cdef int score_in_rounds(Scoring *job, ThreadPool pool) except -1 nogil:
    """The status is that of the first piece to fail."""
    cdef size n_rows = job.rows.matrix.n_rows, n_pieces, index
    while job.first_row < n_rows:
        n_pieces = min((n_rows - job.first_row - 1) // job.height + 1, <size>MAX_PIECES)
        pool.run(score_piece, job, n_pieces, n_pieces)
        for index in range(n_pieces):
            if job.statuses[index]:
                return job.statuses[index]
        job.first_row += n_pieces * job.height
    return 0


cdef double score_piece(void *context, Piece piece) noexcept nogil:
    cdef Scoring *job = <Scoring *>context
    cdef size start = job.first_row + piece.index * job.height
    job.statuses[piece.index] = cmlr_score_rows(
        job.weights, job.rows, job.out, start, min(start + job.height, job.rows.matrix.n_rows)
    )
    return 0
