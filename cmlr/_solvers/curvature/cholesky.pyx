"""Cholesky factors u' u of the blocks of a Hessian, on an active set of their members.

Members join and leave a factor in quadratic time (Golub and Van Loan, Matrix Computations, 6.5.4).
Singular matrices are common, so the diagonal is raised by a share near its rounding error, and by
more if that is not enough (Nocedal and Wright, algorithm 3.3).
"""
cimport cython
from libc.math cimport hypot, sqrt
from libc.string cimport memmove

from ..._runtime cimport blas
from ..._runtime.factor cimport cholesky
from ..._runtime.kernels cimport least_curvature, real
from ..._runtime.matrix cimport address
from ..._runtime.pool cimport Piece, count_pieces

cdef double DAMPING = 8  # in units of the rounding error of the entries
cdef double MORE_DAMPING = 30  # the factor after a failure
cdef double UPDATES_PER_FACTOR = 0.06  # changing this share of its members costs a new factor


cdef struct Operands:
    void *cholesky
    double *vector


@cython.final
cdef class Cholesky:
    """`order` lists each block's active members as its factor has them, `position` is the inverse
    of that, and `counts` has their numbers."""

    def __init__(self, ThreadPool pool, Blocks blocks):
        self.pool, self.blocks = pool, blocks
        self.factors, self.diagonal, self.scratch = Matrix(pool), Vector(), Vector()
        self.is_pending = Indices()
        self.order, self.position, self.counts = Indices(), Indices(), Indices()

    cpdef int forget(self, double epsilon) except -1 nogil:
        """The blocks have changed. Their entries have this relative error."""
        cdef size n_members = self.blocks.subset.count
        self.damping = DAMPING * epsilon
        self.counts.fill(self.blocks.subset.n_vectors, 0)
        self.order.fill(n_members, 0)
        self.position.fill(n_members, -1)
        self.scratch.resize(n_members)
        return self.diagonal.resize(n_members)

    cpdef int factorise_all(self) except -1 nogil:
        """With every member active. It works in the blocks' memory, which leaves them undefined."""
        cdef size block, member
        for member in range(self.order.length):
            self.order.at[member] = member
            self.position.at[member] = member - self.blocks.starts.at[self.blocks.block_of(member)]
            self.note_diagonal(member)
        self.factors.swap(self.blocks.values)
        self.is_pending.fill(self.blocks.count, True)
        for block in range(self.blocks.count):
            self.counts.at[block] = self.blocks.order(block)
        return self.factorise_pending()

    cpdef int restrict_to(self, Vector is_active) except -1 nogil:
        """Bring the factors to the members whose entry is not zero."""
        self.factors.resize(self.blocks.values.view.n_rows, 1, False)
        self.is_pending.fill(self.blocks.count, False)
        self.for_each_block(update_piece, is_active, 1)
        return self.factorise_pending()

    cpdef int solve(self, Vector x) except -1 nogil:
        """Overwrite x with the active set's inverse times x, and with zero elsewhere."""
        return self.for_each_block(solve_piece, x, 0.3)

    cpdef double least_pivot(self) noexcept nogil:
        """The least share of its curvature that any member keeps beside the earlier ones."""
        cdef double least = 1, pivot
        cdef size member, i
        for member in range(self.position.length):
            i = self.position.at[member]
            if i >= 0:
                pivot = self.factors.get(self.index(self.blocks.block_of(member), i, i), 0)
                least = min(least, pivot * pivot / self.diagonal.at[member])
        return least

    cdef int for_each_block(self, Task task, Vector operand, double per_entry) except -1 nogil:
        cdef Operands operands = Operands(<void *>self, operand.at)
        cdef size count = self.blocks.count
        cdef double work = per_entry * self.blocks.offsets.at[count]
        self.pool.run(task, &operands, count, count_pieces(count, work, 0))
        return 0

    cdef void note_diagonal(self, size member) noexcept nogil:
        cdef double least = least_curvature(self.blocks.values.view.is_float32)
        self.diagonal.at[member] = self.blocks.get(member, member) + least

    cdef void solve_block(self, size block, double *x) noexcept nogil:
        cdef void *factor = address(self.factors.view, self.index(block, 0, 0))
        if self.factors.view.is_float32:
            substitute(self, block, <const float *>factor, x)
        else:
            substitute(self, block, <const double *>factor, x)

    cdef void update_block(self, size block, const double *is_active) noexcept nogil:
        cdef size first = self.blocks.starts.at[block], stop = self.blocks.starts.at[block + 1]
        cdef size n_changes = 0, count = 0, member, i, j
        for member in range(first, stop):
            self.note_diagonal(member)
            n_changes += (is_active[member] != 0) != (self.position.at[member] >= 0)
        if n_changes <= 1 + UPDATES_PER_FACTOR * self.counts.at[block]:
            for member in range(first, stop):
                if not is_active[member] and self.position.at[member] >= 0:
                    self.remove(member)
            for member in range(first, stop):
                if is_active[member] and self.position.at[member] < 0:
                    self.append(member)
            return
        for member in range(first, stop):
            self.position.at[member] = count if is_active[member] else -1
            self.order.at[first + count] = member
            count += is_active[member] != 0
        self.counts.at[block] = count
        self.is_pending.at[block] = True
        cdef const double *source
        for i in range(count):
            source = self.blocks.values.row(self.blocks.index(self.order.at[first + i], first))
            for j in range(count):
                self.row(block, i)[j] = source[self.order.at[first + j] - first]

    cdef int factorise_pending(self) except -1 nogil:
        """The pool shares out several blocks, or the tiles of a lone one."""
        if self.blocks.count == 1:
            return self.factorise_block(0, self.pool)
        return self.for_each_block(factorise_piece, self.scratch, 3)

    cdef int factorise_block(self, size block, ThreadPool pool) except -1 nogil:
        """In place. After a failure, the untouched lower triangle restores the upper one."""
        cdef size first = self.blocks.starts.at[block], count = self.counts.at[block], i, j
        cdef size stride = self.blocks.order(block)
        cdef void *matrix = address(self.factors.view, self.index(block, 0, 0))
        cdef double damping = self.damping, diagonal, entry
        # Damping by the count makes any finite matrix of this kind diagonally dominant.
        while self.is_pending.at[block] and damping < MORE_DAMPING * count:
            for i in range(count):
                diagonal = self.diagonal.at[self.order.at[first + i]]
                self.factors.set(self.index(block, i, i), 0, diagonal * (1 + damping))
            if self.factors.view.is_float32:
                self.is_pending.at[block] = not cholesky(count, <float *>matrix, stride, pool)
            else:
                self.is_pending.at[block] = not cholesky(count, <double *>matrix, stride, pool)
            if self.is_pending.at[block]:
                for i in range(count):
                    for j in range(i + 1, count):
                        entry = self.factors.get(self.index(block, j, i), 0)
                        self.factors.set(self.index(block, i, j), 0, entry)
            damping *= MORE_DAMPING
        return 0

    cdef void append(self, size member) noexcept nogil:
        cdef size block = self.blocks.block_of(member), first = self.blocks.starts.at[block], i
        cdef size count = self.counts.at[block]
        cdef double *column = &self.scratch.at[first]
        cdef double diagonal = self.diagonal.at[member]
        for i in range(count):
            column[i] = self.blocks.get(member, self.order.at[first + i])
        if count:
            blas.solve_triangular(True, count, self.row(block, 0), self.blocks.order(block), column)
        for i in range(count):
            self.row(block, i)[count] = column[i]
        # A negative pivot is rounding error, and its size says how much damping that needs.
        cdef double pivot = diagonal - blas.dot(count, column, column)
        self.row(block, count)[count] = sqrt(max(pivot, -pivot) + self.damping * diagonal)
        self.order.at[first + count], self.position.at[member] = member, count
        self.counts.at[block] = count + 1

    cdef void remove(self, size member) noexcept nogil:
        """Drop its column, and restore the triangle by Givens rotations."""
        cdef size block = self.blocks.block_of(member), first = self.blocks.starts.at[block]
        cdef size gone = self.position.at[member], count = self.counts.at[block] - 1, start, i
        cdef double *upper
        cdef double *lower
        cdef double length
        for i in range(count + 1):
            start, upper = max(gone, i - 1), self.row(block, i)
            memmove(&upper[start], &upper[start + 1], (count - start) * sizeof(double))
        for i in range(gone, count):
            upper, lower = &self.row(block, i)[i], &self.row(block, i + 1)[i]
            length = hypot(upper[0], lower[0])
            blas.rotate(count - i, upper, lower, upper[0] / length, lower[0] / length)
            self.order.at[first + i] = self.order.at[first + i + 1]
            self.position.at[self.order.at[first + i]] = i
        self.position.at[member], self.counts.at[block] = -1, count


