"""Reducers answer sums over all the rows, wherever those are. The solver knows only the base."""
cimport cython


cdef class Reducer:
    """`row_length` is the mean count of values that a row stores. One that `lends_rows` can also
    hand them out: dense, or ready in float32. One that `lends_columns` is a `ByColumns`."""

    def __init__(
        self, ThreadPool pool, size n_rows, size n_columns, size n_classes, double row_length,
        bint is_sparse,
    ):
        self.pool, self.n_rows, self.n_columns, self.n_classes = pool, n_rows, n_columns, n_classes
        self.row_length, self.is_sparse = row_length, is_sparse
        self.columns, self.positions = Indices(), Indices()

    def twin(self, size n_separate):
        """Another reducer of the same rows, which can `select` columns of its own.

        `n_separate` counts the vectors if the penalty takes each coefficient by itself.
        """
        raise NotImplementedError

    cdef int reduce(self, const Sum *job, Totals *totals) except -1 nogil:
        """Merge the answer into `totals`."""
        raise NotImplementedError

    cdef int lend_rows(self, Rows *out) except -1 nogil:
        raise NotImplementedError

    cdef int select(self, Indices columns) except -1 nogil:
        """From now on, see only these rising columns."""
        cdef size j
        self.columns.copy(columns)
        self.positions.fill(self.n_columns if columns.length < self.n_columns else 0, -1)
        if self.positions.length:
            for j in range(columns.length):
                self.positions.at[columns.at[j]] = j
        return 0

    cdef Design selected(self, Design design) noexcept nogil:
        if self.positions.length:
            design.n_columns = self.columns.length
            design.columns, design.positions = self.columns.at, self.positions.at
        return design


@cython.final
cdef class Joined(Reducer):
    """The rows of two reducers, of which the second has few. It selects no columns."""

    cdef Reducer first, second

    def __init__(self, Reducer first, Reducer second):
        Reducer.__init__(
            self, first.pool, first.n_rows + second.n_rows, first.n_columns, first.n_classes,
            first.row_length, first.is_sparse,
        )
        self.first, self.second = first, second

    cdef int reduce(self, const Sum *job, Totals *totals) except -1 nogil:
        self.first.reduce(job, totals)
        return self.second.reduce(job, totals)
