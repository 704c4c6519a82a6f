"""Named values as sparse rows, by way of the hash table that libcmlr has for its own records."""
import sys
from collections.abc import Mapping
from numbers import Complex, Number, Real

import numpy as np

cimport cython
from cpython.dict cimport PyDict_GetItemWithError
from cpython.exc cimport PyErr_CheckSignals, PyErr_Clear
from cpython.object cimport PyObject
from libc.math cimport INFINITY, NAN, isnan
from libc.stdlib cimport free, malloc

from .._runtime.kernels cimport MISSING_CODE

NO_LEVEL, MISSING = CMLR_NOT_FOUND, MISSING_CODE

cdef size BETWEEN_SIGNALS = 1 << 12  # records


class WrongTypeError(ValueError, TypeError):
    """Bad input is a ValueError here, while scikit-learn expects a TypeError for this kind."""


cpdef bint are_records(X) except -1:
    """Whether X is a row whose values have names, or a list or tuple that starts with one."""
    return type(X) is dict or has_names(X) or (
        isinstance(X, (list, tuple)) and len(X) > 0 and has_names(X[0])
    )


cdef bint has_names(row) except -1:
    """A mapping, a named tuple, or a pandas Series whose labels are text."""
    if type(row) is dict or type(row) is list:  # the other checks cost as much as scoring a row
        return type(row) is dict
    if isinstance(row, tuple):
        return hasattr(row, "_fields")
    if hasattr(row, "shape"):  # SciPy's DOK arrays are dicts too
        return hasattr(row, "iloc") and row.ndim == 1 and row.index.inferred_type == "string"
    return isinstance(row, Mapping)


cdef as_mapping(row):
    if not has_names(row):
        raise WrongTypeError(
            f"X mixes records with a {type(row).__name__}. If one row has named values, as a dict "
            "does, then all must."
        )
    return row._asdict() if isinstance(row, tuple) else row


@cython.final
cdef class Rows:
    """CSR rows with a value for each named column: its number, or one at its level's feature.

    A missing value is NaN, at the column's first feature. Rows of other lengths have no columns
    and `n_more` values, and whoever makes them fills in `indptr`.
    """

    def __cinit__(self, size n_rows, size n_columns, size n_features, size n_more=0):
        cdef size i
        self.n_rows, self.n_features = n_rows, n_features
        self.n_stored = n_rows * n_columns + n_more
        self.indptr = <int64_t *>malloc((n_rows + 1 + 2 * self.n_stored) * sizeof(int64_t))
        if not self.indptr:
            raise MemoryError("There is not enough memory for these rows.")
        self.indices = self.indptr + n_rows + 1
        self.values = <double *>(self.indices + self.n_stored)
        for i in range(n_rows + 1):
            self.indptr[i] = i * n_columns

    def __dealloc__(self):
        free(self.indptr)

    @property
    def shape(self):
        return self.n_rows, self.n_features

    @property
    def data(self):
        return np.frombuffer((<char *>self.values)[:self.n_stored * sizeof(double)], np.float64)

    @property
    def features(self):
        return np.frombuffer((<char *>self.indices)[:self.n_stored * sizeof(int64_t)], np.int64)

    def as_csr(self):
        from scipy.sparse import csr_array

        indptr = np.frombuffer((<char *>self.indptr)[:(self.n_rows + 1) * sizeof(int64_t)], "i8")
        return csr_array((self.data, self.features, indptr), self.shape, copy=True)


cdef inline void put_level(Rows rows, size at, size first_feature, int32_t code) noexcept nogil:
    rows.indices[at] = first_feature + max(code, 0)
    rows.values[at] = NAN if code == MISSING_CODE else code >= 0


def table_rows(const double[:, :] numbers, const int32_t[:, :] codes, const int32_t[::1] n_levels):
    """From the parts of a `Table`."""
    cdef size n_columns = n_levels.shape[0], n_features = 0, n_coded, feature, i, j
    for j in range(n_columns):
        n_features += max(n_levels[j], 1)
    cdef Rows rows = Rows(codes.shape[0], n_columns, n_features)
    with nogil:
        for i in range(rows.n_rows):
            n_coded = feature = 0
            for j in range(n_columns):
                if n_levels[j]:
                    put_level(rows, i * n_columns + j, feature, codes[i, n_coded])
                    n_coded += 1
                else:
                    rows.indices[i * n_columns + j] = feature
                    rows.values[i * n_columns + j] = numbers[i, j - n_coded]
                feature += max(n_levels[j], 1)
    return rows


