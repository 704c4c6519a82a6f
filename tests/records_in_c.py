"""Scoring records through libcmlr's C API."""

import ctypes
from pathlib import Path

import numpy as np

import cmlr

LIBRARY = next(Path(cmlr.__file__).parent.glob("lib/*cmlr.[sd][oyl]*"))


class Field(ctypes.Structure):
    _fields_ = ("name", ctypes.c_char_p), ("level", ctypes.c_char_p), ("number", ctypes.c_double)


def field(name, value):
    value = value.encode() if isinstance(value, str) else value
    if isinstance(value, bytes):
        return Field(name.encode(), value)
    return Field(name.encode(), None, np.nan if value is None else value)


def scored(model, records):
    """Each record's status, and the probabilities."""
    library, handle, data = ctypes.CDLL(str(LIBRARY)), ctypes.c_void_p(), model.to_bytes()
    assert not library.cmlr_model_load_memory(
        data, ctypes.c_size_t(len(data)), ctypes.byref(handle)
    )
    statuses, proba = [], np.zeros((len(records), len(model.classes)))
    for record, out in zip(records, proba, strict=True):
        fields = [field(*pair) for pair in record.items()]
        arguments = (Field * len(fields))(*fields), ctypes.c_size_t(len(fields))
        arguments += ctypes.c_void_p(out.ctypes.data), ctypes.c_size_t(len(out))
        statuses.append(library.cmlr_predict_proba_record(handle, *arguments))
    library.cmlr_model_free(handle)
    return statuses, proba


def proba(model, records):
    statuses, found = scored(model, records)
    assert not any(statuses)
    return found
