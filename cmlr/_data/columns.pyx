"""Passes over the features alone: checking and summarising them."""
import numpy as np

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy, memset

from .._runtime.arena cimport take
from .._runtime.kernels cimport size
from .._runtime.pool cimport Piece, ThreadPool, count_pieces
from .storage cimport (
    Design,
    Reader,
    Tile,
    advance,
    data_of,
    open_reader,
    row_start,
    some_rows,
    view_of,
)

cdef double PER_VALUE = 0.5, PER_COLUMN = 5  # nanoseconds to summarise, and to merge two summaries


def columns_rise(indices, indptr):
    """Whether every row of a valid, contiguous CSR pattern is sorted and free of duplicates."""
    cdef const int32_t *columns = <const int32_t *>data_of(indices, "i4")
    cdef const int64_t *starts = <const int64_t *>data_of(indptr, "i8")
    cdef size n_rows = len(indptr) - 1, i, s
    cdef bint rising = True
    with nogil:
        for i in range(n_rows):
            for s in range(starts[i] + 1, starts[i + 1]):
                rising &= columns[s - 1] < columns[s]
    return rising


cdef struct Summarising:
    Design design
    void *pool
    double *summary


def summarise(design, ThreadPool pool):
    """Each column's least and greatest stored value and count of non-zeros, shape (3, d).

    NaN or infinity makes the count NaN.
    """
    summary = np.empty((3, design.n_columns))
    cdef Summarising job = Summarising(
        view_of(design), <void *>pool, <double *>data_of(summary, "f8")
    )
    cdef size n = job.design.n_rows
    cdef size n_pieces = count_pieces(
        n, PER_VALUE * n * design.row_length, PER_COLUMN * job.design.n_columns
    )
    with nogil:
        pool.run(summarise_piece, &job, n, n_pieces)
    return summary


cdef double summarise_piece(void *context, Piece piece) noexcept nogil:
    cdef Summarising *job = <Summarising *>context
    cdef size d = job.design.n_columns, j
    cdef double *own = job.summary
    if piece.index:
        own = <double *>take(piece.arena, 3 * d * sizeof(double))
    cdef Reader reader = open_reader(
        some_rows(job.design, piece.start, piece.stop), (<ThreadPool>job.pool).target, False,
        piece.arena, 0, 1,
    )
    if own:
        fold_rows(&reader, own, own + d, own + 2 * d)
    (<ThreadPool>job.pool).await_turn(piece)
    if own and piece.index:
        for j in range(d):
            job.summary[j] = min(job.summary[j], own[j])
            job.summary[d + j] = max(job.summary[d + j], own[d + j])
            job.summary[2 * d + j] += own[2 * d + j]
    (<ThreadPool>job.pool).end_turn()
    return 0


cdef void fold_rows(Reader *reader, double *least, double *greatest, double *count) noexcept nogil:
    cdef const double *values
    cdef size s, j
    for j in range(reader.design.n_columns):
        least[j], greatest[j], count[j] = INFINITY, -INFINITY, 0
    while advance(reader):
        values = <const double *>reader.tile.values
        if not reader.tile.pattern.indptr:
            reader.target.f64.summarise(reader.n_rows, reader.tile.n_columns, values, least)
            continue
        for s in range(reader.tile.n_values):
            j = reader.tile.pattern.indices[s]
            least[j] = min(least[j], values[s])
            greatest[j] = max(greatest[j], values[s])
            count[j] += (values[s] != 0) + values[s] * 0


cdef enum:
    N_STORED, PRESENT, MISSING, FIRST, SECOND, LARGEST, N_SUMS


cdef struct Summing:
    Design design
    void *pool
    const double *weight
    const double *centre
    const double *scale
    double *sums  # (n_columns, N_SUMS)


def power_sums(design, weight, centre, scale, ThreadPool pool):
    """Six rows, for each column's stored values z = (x - centre) * scale: their count, the weight
    of those that are numbers and of those that are NaN, the weighted sums of z and z^2, and the
    largest |z|."""
    sums = np.zeros((design.n_columns, N_SUMS))
    cdef Summing job = Summing(
        view_of(design), <void *>pool, <const double *>data_of(weight, "f8"),
        <const double *>data_of(centre, "f8"), <const double *>data_of(scale, "f8"),
        <double *>data_of(sums, "f8"),
    )
    cdef size n = job.design.n_rows
    cdef size n_pieces = count_pieces(
        n, N_SUMS * PER_VALUE * n * design.row_length, 2 * PER_COLUMN * job.design.n_columns
    )
    with nogil:
        pool.run(sum_piece, &job, n, n_pieces)
    return sums.T


cdef double sum_piece(void *context, Piece piece) noexcept nogil:
    cdef Summing *job = <Summing *>context
    cdef size count = N_SUMS * job.design.n_columns, at
    cdef double *own = <double *>take(piece.arena, count * sizeof(double))
    cdef Reader reader = open_reader(
        some_rows(job.design, piece.start, piece.stop), (<ThreadPool>job.pool).target, False,
        piece.arena, 0, 1,
    )
    if own:
        memset(own, 0, count * sizeof(double))
    while advance(&reader):
        add_powers(job, &reader.tile, job.weight + piece.start + reader.first_row, own)
    (<ThreadPool>job.pool).await_turn(piece)
    if own:
        for at in range(count):
            job.sums[at] = (
                max(job.sums[at], own[at]) if at % N_SUMS == LARGEST else job.sums[at] + own[at]
            )
    (<ThreadPool>job.pool).end_turn()
    return 0


