"""Reducers answer sums over all the rows, wherever those are. The solver knows only the base."""
cimport cython

from .._native.storage cimport Storage
from .._native.sums cimport add_up
from .._native.sweep cimport GRADIENT, rows_of

cdef size FEW_CLASSES = 32  # with more, converting a tile costs little beside its products
cdef size FEW_VALUES = 1 << 20  # a copy of these is too small to matter


cdef class Reducer:
    """`row_length` is the mean count of values that a row stores. One that `lends_rows` can also
    hand them out, ready in float32."""

    def __init__(
        self, Team team, size n_rows, size n_columns, size n_classes, double row_length,
        bint is_sparse,
    ):
        self.team, self.n_rows, self.n_columns, self.n_classes = team, n_rows, n_columns, n_classes
        self.row_length, self.is_sparse = row_length, is_sparse
        self.columns, self.positions = Indices(), Indices()

    def twin(self):
        """Another reducer of the same rows, which can `select` columns of its own."""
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
        for j in range(columns.length if self.positions.length else 0):
            self.positions.at[columns.at[j]] = j
        return 0

    cdef Design selected(self, Design design) noexcept nogil:
        if self.positions.length:
            design.n_columns = self.columns.length
            design.columns, design.positions = self.columns.at, self.positions.at
        return design


@cython.final
cdef class Resident(Reducer):
    """A batch in memory, which answers without the GIL.

    Where allowed, it makes copies that are quicker to read: of all the columns in float32, and of
    the selected ones. Together, dense ones never outgrow the first kind.
    """

    def __init__(self, batch, size n_classes, Team team, may_copy_all=False, may_copy_some=False):
        cdef Storage storage = batch.design.storage
        Reducer.__init__(
            self, team, batch.n_rows, storage.n_columns, n_classes, batch.design.row_length,
            storage.is_sparse,
        )
        self.batch, self.rows = batch, rows_of(batch, n_classes)
        self.may_copy_all, self.may_copy_some = may_copy_all, may_copy_some
        self.lends_rows = may_copy_all
        self.wide, self.narrow = Copy(team, self.is_sparse, False), Copy(team, self.is_sparse, True)

    def twin(self):
        return Resident(
            self.batch, self.n_classes, self.team, self.may_copy_all, self.may_copy_some
        )

    cdef int reduce(self, const Sum *job, Totals *totals) except -1 nogil:
        cdef Rows rows = self.rows
        rows.design = self.wide.design() if self.has_wide else self.selected(rows.design)
        cdef bint may_pay = self.is_sparse or job.theta.width <= FEW_CLASSES
        if job.theta.is_float32 and (self.has_narrow or (may_pay and job.kind == GRADIENT)):
            self.lend_rows(&rows)
        return add_up(job, rows, self.team, totals)

    cdef int lend_rows(self, Rows *out) except -1 nogil:
        out[0] = self.rows
        out.design = self.wide.design() if self.has_wide else self.selected(out.design)
        if not self.has_narrow and (self.has_room(3) if self.has_wide else self.may_copy_all):
            if not (<Storage>out.design.storage).is_ready(&out.design, True):
                self.narrow.fill(out.design)
                self.has_narrow = True
        if self.has_narrow:
            out.design = self.narrow.design()
        return 0

    cdef bint has_room(self, size n_floats) noexcept nogil:
        """For copies of the selected columns that take this many float32s for each value."""
        return (
            self.is_sparse or n_floats * self.columns.length <= self.n_columns
            or self.n_rows * self.columns.length <= FEW_VALUES
        )

    cdef int select(self, Indices columns) except -1 nogil:
        Reducer.select(self, columns)
        cdef Design design = self.selected(self.rows.design)
        cdef bint is_ready = (<Storage>design.storage).is_ready(&design, False)
        # A fit that read the last set in float32 will want both copies of this one.
        self.has_wide = self.may_copy_some and self.has_room(2 + self.has_narrow) and not is_ready
        self.has_narrow = False
        if self.has_wide:
            self.wide.fill(design)
            self.row_length = <double>self.wide.storage.n_stored / self.n_rows
        else:
            self.wide.values.discard()
            self.row_length = (<Storage>self.rows.design.storage).n_stored
            self.row_length /= (<Storage>self.rows.design.storage).n_rows
        return 0


@cython.final
cdef class Joined(Reducer):
    """The rows of two reducers, of which the second has few. It selects no columns."""

    cdef Reducer first, second

    def __init__(self, Reducer first, Reducer second):
        Reducer.__init__(
            self, first.team, first.n_rows + second.n_rows, first.n_columns, first.n_classes,
            first.row_length, first.is_sparse,
        )
        self.first, self.second = first, second

    cdef int reduce(self, const Sum *job, Totals *totals) except -1 nogil:
        self.first.reduce(job, totals)
        return self.second.reduce(job, totals)
