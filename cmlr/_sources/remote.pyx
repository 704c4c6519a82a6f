"""The reducer for rows that only Python can reach: streams and Dask."""
from collections import namedtuple

import numpy as np

cimport cython
from libc.stdint cimport int32_t

from .._loss.reducer cimport Reducer
from .._loss.sweep cimport Kind, Sum, Terms, Totals
from .._runtime.buffer cimport Indices
from .._runtime.kernels cimport size
from .._runtime.matrix cimport Matrix, add_into, array_of
from .._runtime.pool cimport ThreadPool
from .resident cimport Resident

Answer = namedtuple("Answer", "matrix value decrease increase", module=__name__)


@cython.final
cdef class Remote(Reducer):
    """`source.reduce(job)` runs a job on every batch, and merges the answers."""

    cdef object source

    def __init__(self, source, *shape):
        Reducer.__init__(self, *shape)
        self.source = source

    def twin(self, n_separate):
        return Remote(
            self.source, self.pool, self.n_rows, self.n_columns, self.n_classes, self.row_length,
            self.is_sparse,
        )

    cdef int reduce(self, const Sum *job, Totals *totals) except -1 nogil:
        return self.ask(job, totals)

    cdef int ask(self, const Sum *job, Totals *totals) except -1 with gil:
        cdef Terms terms = job.terms
        starts = array_from(terms.starts, terms.n_lists + 1 if terms.n_lists else 0)
        answer = self.source.reduce(
            Job(
                kind=<int>job.kind, n_classes=self.n_classes, blend=job.blend, cutoff=job.cutoff,
                selection=self.columns.to_array() if self.positions.length else None,
                is_unselected=job.is_unselected,
                theta=array_of(job.theta), move=array_of(job.move) if job.move.n_rows else None,
                starts=starts, columns=array_from(terms.columns, starts.max(initial=0)),
                sampling=(terms.by_pair, terms.rate, terms.phase, terms.cost_per_row),
                shape=(totals.matrix.n_rows, totals.matrix.n_columns),
            )
        )
        cdef Matrix matrix = Matrix(self.pool, answer.matrix)
        add_into(totals.matrix, matrix.view)
        totals.value += answer.value
        totals.decrease = max(totals.decrease, answer.decrease)
        totals.increase = max(totals.increase, answer.increase)
        return 0


cdef array_from(const int32_t *values, size count):
    data = (<const char *>values)[:count * sizeof(int32_t)] if count else b""
    return np.frombuffer(data, np.int32)


class Job:
    """A `Sum` in plain arrays, which any process can run, whatever its instruction set."""

    def __init__(self, **fields):
        vars(self).update(fields)

    def over(self, batch, ThreadPool pool):
        cdef Reducer reducer = Resident(batch, self.n_classes, pool)
        cdef Matrix theta = Matrix(pool, self.theta), move = Matrix(pool, self.move)
        cdef Indices starts = Indices(self.starts), columns = Indices(self.columns)
        cdef Matrix matrix = Matrix(pool)
        by_pair, rate, phase, cost_per_row = self.sampling
        cdef Sum job = Sum(
            <Kind><int>self.kind, theta.view, move.view, self.blend, self.cutoff,
            Terms(max(starts.length - 1, 0), starts.at, columns.at, by_pair, rate, phase,
                  cost_per_row),
            self.is_unselected,
        )
        if self.selection is not None:
            reducer.select(Indices(self.selection))
        matrix.zeros(self.shape[0], self.shape[1], theta.view.is_float32)
        cdef Totals totals = Totals(matrix.view, 0, 0, 0)
        with nogil:
            reducer.reduce(&job, &totals)
        return Answer(matrix.to_array(), totals.value, totals.decrease, totals.increase)

    @staticmethod
    def merge(answer, more):
        """In the memory of the first."""
        return Answer(
            np.add(answer.matrix, more.matrix, out=answer.matrix), answer.value + more.value,
            max(answer.decrease, more.decrease), max(answer.increase, more.increase),
        )