cdef void add_powers(Summing *job, Tile *tile, const double *weight, double *out) noexcept nogil:
    cdef size first, i, s, j
    cdef double *sums
    cdef double z
    for i in range(tile.pattern.n_rows):
        first = row_start(tile, i)
        for s in range(first, row_start(tile, i + 1)):
            j = tile.pattern.indices[s] if tile.pattern.indptr else s - first
            z = ((<const double *>tile.values)[s] - job.centre[j]) * job.scale[j]
            sums = out + N_SUMS * j
            sums[N_STORED] += 1
            if z != z:
                sums[MISSING] += weight[i]
                continue
            sums[PRESENT] += weight[i]
            sums[FIRST] += weight[i] * z
            sums[SECOND] += weight[i] * z * z
            sums[LARGEST] = max(sums[LARGEST], fabs(z))


cdef struct Hashing:
    Design design
    void *pool
    const double *weight
    const double *target
    size n_targets
    uint64_t total


def fingerprint(batch, ThreadPool pool):
    """A hash of the rows with their targets and weights, which neither order nor storage changes.

    Those of several batches add up, modulo 2^64, to that of all their rows.
    """
    target = np.ascontiguousarray(batch.target.reshape(batch.n_rows, -1), np.float64)
    cdef Hashing job = Hashing(
        view_of(batch.design), <void *>pool, <const double *>data_of(batch.weight, "f8"),
        <const double *>data_of(target, "f8"), target.shape[1], 0,
    )
    with nogil:
        pool.run(hash_rows, &job, job.design.n_rows, 1)
    return job.total


cdef double hash_rows(void *context, Piece piece) noexcept nogil:
    cdef Hashing *job = <Hashing *>context
    cdef Reader reader = open_reader(
        job.design, (<ThreadPool>job.pool).target, False, piece.arena, 0, 1
    )
    cdef const double *values
    cdef const int32_t *columns
    cdef uint64_t row
    cdef size first, at, i, s
    while advance(&reader):
        values, columns = <const double *>reader.tile.values, reader.tile.pattern.indices
        for i in range(reader.n_rows):
            at, first = reader.first_row + i, row_start(&reader.tile, i)
            row = hashed(job.weight[at], -1)
            for s in range(job.n_targets):
                row += hashed(job.target[at * job.n_targets + s], -2 - s)
            for s in range(first, row_start(&reader.tile, i + 1)):
                row += hashed(values[s], columns[s] if columns else s - first)
            row = (row ^ row >> 29) * 0x9E3779B97F4A7C15ULL
            job.total += row ^ row >> 32
    return 0


cdef inline uint64_t hashed(double value, size position) noexcept nogil:
    """Zero for a zero, which sparse rows leave out."""
    cdef uint64_t bits
    value = value + 0.0 if value == value else INFINITY  # zero and NaN each have several forms
    memcpy(&bits, &value, sizeof(bits))
    return (bits ^ bits >> 32) * <uint64_t>(2 * position + 1)


cdef struct Reading:
    Design design
    void *pool
    const double *centre
    const double *weight
    double *out


def greatest_deviations(design, centre, weight, ThreadPool pool):
    """For each row, the greatest weight * (x - centre)^2 among the values that it stores."""
    out = np.zeros(len(design.rows))
    cdef Reading job = Reading(
        view_of(design), <void *>pool, <const double *>data_of(centre, "f8"),
        <const double *>data_of(weight, "f8"), <double *>data_of(out, "f8"),
    )
    with nogil:
        pool.run(read_rows, &job, job.design.n_rows, 1)
    return out


def to_array(design, ThreadPool pool):
    """Any design, as a dense float64 array."""
    out = np.zeros((len(design.rows), design.n_columns))
    cdef Reading job = Reading(
        view_of(design), <void *>pool, NULL, NULL, <double *>data_of(out, "f8")
    )
    with nogil:
        pool.run(read_rows, &job, job.design.n_rows, 1)
    return out


cdef double read_rows(void *context, Piece piece) noexcept nogil:
    cdef Reading *job = <Reading *>context
    cdef Reader reader = open_reader(
        job.design, (<ThreadPool>job.pool).target, False, piece.arena, 0, 1
    )
    cdef size row, first, i, s, j
    cdef double value
    while advance(&reader):
        for i in range(reader.n_rows):
            row, first = reader.first_row + i, row_start(&reader.tile, i)
            for s in range(first, row_start(&reader.tile, i + 1)):
                j = reader.tile.pattern.indices[s] if reader.tile.pattern.indptr else s - first
                value = (<const double *>reader.tile.values)[s]
                if job.centre:
                    value -= job.centre[j]
                    job.out[row] = max(job.out[row], job.weight[j] * value * value)
                else:
                    job.out[row * job.design.n_columns + j] = value
    return 0
