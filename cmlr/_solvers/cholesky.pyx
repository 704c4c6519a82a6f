"""Cholesky factors u' u of the blocks of a Hessian, on an active set of their members.

Members join and leave a factor in quadratic time (Golub and Van Loan, Matrix Computations, 6.5.4).
Singular matrices are common, so the diagonal is raised by a share near its rounding error, and by
more if that is not enough (Nocedal and Wright, algorithm 3.3).
"""
cimport cython
from libc.math cimport hypot, sqrt
from libc.string cimport memmove

from .._native cimport blas
from .._native.team cimport Piece, count_pieces

cdef double DAMPING = 8  # in units of the rounding error of the entries
cdef double MORE_DAMPING = 30  # the factor after a failure
cdef double FLOOR = 1e-200  # keeps a member that no row bears on from dividing by zero
cdef double UPDATES_PER_FACTOR = 0.06  # this share of a block's members costs as much as a new factor


cdef struct Operands:
    void *cholesky
    double *vector


@cython.final
cdef class Cholesky:
    """`order` lists each block's active members as its factor has them, `position` is the inverse
    of that, and `counts` has their numbers."""

    def __init__(self, Team team, Blocks blocks):
        self.team, self.blocks = team, blocks
        self.factors, self.diagonal, self.scratch = Vector(), Vector(), Vector()
        self.order, self.position, self.counts = Indices(), Indices(), Indices()

    cpdef int forget(self, double epsilon) except -1 nogil:
        """The blocks have changed. Their entries have this relative error."""
        cdef size n_members = self.blocks.members.count
        self.damping = DAMPING * epsilon
        self.counts.fill(self.blocks.members.n_vectors, 0)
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
        for block in range(self.blocks.count):
            self.counts.at[block] = self.blocks.order(block)
        return self.for_each_block(factorise_piece, self.scratch, 1)

    cpdef int restrict_to(self, Vector is_active) except -1 nogil:
        """Bring the factors to the members whose entry is not zero."""
        self.factors.resize(self.blocks.values.length)
        return self.for_each_block(update_piece, is_active, 1)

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
                pivot = self.row(self.blocks.block_of(member), i)[i]
                least = min(least, pivot * pivot / self.diagonal.at[member])
        return least

    cdef int for_each_block(self, Task task, Vector operand, double per_entry) except -1 nogil:
        cdef Operands operands = Operands(<void *>self, operand.at)
        cdef size count = self.blocks.count
        cdef double work = per_entry * self.blocks.offsets.at[count]
        self.team.run(task, &operands, count, count_pieces(count, work, 0))
        return 0

    cdef void note_diagonal(self, size member) noexcept nogil:
        self.diagonal.at[member] = self.blocks.row(member)[member] + FLOOR

    cdef void solve_block(self, size block, double *x) noexcept nogil:
        cdef size first = self.blocks.starts.at[block], stride = self.blocks.order(block), i
        cdef size count = self.counts.at[block]
        cdef double *packed = &self.scratch.at[first]
        for i in range(count):
            packed[i] = x[self.order.at[first + i]]
        if count:
            blas.solve_triangular(True, count, self.row(block, 0), stride, packed)
            blas.solve_triangular(False, count, self.row(block, 0), stride, packed)
        for i in range(first, first + stride):
            x[i] = packed[self.position.at[i]] if self.position.at[i] >= 0 else 0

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
        cdef const double *source
        for i in range(count):
            source = self.blocks.row(self.order.at[first + i])
            for j in range(count):
                self.row(block, i)[j] = source[self.order.at[first + j]]
        self.factorise_block(block)

    cdef void factorise_block(self, size block) noexcept nogil:
        """In place. After a failure, the untouched lower triangle restores the upper one."""
        cdef size first = self.blocks.starts.at[block], count = self.counts.at[block], i, j
        cdef double damping = self.damping
        while count:
            for i in range(count):
                self.row(block, i)[i] = self.diagonal.at[self.order.at[first + i]] * (1 + damping)
            # Damping by the count makes any finite matrix of this kind diagonally dominant.
            if blas.cholesky(count, self.row(block, 0), self.blocks.order(block)) or damping > count:
                return
            for i in range(count):
                for j in range(i + 1, count):
                    self.row(block, i)[j] = self.row(block, j)[i]
            damping *= MORE_DAMPING

    cdef void append(self, size member) noexcept nogil:
        cdef size block = self.blocks.block_of(member), first = self.blocks.starts.at[block], i
        cdef size count = self.counts.at[block]
        cdef double *column = &self.scratch.at[first]
        cdef double diagonal = self.diagonal.at[member]
        for i in range(count):
            column[i] = self.blocks.row(member)[self.order.at[first + i]]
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


cdef double factorise_piece(void *context, Piece piece) noexcept nogil:
    cdef size block
    for block in range(piece.start, piece.stop):
        (<Cholesky>(<Operands *>context).cholesky).factorise_block(block)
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
