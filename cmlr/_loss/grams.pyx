"""Gram matrices, built term by term. Dense terms are set aside and multiplied in batches."""
from libc.math cimport sqrt
from libc.string cimport memset

from .._data.storage cimport row_start
from .._runtime cimport blas, kernels
from .._runtime.arena cimport take, take_zeros
from .._runtime.kernels cimport item_size, padded, target_for

cdef enum:
    STAGE_SIZE = 1 << 18  # numbers set aside for all the matrices, to stay near the cache
    STAGE_ROWS = 192  # with fewer terms in a batch, BLAS spends too much of its time on packing
    BLAS_ORDER = 160  # from here on, BLAS makes a Gram matrix faster than the micro-kernel


cdef Gram *open_grams(
    size n_grams, size n_lists, const int32_t *starts, const int32_t *columns, size n_columns,
    bint is_sparse, char *totals, bint is_float32, Target *widest, Arena *arena,
) noexcept nogil:
    """Matrices that lie end to end in `totals`, each with its own list of columns or all with one.

    The result is of no use if the arena is exhausted.
    """
    cdef Gram *grams = <Gram *>take_zeros(arena, n_grams * sizeof(Gram))
    cdef size item = item_size(is_float32), n_staged = 0, n_scratch = 0, slot, own
    cdef int32_t *positions = position_tables(
        is_sparse * n_lists, starts, columns, n_columns, arena
    )
    cdef Gram *gram
    if grams:
        for slot in range(n_grams):
            gram, own = &grams[slot], slot % n_lists
            gram.order = gram.width = starts[own + 1] - starts[own]
            gram.columns, gram.positions = columns + starts[own], positions + own * (n_columns + 1)
            gram.total = totals
            totals += gram.order * gram.order * item
            if gram.order < BLAS_ORDER:
                gram.target = target_for(widest, gram.order, is_float32)
                gram.width = padded(widest, gram.order, is_float32)
                n_scratch = max(n_scratch, gram.order * gram.width)
            gram.depth = min(STAGE_ROWS, max(gram.order, STAGE_SIZE // (n_grams * gram.order + 1)))
            n_staged += 0 if is_sparse else gram.depth * gram.width
    cdef char *stage = <char *>take_zeros(arena, n_staged * item)
    cdef void *scratch = take(arena, max(n_scratch * item, 2 * is_sparse * (n_columns + 1) * 8))
    if grams:
        for slot in range(n_grams):
            grams[slot].stage, grams[slot].scratch = stage, scratch
            stage += 0 if is_sparse else grams[slot].depth * grams[slot].width * item
    return grams


cdef int32_t *position_tables(
    size n_lists, const int32_t *starts, const int32_t *columns, size n_columns, Arena *arena
) noexcept nogil:
    cdef size n_bytes = n_lists * (n_columns + 1) * sizeof(int32_t), own, s
    cdef int32_t *positions = <int32_t *>take(arena, n_bytes)
    if positions:
        memset(positions, -1, n_bytes)
        for own in range(n_lists):
            for s in range(starts[own], starts[own + 1]):
                positions[own * (n_columns + 1) + columns[s]] = s - starts[own]
    return positions


cdef void add_term(Gram *gram, const Tile *tile, size row, real weight) noexcept nogil:
    """Add weight * v v', where v holds the chosen columns of a row of the tile."""
    cdef size first = row_start(tile, row)
    cdef const real *values = <const real *>tile.values + first
    if not gram.order:
        return
    if tile.pattern.indptr:
        add_sparse_term(
            gram, row_start(tile, row + 1) - first, tile.pattern.indices + first, values,
            tile.n_columns, weight,
        )
    else:
        gather(
            gram.order, gram.columns, values, tile.n_columns, <real>sqrt(weight),
            next_term(gram, <real *>gram.total),
        )


cdef inline void add_sparse_term(
    Gram *gram, size n_stored, const int32_t *columns, const real *values, size n_columns,
    real weight,
) noexcept nogil:
    cdef real *kept = <real *>gram.scratch
    cdef int32_t *positions = <int32_t *>(kept + n_stored + 1)
    cdef size count = 0, s, t
    cdef real factor
    cdef real *line
    for s in range(n_stored):
        kept[count], positions[count] = values[s], gram.positions[columns[s]]
        count += positions[count] >= 0
    kept[count], positions[count] = 1, gram.positions[n_columns]
    count += positions[count] >= 0
    for s in range(count):
        factor, line = weight * kept[s], <real *>gram.total + positions[s] * gram.order
        for t in range(s, count):
            line[positions[t]] += factor * kept[t]


cdef void flush(Gram *gram, real *total) noexcept nogil:
    """Add the terms that were set aside."""
    cdef size count = gram.n_staged, order = gram.order, width = gram.width, i, j
    cdef real *scratch = <real *>gram.scratch
    gram.n_staged = 0
    if count and not gram.target:
        blas.add_gram(count, order, <real *>gram.stage, total)
    elif count:
        memset(scratch, 0, order * width * sizeof(real))
        kernels.add_gram(gram.target, order, count, width, <real *>gram.stage, scratch)
        for i in range(order):
            for j in range(i, order):
                total[i * order + j] += scratch[i * width + j]
