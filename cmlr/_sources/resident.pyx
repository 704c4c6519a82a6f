"""The reducer of rows in memory."""
cimport cython

from .._data.storage cimport Design, Storage
from .._loss.sums cimport add_up
from .._loss.sweep cimport GRADIENT, rows_of
from .._runtime.pool cimport ThreadPool

from .._loss.by_columns import ByColumns

cdef size FEW_CLASSES = 32  # with more, converting a tile costs little beside its products
cdef size FEW_COEFFICIENTS = 1000  # a stored Hessian of these is as cheap as coordinate descent
cdef size FEW_VALUES = 1 << 20  # a copy of these is too small to matter


@cython.final
cdef class Resident(Reducer):
    """A batch in memory, which answers without the GIL.

    Where allowed, it makes copies that are quicker to read: of all the columns in float32, and of
    the selected ones. Together, dense ones never outgrow the first kind, or X itself.
    """

    def __init__(
        self, batch, size n_classes, ThreadPool pool, may_copy_all=False, may_copy_some=False,
        lends_rows=False,
    ):
        cdef Storage storage = batch.design.storage
        Reducer.__init__(
            self, pool, batch.n_rows, storage.n_columns, n_classes, batch.design.row_length,
            storage.is_sparse,
        )
        self.batch, self.rows = batch, rows_of(batch, n_classes)
        self.may_copy_all, self.may_copy_some = may_copy_all, may_copy_some
        self.lends_rows, self.item_size = lends_rows, min(batch.design.item_size, sizeof(float))
        self.wide, self.narrow = Copy(pool, self.is_sparse, False), Copy(pool, self.is_sparse, True)

    def twin(self, size n_separate):
        cdef Resident twin = Resident(
            self.batch, self.n_classes, self.pool, self.may_copy_all, self.may_copy_some,
            self.lends_rows,
        )
        # By columns, several arrays have a number for each score. Those must not outgrow the rest.
        cdef size n_scores = self.n_rows * n_separate, n_coefficients = self.n_columns * n_separate
        cdef bint has_room = 2 * n_scores <= self.n_rows * self.row_length + n_coefficients
        if self.is_sparse and self.may_copy_some and has_room and n_coefficients > FEW_COEFFICIENTS:
            return ByColumns(twin, self.batch)
        return twin

    cdef int reduce(self, const Sum *job, Totals *totals) except -1 nogil:
        cdef Rows rows = self.rows
        rows.design = self.wide.design() if self.has_wide else self.selected(rows.design)
        cdef bint may_pay = self.is_sparse or job.theta.width <= FEW_CLASSES
        if job.theta.is_float32 and (self.has_narrow or (may_pay and job.kind == GRADIENT)):
            self.lend_rows(&rows)
        return add_up(job, rows, self.pool, totals)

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
        cdef size row_bytes = n_floats * sizeof(float) * self.columns.length
        return (
            self.is_sparse or row_bytes <= self.item_size * self.n_columns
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
