"""Named values as sparse rows, by way of the hash table that libcmlr has for its own records."""
import sys
from collections.abc import Mapping
from numbers import Complex, Number, Real

import numpy as np

cimport cython
from cpython.dict cimport PyDict_GetItemWithError
from cpython.exc cimport PyErr_CheckSignals, PyErr_Clear
from cpython.object cimport PyObject
from libc.math cimport INFINITY, NAN, isfinite, isnan
from libc.stdlib cimport free, malloc

from .kernels cimport GAP_CODE


cdef extern from "Python.h":
    # NULL is left to the caller, since even a `try` that catches nothing costs as much as a lookup.
    const char *utf8_of "PyUnicode_AsUTF8AndSize"(object text, Py_ssize_t *length_out)

NO_LEVEL, GAP = CMLR_NOT_FOUND, GAP_CODE

cdef size BETWEEN_SIGNALS = 1 << 12  # records


class WrongTypeError(ValueError, TypeError):
    """Bad input is a ValueError here, while scikit-learn expects a TypeError for this kind."""


def as_level(level):
    # A column of integer levels turns to floats when pandas meets a gap in it.
    return str(int(level) if isinstance(level, float) and level.is_integer() else level)


cpdef bint are_records(X) except -1:
    """Whether X is a mapping, or a list or tuple that starts with one."""
    if isinstance(X, (list, tuple)):
        X = X[0] if X else None
    # SciPy's DOK arrays are dicts too.
    return type(X) is dict or (not hasattr(X, "shape") and isinstance(X, Mapping))


@cython.final
cdef class Rows:
    """CSR rows with a value for each named column: its number, or one at its level's feature.

    A missing value is NaN, at the column's first feature.
    """

    def __cinit__(self, size n_rows, size n_columns, size n_features):
        cdef size i
        self.n_rows, self.n_features, self.n_stored = n_rows, n_features, n_rows * n_columns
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


