"""Runs any sum over rows in memory, on the pool's threads."""
from .._data.storage cimport Storage
from .._runtime.arena cimport take_zeros
from .._runtime.matrix cimport add_into, row_bytes
from .._runtime.pool cimport Piece, count_pieces
from .duality cimport add_dual, add_magnitudes, add_margins
from .hessian cimport add_curvature
from .likelihood cimport add_likelihood
from .sweep cimport DUAL, GRADIENT, LOSS, MAGNITUDES, MARGINS, Sweep, open_sweep, rows_between

cdef double PER_TOTAL = 0.125  # nanoseconds to zero a byte of a piece's totals and add it in


cdef struct Adding:
    const Sum *job
    Rows rows
    void *pool
    Totals *totals


cdef double pass_cost(
    size n_rows, double row_length, bint is_sparse, size n_vectors
) noexcept nogil:
    """Rough nanoseconds of one float32 loss and gradient, on one core."""
    if n_vectors == 1:
        return n_rows * (4 + row_length * (1.2 if is_sparse else 0.15))
    cdef size lanes = (n_vectors + 7) // 8 * 8
    return n_rows * (8 + lanes * (0.5 + row_length * (0.1 if is_sparse else 0.02)))


cdef double cost_of_rows(Design design, size n_vectors) noexcept nogil:
    cdef double n_stored = (<Storage>design.storage).n_stored
    return pass_cost(
        design.n_rows, n_stored / (<Storage>design.storage).n_rows,
        (<Storage>design.storage).is_sparse, n_vectors,
    )


cdef int add_up(const Sum *job, Rows rows, ThreadPool pool, Totals *totals) except -1 nogil:
    """Merge the rows' answer into `totals`."""
    cdef Adding adding = Adding(job, rows, <void *>pool, totals)
    cdef size n = rows.design.n_rows
    cdef double work = cost_of_rows(rows.design, job.theta.n_columns)
    work = work * (1 if job.theta.is_float32 else 2) + n * job.terms.cost_per_row
    if job.is_unselected:
        work += cost_of_rows(rows.unselected, job.theta.n_columns)
    cdef double overhead = PER_TOTAL * totals.matrix.n_rows * row_bytes(totals.matrix)
    pool.run(add_piece, &adding, n, count_pieces(n, work, overhead))
    return 0


cdef double add_piece(void *context, Piece piece) noexcept nogil:
    """The first piece adds straight into the matrix. The others add theirs in turn."""
    cdef Adding *on = <Adding *>context
    cdef Totals own = Totals(on.totals.matrix, 0, 0, 0)
    if piece.index:
        own.matrix.data = take_zeros(piece.arena, own.matrix.n_rows * row_bytes(own.matrix))
    cdef Sweep sweep = open_sweep(
        rows_between(on.rows, piece.start, piece.stop), on.job, (<ThreadPool>on.pool).target,
        piece.arena,
    )
    if on.job.kind == LOSS or on.job.kind == GRADIENT:
        add_likelihood(&sweep, &own)
    elif on.job.kind == DUAL:
        add_dual(&sweep, &own)
    elif on.job.kind == MAGNITUDES:
        add_magnitudes(&sweep, &own)
    elif on.job.kind == MARGINS:
        add_margins(&sweep, &own)
    else:
        add_curvature(&sweep, &own)
    (<ThreadPool>on.pool).await_turn(piece)
    if piece.index and own.matrix.data:
        add_into(on.totals.matrix, own.matrix)
    on.totals.value += own.value
    on.totals.decrease = max(on.totals.decrease, own.decrease)
    on.totals.increase = max(on.totals.increase, own.increase)
    (<ThreadPool>on.pool).end_turn()
    return 0
