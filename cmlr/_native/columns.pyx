"""Passes over the features alone: checking, summarising and copying them."""
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

from .kernels cimport real, size
from .storage cimport Reader, Tile


def columns_rise(const int32_t[::1] indices, const int64_t[::1] indptr):
    """Whether every row of a valid CSR pattern is sorted and free of duplicates."""
    cdef size i, s
    cdef bint rising = True
    with nogil:
        for i in range(indptr.shape[0] - 1):
            for s in range(indptr[i] + 1, indptr[i + 1]):
                rising &= indices[s - 1] < indices[s]
    return rising


def summarise(design, double[:, ::1] summary):
    """Fold each column's least and greatest stored value and count of non-zeros into `summary`.

    NaN or infinity makes the count NaN.
    """
    cdef Reader reader = Reader(design, False)
    cdef const double *values
    cdef size start = 0, s, j
    cdef Tile tile
    with nogil:
        while start < reader.n_rows:
            tile = reader.read(start)
            start += tile.pattern.n_rows
            values = <const double *>tile.values
            if not tile.pattern.indptr:
                reader.target.f64.summarise(
                    tile.pattern.n_rows, tile.n_columns, values, &summary[0, 0]
                )
                continue
            for s in range(tile.n_values):
                j = tile.pattern.indices[s]
                summary[0, j] = min(summary[0, j], values[s])
                summary[1, j] = max(summary[1, j], values[s])
                summary[2, j] += (values[s] != 0) + values[s] * 0


def fingerprint(batch):
    """A hash of the rows with their targets and weights, which neither order nor storage changes.

    Those of several batches add up, modulo 2^64, to that of all their rows.
    """
    cdef Reader reader = Reader(batch.design, False)
    cdef const double[::1] weight = batch.weight
    cdef const double[:, :] target = batch.target.reshape(batch.n_rows, -1).astype("f8", copy=False)
    cdef const double *values
    cdef uint64_t total = 0, row
    cdef size start = 0, first, length, i, s
    cdef Tile tile
    with nogil:
        while start < reader.n_rows:
            tile = reader.read(start)
            values, first, length = <const double *>tile.values, 0, tile.n_columns
            for i in range(tile.pattern.n_rows):
                row = hashed(weight[start + i], -1)
                for s in range(target.shape[1]):
                    row += hashed(target[start + i, s], -2 - s)
                if tile.pattern.indptr:
                    length = tile.pattern.indptr[i + 1] - tile.pattern.indptr[i]
                    for s in range(first, first + length):
                        row += hashed(values[s], tile.pattern.indices[s])
                else:
                    for s in range(length):
                        row += hashed(values[first + s], s)
                row = (row ^ row >> 29) * 0x9E3779B97F4A7C15ULL
                total += row ^ row >> 32
                first += length
            start += tile.pattern.n_rows
    return total


cdef inline uint64_t hashed(double value, size position) noexcept nogil:
    """Zero for a zero, which sparse rows leave out."""
    cdef uint64_t bits
    value += 0.0  # turns -0 into 0
    memcpy(&bits, &value, sizeof(bits))
    return (bits ^ bits >> 32) * <uint64_t>(2 * position + 1)


def copy_dense(design, const size[::1] columns, real[:, ::1] out):
    """Write these columns of a dense design to `out`, or all of them if that is None."""
    cdef Reader reader = Reader(design, real is float)
    cdef size start = 0, i, j
    cdef bint is_whole = columns is None
    cdef Tile tile
    with nogil:
        while start < reader.n_rows:
            if is_whole:
                reader.values = &out[start, 0]
            tile = reader.read(start)
            if not is_whole:
                for i in range(tile.pattern.n_rows):
                    for j in range(columns.shape[0]):
                        out[start + i, j] = (<real *>tile.values)[i * tile.n_columns + columns[j]]
            elif tile.values != reader.values:
                memcpy(reader.values, tile.values, tile.n_values * sizeof(real))
            start += tile.pattern.n_rows


def copy_sparse(
    design, const int32_t[::1] positions, real[::1] values_out, int32_t[::1] indices_out,
    int64_t[::1] lengths_out,
):
    """Write the non-zeros of any design as CSR, and return their count.

    `positions` gives each column's new one, or is negative to leave it out.
    The outputs need one spare entry, because each value is written before it is tested.
    """
    cdef Reader reader = Reader(design, real is float)
    cdef size start = 0, count = 0, first, before, length, i, s
    cdef const real *values
    cdef int32_t position
    cdef Tile tile
    with nogil:
        while start < reader.n_rows:
            tile = reader.read(start)
            values = <const real *>tile.values
            first, length = 0, tile.n_columns
            for i in range(tile.pattern.n_rows):
                before = count
                if tile.pattern.indptr:
                    length = tile.pattern.indptr[i + 1] - tile.pattern.indptr[i]
                for s in range(length):
                    values_out[count] = values[first + s]
                    position = positions[
                        tile.pattern.indices[first + s] if tile.pattern.indptr else <int32_t>s
                    ]
                    indices_out[count] = position
                    count += (values[first + s] != 0) & (position >= 0)
                lengths_out[start + i] = count - before
                first += length
            start += tile.pattern.n_rows
    return count