cdef inline void substitute(Cholesky own, size block, const real *factor, double *x) noexcept nogil:
    cdef size first = own.blocks.starts.at[block], stride = own.blocks.order(block), i
    cdef size count = own.counts.at[block]
    cdef real *packed = <real *>&own.scratch.at[first]
    for i in range(count):
        packed[i] = <real>x[own.order.at[first + i]]
    if count:
        blas.solve_triangular(True, count, factor, stride, packed)
        blas.solve_triangular(False, count, factor, stride, packed)
    for i in range(first, first + stride):
        x[i] = packed[own.position.at[i]] if own.position.at[i] >= 0 else 0


cdef double factorise_piece(void *context, Piece piece) noexcept nogil:
    cdef size block
    for block in range(piece.start, piece.stop):
        (<Cholesky>(<Operands *>context).cholesky).factorise_block(block, None)
    return 0


cdef double update_piece(void *context, Piece piece) noexcept nogil:
    cdef Operands *on = <Operands *>context
    cdef size block
    for block in range(piece.start, piece.stop):
        (<Cholesky>on.cholesky).update_block(block, on.vector)
    return 0


cdef double solve_piece(void *context, Piece piece) noexcept nogil:
    cdef Operands *on = <Operands *>context
    cdef size block
    for block in range(piece.start, piece.stop):
        (<Cholesky>on.cholesky).solve_block(block, on.vector)
    return 0