@cython.final
cdef class Lookup:
    """Columns are known by their positions. A level's code is its position in its column,
    NO_LEVEL if it is unseen and that is ignored, or MISSING if it is missing.

    A value that is not the very text of a level goes to `code_of_other`.
    """

    def __cinit__(self, names, levels, code_of_other, unused):
        self.names = tuple([str.__str__(name) for name in names])  # an enum prints as another text
        self.texts, self.code_of_other = [], code_of_other
        levels = [levels.get(name, ()) for name in self.names]
        counts = list(map(len, levels))
        self.n_levels, self.n_features = np.array(counts, np.int32), sum(counts) + counts.count(0)
        self.counts = self.n_levels
        self.is_unused = bytes([name in unused for name in self.names])
        if cmlr_lookup_create(sum(counts), &self.table):
            raise MemoryError("There is not enough memory for these levels.")
        for column, found in enumerate(levels):
            for code, level in enumerate(found):
                self.texts.append(text := level.encode("utf-8", "surrogatepass"))
                cmlr_lookup_add(&self.table, column, text, len(text), code)

    def __dealloc__(self):
        free(self.table.slots)

    cpdef Rows encode(self, records, bint ignores_unseen):
        """For `are_records`. They may have other keys too."""
        cdef tuple listed = (records,) if has_names(records) else tuple(records)
        cdef size n_columns = len(self.names), at = 0, feature, count, i, column
        cdef Rows rows = Rows.__new__(Rows, len(listed), n_columns, self.n_features)
        cdef const char *is_unused = self.is_unused
        for i in range(rows.n_rows):
            record, feature = listed[i], 0
            if type(record) is not dict:
                record = as_mapping(record)
            for column, name in enumerate(self.names):
                count = self.counts[column]
                if is_unused[column]:
                    rows.indices[at], rows.values[at] = feature, 0
                elif count:
                    value = value_of(record, name)
                    put_level(rows, at, feature, self.code(column, value, ignores_unseen, True))
                else:
                    value = value_of(record, name)
                    rows.indices[at], rows.values[at] = feature, as_number(name, value)
                at, feature = at + 1, feature + max(count, 1)
            if not (i + 1) % BETWEEN_SIGNALS:
                PyErr_CheckSignals()
        return rows

    cpdef int32_t code(
        self, size column, value, bint ignores_unseen, bint in_record=False
    ) except? -1:
        cdef int32_t code = self.find(column, value) if type(value) is str else CMLR_NOT_FOUND
        if code >= 0:
            return code
        if is_missing(value):
            return MISSING_CODE
        return self.code_of_other(self.names[column], value, ignores_unseen, in_record)

    cdef int32_t find(self, size column, str text) except? -1:
        cdef Py_ssize_t length
        cdef const char *utf8 = utf8_of(text, &length)
        if not utf8:
            PyErr_Clear()
            encoded = text.encode("utf-8", "surrogatepass")
            utf8, length = encoded, len(encoded)
        return cmlr_lookup_find(&self.table, column, utf8, length)


def values_in(records, name):
    """One column of what `are_records`."""
    cdef tuple listed = (records,) if has_names(records) else tuple(records)
    return tuple([value_of(row if type(row) is dict else as_mapping(row), name) for row in listed])


def numbers_of(name, list values):
    """A frame's column of Python objects. A blank text in it is a missing value."""
    cdef size i
    cdef double[::1] numbers = (array := np.empty(len(values)))
    for i, value in enumerate(values):
        is_blank = isinstance(value, str) and not value.strip()
        numbers[i] = NAN if is_blank else as_number(name, value)
    return array


cdef inline value_of(record, name):
    cdef PyObject *value
    if type(record) is dict:
        value = PyDict_GetItemWithError(record, name)
        if value:
            return <object>value
    elif name in record:
        return record[name]
    raise ValueError(f"X lacks the column {name!r}, which the model was fitted with.")


cdef inline double as_number(name, value) except? -1:
    if type(value) is float:
        return value
    if type(value) is int or is_number(value):
        return as_double(value)
    if is_missing(value):
        return NAN
    raise wrong_type(name, "numbers", value)


cdef bint is_missing(value) except -1:
    if is_number(value):
        return isnan(as_double(value))
    pandas = sys.modules.get("pandas")
    return value is None or (pandas is not None and (value is pandas.NA or value is pandas.NaT))


cdef double as_double(value) except? -1:
    try:
        return value
    except OverflowError:
        return INFINITY


cpdef bint is_number(value) except -1:
    """Decimals are numbers of no narrower kind, and NumPy counts its time spans as integers."""
    if isinstance(value, Complex):
        return isinstance(value, Real) and not isinstance(value, np.timedelta64)
    return isinstance(value, (Number, np.bool_))


def wrong_type(name, wanted, value):
    found = type(value).__name__
    return WrongTypeError(f"Column {name!r} must hold {wanted}, but its type is {found}.")