cdef inline void put_level(Rows rows, size at, size first_feature, int32_t code) noexcept nogil:
    rows.indices[at] = first_feature + max(code, 0)
    rows.values[at] = NAN if code == GAP_CODE else code >= 0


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
    NO_LEVEL if it is unseen and that is ignored, or GAP if it is missing."""

    def __cinit__(self, names, levels):
        self.names = tuple([str.__str__(name) for name in names])  # an enum prints as another text
        self.texts, self.numbered = [], {}
        self.levels = tuple([tuple(levels.get(name, ())) for name in self.names])
        counts = list(map(len, self.levels))
        self.n_levels, self.n_features = np.array(counts, np.int32), sum(counts) + counts.count(0)
        self.counts = self.n_levels
        if cmlr_lookup_create(sum(counts), &self.table):
            raise MemoryError("There is not enough memory for these levels.")
        for column, found in enumerate(self.levels):
            for code, level in enumerate(found):
                self.texts.append(text := level.encode("utf-8", "surrogatepass"))
                cmlr_lookup_add(&self.table, column, text, len(text), code)

    def __dealloc__(self):
        free(self.table.slots)

    cpdef Rows encode(self, records, bint ignores_unseen):
        """For `are_records`. They may have other keys too."""
        cdef tuple listed = tuple(records) if isinstance(records, (list, tuple)) else (records,)
        cdef size n_columns = len(self.names), at = 0, feature, count, i, column
        cdef Rows rows = Rows.__new__(Rows, len(listed), n_columns, self.n_features)
        for i in range(rows.n_rows):
            record, feature = listed[i], 0
            for column, name in enumerate(self.names):
                value, count = value_of(record, name), self.counts[column]
                if count:
                    put_level(rows, at, feature, self.code_in_record(column, value, ignores_unseen))
                else:
                    rows.indices[at], rows.values[at] = feature, as_number(name, value)
                at, feature = at + 1, feature + max(count, 1)
            if not (i + 1) % BETWEEN_SIGNALS:
                PyErr_CheckSignals()
        return rows

    def write_codes(self, size column, values, bint ignores_unseen, int32_t[:] out):
        """For an array. Return whether its values were all texts, and so have codes."""
        cdef size i = 0
        for value in <list>values.tolist():
            if type(value) is not str:
                return False
            out[i] = self.code(column, value, ignores_unseen)
            i += 1
        return True

    cpdef int32_t code(self, size column, value, bint ignores_unseen) except? -1:
        """Of any value, by its text. Failing that, a number finds the level that spells it."""
        text = value if type(value) is str else as_level(value)
        cdef int32_t code = self.find(column, text)
        if code < 0 and is_number(value):
            if isnan(as_double(value)):
                return GAP_CODE
            codes = self.codes_by_number(column).get(value, [code])
            if len(codes) > 1:
                first, second = [self.levels[column][at] for at in codes[:2]]
                raise ValueError(
                    f"Column {self.names[column]!r} has the number {text}, which could be the "
                    f"level {first!r} or {second!r}. Pass the column as text."
                )
            code = codes[0]
        if code < 0 and not ignores_unseen:
            raise ValueError(
                f"Column {self.names[column]!r} has the level {text!r}, which the fit did not "
                "see. To score it as no level, set the option unseen to 'ignore'."
            )
        return code

    cdef int32_t find(self, size column, str text) except? -1:
        cdef Py_ssize_t length
        cdef const char *utf8 = utf8_of(text, &length)
        if not utf8:
            PyErr_Clear()
            encoded = text.encode("utf-8", "surrogatepass")
            utf8, length = encoded, len(encoded)
        return cmlr_lookup_find(&self.table, column, utf8, length)

    cdef dict codes_by_number(self, size column):
        """A reader of files turns "01", "1.0" and "TRUE" into values that print otherwise."""
        if column not in self.numbered:
            codes = {}
            for code, level in enumerate(self.levels[column]):
                if (number := spelled_number(level)) is not None:
                    codes.setdefault(number, []).append(code)
            self.numbered[column] = codes
        return self.numbered[column]

    cdef int32_t code_in_record(self, size column, value, bint ignores_unseen) except? -1:
        """A number may name a level only where some levels spell numbers, as years do."""
        if type(value) is str:
            return self.code(column, value, ignores_unseen)
        if isinstance(value, str):  # such as an enum, which may print as something else
            return self.code(column, str.__str__(value), ignores_unseen)
        if is_missing(value):
            return GAP_CODE
        if not (is_number(value) and isfinite(as_double(value)) and self.codes_by_number(column)):
            raise wrong_type(self.names[column], "text", value)
        return self.code(column, value, ignores_unseen)


cdef inline value_of(record, name):
    cdef PyObject *value
    if type(record) is dict:
        value = PyDict_GetItemWithError(record, name)
        if value:
            return <object>value
    elif not isinstance(record, Mapping):
        raise WrongTypeError(f"X mixes records with a {type(record).__name__}.")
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
    return value is None or value is getattr(sys.modules.get("pandas"), "NA", None)


cdef double as_double(value) except? -1:
    try:
        return value
    except OverflowError:
        return INFINITY


cdef bint is_number(value) except -1:
    """Decimals are numbers of no narrower kind, and NumPy counts its time spans as integers."""
    if isinstance(value, Complex):
        return isinstance(value, Real) and not isinstance(value, np.timedelta64)
    return isinstance(value, (Number, np.bool_))


cdef spelled_number(str level):
    """None if it is none."""
    for kind in int, float:
        try:
            return kind(level) if isfinite(float(level)) else None
        except ValueError:
            pass
    return {"false": 0, "true": 1}.get(level.lower())


cdef wrong_type(name, wanted, value):
    found = type(value).__name__
    return WrongTypeError(f"Column {name!r} must hold {wanted}, but its type is {found}.")
