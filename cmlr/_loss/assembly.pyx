"""From the sums of `hessian.pyx` to the upper triangle of one block for all the vectors."""
from .._runtime.kernels cimport real, size
from .._runtime.pool cimport Piece, count_pieces
from .subset cimport CoefficientSubset

cdef double PER_ENTRY = 1  # nanoseconds
cdef enum:
    BAND = 16  # columns that are mirrored together, to stay in cache


cdef struct Assembling:
    void *blocks
    void *sums
    Layout layout


cdef int assemble(Blocks blocks, Matrix sums, Layout layout) except -1 nogil:
    """The cross Gram matrix gives the entries between vectors. If the members are uniform it
    gives the rest too, for a shift that all vectors share changes nothing."""
    cdef Assembling job = Assembling(<void *>blocks, sums.view.data, layout)
    cdef size n_vectors = blocks.subset.n_vectors
    cdef double work = PER_ENTRY * blocks.values.view.n_rows
    blocks.values.pool.run(assemble_piece, &job, n_vectors, count_pieces(n_vectors, work, 0))
    return 0


cdef double assemble_piece(void *context, Piece piece) noexcept nogil:
    cdef Assembling *job = <Assembling *>context
    cdef size a
    for a in range(piece.start, piece.stop):
        if (<Blocks>job.blocks).values.view.is_float32:
            fill_rows(<Blocks>job.blocks, a, <const float *>job.sums, job.layout)
        else:
            fill_rows(<Blocks>job.blocks, a, <const double *>job.sums, job.layout)
    return 0


cdef inline void fill_rows(Blocks blocks, size a, const real *sums, Layout layout) noexcept nogil:
    """Those of vector a's members."""
    cdef real *matrix = <real *>blocks.values.view.data
    cdef size used = blocks.subset.used_rows.length, b, slot
    if layout == CLASS_GRAMS:
        set_class_gram(blocks.subset, a, sums, matrix)
    elif layout == BETWEEN_CLASSES:
        set_cross_gram(blocks.subset, a, sums, matrix)
    if layout == PAIR_GRAMS:
        for b in range(blocks.subset.n_vectors):
            slot = max(a, b) * (max(a, b) - 1) // 2 + min(a, b)
            if b != a:
                add_pair(blocks.subset, a, a, 1, &sums[slot * used * used], matrix)
            if b > a:
                add_pair(blocks.subset, a, b, -1, &sums[slot * used * used], matrix)


cdef inline void set_class_gram(
    CoefficientSubset subset, size a, const real *grams, real *matrix
) noexcept nogil:
    cdef size first = subset.starts.at[a], order = subset.starts.at[a + 1] - first
    cdef size offset = 0, i, j
    for i in range(a):
        offset += (subset.starts.at[i + 1] - subset.starts.at[i]) ** 2
    for i in range(order):
        for j in range(i, order):
            matrix[(first + i) * subset.count + first + j] = grams[offset + i * order + j]


cdef inline void set_cross_gram(
    CoefficientSubset subset, size a, const real *gram, real *matrix
) noexcept nogil:
    cdef size n = subset.count, first = subset.starts.at[a], stop = subset.starts.at[a + 1]
    cdef size order = stop - first, corner, b, i, j
    for i in range(first, stop):
        for j in range(stop, n):
            matrix[i * n + j] = -gram[i * n + j]
    if subset.is_uniform():
        for b in range(subset.n_vectors):
            corner = (min(a, b) * n + max(a, b)) * order
            if b != a:
                for i in range(order):
                    for j in range(i, order):
                        matrix[(first + i) * n + first + j] += gram[corner + i * n + j]


cdef inline void add_pair(
    CoefficientSubset subset, size a, size b, real sign, const real *gram, real *matrix
) noexcept nogil:
    """Add a Gram matrix of the used rows to the entries between two vectors."""
    cdef size order = subset.used_rows.length, n = subset.count, i, j, own, other
    cdef size first = subset.starts.at[b], stop = subset.starts.at[b + 1]
    for i in range(subset.starts.at[a], subset.starts.at[a + 1]):
        own = subset.ranks.at[i]
        for j in range(max(i, first), stop):
            other = subset.ranks.at[j]
            matrix[i * n + j] += sign * gram[min(own, other) * order + max(own, other)]


cdef int mirror(Blocks blocks) except -1 nogil:
    """Copy the upper triangles of any blocks to the lower ones."""
    cdef size n = blocks.subset.count
    cdef double work = PER_ENTRY * blocks.values.view.n_rows
    blocks.values.pool.run(mirror_piece, <void *>blocks, n, count_pieces(n, work, 0))
    return 0


cdef double mirror_piece(void *context, Piece piece) noexcept nogil:
    if (<Blocks>context).values.view.is_float32:
        mirror_rows(<Blocks>context, piece, <float *>(<Blocks>context).values.view.data)
    else:
        mirror_rows(<Blocks>context, piece, <double *>(<Blocks>context).values.view.data)
    return 0


cdef inline void mirror_rows(Blocks blocks, Piece piece, real *values) noexcept nogil:
    cdef size member = piece.start, block, first, order, start, stop, i, j
    cdef real *matrix
    while member < piece.stop:
        block = blocks.block_of(member)
        first, order = blocks.starts.at[block], blocks.order(block)
        start, stop = member - first, min(member + BAND, piece.stop, first + order) - first
        matrix = &values[blocks.offsets.at[block]]
        for j in range(start, order):
            for i in range(start, min(stop, j)):
                matrix[j * order + i] = matrix[i * order + j]
        member = first + stop
