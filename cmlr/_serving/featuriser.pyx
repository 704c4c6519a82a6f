"""From raw columns and texts to sparse rows of features, by libcmlr's feature function."""
import numpy as np

cimport cython
from cpython.exc cimport PyErr_Clear
from libc.math cimport NAN, isnan, sqrt
from libc.stdint cimport int64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from .._data.records cimport is_missing, utf8_of
from .._runtime.pool cimport MAX_PIECES, Piece, ThreadPool
from .handle cimport cmlr_is_missing_code, cmlr_model
from .scoring cimport (
    CMLR_BAD_TEXT,
    CMLR_NO_MEMORY,
    CMLR_NOT_FINITE,
    CMLR_OUT_OF_DOMAIN,
    CMLR_OVERFLOW,
    CMLR_TEXT_TOO_LONG,
)

from .._data.records import wrong_type
from .._runtime.cores import thread_count

# In nanoseconds
cdef double PER_BYTE = 15, PER_NODE = 15
cdef double WORTH_RELEASING = 3e3, THREAD_START = 7e4  # as in `sharing.pyx`

cdef dict CAUSES = {
    CMLR_BAD_TEXT: "a text that is not UTF-8",
    CMLR_TEXT_TOO_LONG: f"a text past the limit of {CMLR_MAX_TEXT:,} bytes",
    CMLR_OUT_OF_DOMAIN: "a value outside the domain of a function or a spline",
    CMLR_NOT_FINITE: "a missing or infinite value",
    CMLR_OVERFLOW: "a value so large that its features overflow",
}


class RowError(ValueError):
    """Its arguments are the cause and the row, which a caller that scores in pieces can restate."""

    def __str__(self):
        return "{}, in row {}.".format(*self.args)


# The features of some rows, or why one of them has none.
cdef struct Found:
    cmlr_buffer indices, values
    size count, row
    int status
    uint32_t column


cdef struct Job:
    const cmlr_model *model
    bint is_whole
    size n_columns, n_texts
    const int32_t *n_levels
    const int32_t *text_columns
    const int64_t *raw_indices  # or NULL
    const double *raw_values
    cmlr_cell *texts  # (n_rows, n_texts)
    int64_t *counts  # for each row
    Found *found  # for each piece


@cython.final
cdef class Featuriser:
    """Unless it `is_whole`, it leaves out the features that cannot reach a score."""

    def __init__(self, Handle handle not None, reader, bint is_whole):
        self.handle, self.reader, self.is_whole = handle, reader, is_whole
        self.names, self.n_levels = tuple(reader.schema.names), reader.schema.lookup.n_levels
        self.text_columns = np.array([self.names.index(name) for name in reader.texts], np.int32)
        self.reads_one_text = reader.reads_one_text

    cpdef Rows features(self, X, n_jobs):
        cdef Rows raw = None
        cdef tuple texts, column
        if self.reads_one_text and type(X) is str:
            texts = ((X,),)
        elif self.reads_one_text and type(X) is list and X and type(X[0]) is str:
            texts = (tuple(X),)
        else:
            raw, texts = self.reader.read(X)
        cdef size n_rows = len(texts[0]) if raw is None else raw.n_rows, n_pieces = 0, i, t
        cdef Job job = Job(
            self.handle.model, self.is_whole, len(self.names), len(texts), &self.n_levels[0],
            &self.text_columns[0], NULL, NULL, NULL, NULL, NULL,
        )
        if raw is not None:
            job.raw_indices, job.raw_values = raw.indices, raw.values
        cdef double cost = PER_NODE * n_rows * job.model.graph.n_nodes
        try:
            job.texts = <cmlr_cell *>allocated(n_rows * job.n_texts, sizeof(cmlr_cell))
            for t, column in enumerate(texts):
                for i in range(n_rows):
                    self.point_to(column[i], job.text_columns[t], &job.texts[i * job.n_texts + t])
                    cost += PER_BYTE * job.texts[i * job.n_texts + t].length
            i = max(min(<size>(cost / THREAD_START), n_rows, <size>MAX_PIECES), 1)
            job.counts = <int64_t *>allocated(n_rows, sizeof(int64_t))
            job.found, n_pieces = <Found *>allocated(i, sizeof(Found)), i
            run(&job, n_rows, n_pieces, cost, n_jobs)
            for i in range(n_pieces):
                if job.found[i].status:
                    raise self.failure(job.found[i].status, job.found[i].column, job.found[i].row)
            return gathered(&job, n_rows, n_pieces)
        finally:
            for i in range(n_pieces):
                free(job.found[i].indices.data)
                free(job.found[i].values.data)
            free(job.found)
            free(job.counts)
            free(job.texts)

    cdef int point_to(self, text, size column, cmlr_cell *out) except -1:
        """A model that imputes takes a missing text for an empty one."""
        cdef Py_ssize_t length = 0
        if isinstance(text, str):
            out.text = utf8_of(text, &length)
            if not out.text:  # it has a lone surrogate, which libcmlr will refuse by its row
                PyErr_Clear()
                out.text, length = b"\xff", 1
        elif isinstance(text, bytes):
            out.text, length = <bytes>text, len(text)
        elif not is_missing(text):
            raise wrong_type(self.names[column], "text", text)
        elif self.handle.model.weights.imputation:
            out.text = b""
        out.length = length
        return 0

    cdef failure(self, int status, size column, size row):
        if status == CMLR_NO_MEMORY:
            return MemoryError("There is not enough memory for the features of these rows.")
        return RowError(f"Column {self.names[column]!r} has {CAUSES[status]}", row)


