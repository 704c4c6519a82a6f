"""A chosen set of coefficients, in order of their vectors and then of their rows."""
import numpy as np

cimport cython


@cython.final
cdef class CoefficientSubset:
    """To choose them: `clear`, `add` each in rising order of the rows, and `finish`."""

    def __init__(self, mask=None):
        self.rows, self.vectors, self.starts = Indices(), Indices(), Indices()
        self.used_rows, self.ranks = Indices(), Indices()
        self.table, self.pending = Indices(), Indices()
        if mask is not None:
            self.clear(mask.shape[1])
            for row, vector in np.argwhere(mask):
                self.add(row, vector)
            self.finish()

    cdef int clear(self, size n_vectors) except -1 nogil:
        self.n_vectors = n_vectors
        self.count = self.pending.length = self.used_rows.length = 0
        return self.starts.fill(n_vectors + 1, 0)

    cdef int add(self, size row, size vector) except -1 nogil:
        if not self.count or self.used_rows.at[self.used_rows.length - 1] != row:
            self.used_rows.append(row)
        self.pending.append(self.used_rows.length - 1)
        self.pending.append(vector)
        self.starts.at[vector] = self.starts.at[vector] + 1
        self.count += 1
        return 0

    cdef int add_row(self, size row) except -1 nogil:
        cdef size vector
        for vector in range(self.n_vectors):
            self.add(row, vector)
        return 0

    cdef int finish(self) except -1 nogil:
        """A counting sort, which fills each vector's range from its end."""
        cdef size vector, rank, added, member
        self.rows.fill(self.count, 0)
        self.vectors.fill(self.count, 0)
        self.ranks.fill(self.count, 0)
        self.table.fill(self.used_rows.length * self.n_vectors, -1)
        for vector in range(self.n_vectors):
            self.starts.at[vector + 1] = self.starts.at[vector + 1] + self.starts.at[vector]
        for added in reversed(range(self.count)):
            rank, vector = self.pending.at[2 * added], self.pending.at[2 * added + 1]
            self.starts.at[vector] = member = self.starts.at[vector] - 1
            self.rows.at[member], self.vectors.at[member] = self.used_rows.at[rank], vector
            self.ranks.at[member], self.table.at[rank * self.n_vectors + vector] = rank, member
        return 0

    cdef bint renumber(self, Indices new_rows) noexcept nogil:
        """Move the rows, which keep their order. Return False if a used one's place is -1."""
        cdef size rank, member
        for rank in range(self.used_rows.length):
            self.used_rows.at[rank] = new_rows.at[self.used_rows.at[rank]]
            if self.used_rows.at[rank] < 0:
                return False
        for member in range(self.count):
            self.rows.at[member] = new_rows.at[self.rows.at[member]]
        return True

    cdef int gather(self, Matrix matrix, Vector out) except -1 nogil:
        """From a matrix in the shape of theta, or of its last row alone."""
        cdef size last = matrix.view.n_rows - 1, member
        out.resize(self.count)
        for member in range(self.count):
            out.at[member] = matrix.get(min(self.rows.at[member], last), self.vectors.at[member])
        return 0

    cdef void scatter(self, Vector values, Matrix matrix) noexcept nogil:
        cdef size last = matrix.view.n_rows - 1, member
        for member in range(self.count):
            matrix.set(min(self.rows.at[member], last), self.vectors.at[member], values.at[member])

    cdef int spread(self, Vector values, Matrix like, Matrix out) except -1 nogil:
        """Among zeros. Intercepts alone become one row, which spares a pass its product with X."""
        cdef bint has_columns = self.count and self.used_rows.at[0] < like.view.n_rows - 1
        out.zeros(like.view.n_rows if has_columns else 1, self.n_vectors, False)
        self.scatter(values, out)
        return 0
