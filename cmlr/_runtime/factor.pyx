"""Cholesky's factorisation on a pool, by tiles (Golub and Van Loan, section 4.2.9)."""
from . cimport blas, lapack
from .pool cimport MAX_PIECES, Piece

cdef size TILE = 192  # rows and columns; smaller tiles slow BLAS down


cdef struct Trailing:
    void *panel  # the diagonal tile that was just factorised
    size order, stride  # the order is that of the matrix below and beside that tile
    bint is_float32, is_solved


cdef bint cholesky(size order, real *a, size stride, ThreadPool pool) except -1 nogil:
    """Overwrite the upper triangle of a with u, where a = u' u. Return whether that worked.

    With no pool, it cannot raise.
    """
    cdef Trailing rest
    cdef size n_tiles
    while pool is not None and order > 2 * TILE:
        if not lapack.cholesky(TILE, a, stride):
            return False
        order -= TILE
        n_tiles = (order + TILE - 1) // TILE
        rest = Trailing(a, order, stride, real is float, False)
        pool.run(update_piece, &rest, n_tiles, min(n_tiles, MAX_PIECES))
        rest.is_solved = True
        pool.run(update_piece, &rest, n_tiles, min(n_tiles, MAX_PIECES))
        a += TILE * (stride + 1)
    return lapack.cholesky(order, a, stride)


cdef double update_piece(void *context, Piece piece) noexcept nogil:
    cdef Trailing *rest = <Trailing *>context
    cdef size start = piece.start * TILE, stop = min(piece.stop * TILE, rest.order)
    if rest.is_float32:
        update(rest, <float *>rest.panel, start, stop)
    else:
        update(rest, <double *>rest.panel, start, stop)
    return 0


cdef inline void update(Trailing *rest, real *panel, size start, size stop) noexcept nogil:
    """First these columns of the panel's rows, and then these rows of the matrix below them."""
    cdef size stride = rest.stride, count = stop - start
    cdef real *own = panel + TILE + start
    cdef real *diagonal = own + (TILE + start) * stride
    if not rest.is_solved:
        blas.solve_transposed(TILE, count, panel, own, stride)
        return
    blas.subtract_gram(TILE, count, own, diagonal, stride)
    if stop < rest.order:
        blas.subtract_product(
            TILE, count, rest.order - stop, own, own + count, diagonal + count, stride
        )