cdef void *allocated(size count, size_t item_size) except NULL:
    cdef void *memory = calloc(count + 1, item_size)
    if not memory:
        raise MemoryError("There is not enough memory for these rows.")
    return memory


cdef int run(Job *job, size n_rows, size n_pieces, double cost, n_jobs) except -1:
    cdef Piece whole = Piece(0, 0, n_rows, NULL)
    if cost < WORTH_RELEASING:
        return <int>evaluate_piece(job, whole)
    if n_pieces == 1:
        with nogil:
            evaluate_piece(job, whole)
        return 0
    n_threads = min(thread_count(n_jobs), <size>sqrt(cost / THREAD_START))
    cdef ThreadPool pool = ThreadPool(lambda: n_threads)
    try:
        pool.spawn()
        with nogil:
            pool.run(evaluate_piece, job, n_rows, n_pieces)
    finally:
        pool.close()
    return 0


cdef double evaluate_piece(void *context, Piece piece) noexcept nogil:
    cdef const Job *job = <Job *>context
    cdef Found found  # not written in place, where threads would share its cache line
    cdef cmlr_scratch scratch
    cdef cmlr_vector row
    cdef cmlr_cell *cells = <cmlr_cell *>calloc(job.n_columns, sizeof(cmlr_cell))
    memset(&found, 0, sizeof(found))
    memset(&scratch, 0, sizeof(scratch))
    found.row, found.status = piece.start, 0 if cells else CMLR_NO_MEMORY
    while found.row < piece.stop and not found.status:
        fill_cells(job, found.row, cells)
        found.status = cmlr_graph_evaluate(
            &job.model.graph, cells, job.is_whole, &scratch, &row, &found.column
        ) or append(row, &found)
        if not found.status:
            job.counts[found.row], found.row = row.count, found.row + 1
    job.found[piece.index] = found
    cmlr_scratch_free(&scratch)
    free(cells)
    return 0


cdef void fill_cells(const Job *job, size row, cmlr_cell *out) noexcept nogil:
    """From a row of `Rows`, in which a level is a one at its feature, and an unseen one a zero."""
    cdef size first = 0, j
    cdef double value
    if job.raw_values:
        for j in range(job.n_columns):
            value = job.raw_values[row * job.n_columns + j]
            if not job.n_levels[j]:
                value = NAN if cmlr_is_missing_code(&job.model.codes, value) else value
            elif not isnan(value):
                value = job.raw_indices[row * job.n_columns + j] - first if value else -1
            out[j].number, first = value, first + max(job.n_levels[j], 1)
    for j in range(job.n_texts):
        out[job.text_columns[j]] = job.texts[row * job.n_texts + j]


cdef int append(cmlr_vector row, Found *found) noexcept nogil:
    cdef size count = found.count + row.count, s
    if not (
        cmlr_reserve(&found.indices, (count + 1) * sizeof(int64_t))
        and cmlr_reserve(&found.values, (count + 1) * sizeof(double))
    ):
        return CMLR_NO_MEMORY
    for s in range(<size>row.count):
        (<int64_t *>found.indices.data)[found.count + s] = row.indices[s]
        (<double *>found.values.data)[found.count + s] = row.values[s]
    found.count = count
    return 0


cdef Rows gathered(const Job *job, size n_rows, size n_pieces):
    cdef size count = 0, i
    for i in range(n_pieces):
        count += job.found[i].count
    cdef Rows rows = Rows.__new__(Rows, n_rows, 0, job.model.n_features, count)
    for i in range(n_rows):
        rows.indptr[i + 1] = rows.indptr[i] + job.counts[i]
    count = 0
    for i in range(n_pieces):
        if job.found[i].count:
            memcpy(rows.indices + count, job.found[i].indices.data, job.found[i].count * 8)
            memcpy(rows.values + count, job.found[i].values.data, job.found[i].count * 8)
            count += job.found[i].count
    return rows
