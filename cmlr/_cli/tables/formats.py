"""The formats of files, by their names. Those that cmlr does not read are named in the error."""

import csv
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .table import pa

CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
READABLE = {
    "parquet": ".parquet .pq",
    "excel": ".xlsx .xlsm .xlsb .xls .ods",
    "jsonl": ".jsonl .ndjson",
}
OTHERS = {
    "an ARFF file": ".arff", "a JSON file": ".json", "an XML file": ".xml",
    "a web page": ".html .htm", "a PDF file": ".pdf", "a Word document": ".docx .doc",
    "a Numbers document": ".numbers", "an Arrow file": ".arrow .feather .ipc",
    "an Avro file": ".avro", "an ORC file": ".orc", "an HDF5 file": ".h5 .hdf5 .hdf",
    "a NumPy file": ".npy .npz", "a pickle": ".pkl .pickle", "a MATLAB file": ".mat",
    "an R file": ".rds .rda .rdata", "a Stata file": ".dta", "an SPSS file": ".sav .zsav .por",
    "a SAS file": ".sas7bdat .xpt", "a database": ".sqlite .sqlite3 .db .duckdb .mdb .accdb .dbf",
    "an archive": ".zip .tar .tgz .7z .rar", "packed with xz": ".xz .lzma",
}  # fmt: skip
SIGNATURES = {  # of files that have the name of a text file
    b"PAR1": "a Parquet file. Give --format parquet",
    b"PK\x03\x04": "a workbook or a ZIP archive. Give --format excel, or unpack it",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Give --format excel",
    b'{"': "JSON. If each line holds an object, give --format jsonl",
    b"\x1f\x8b": "packed with gzip. Rename it so that it ends in .gz",
    b"\x89CMLR": "a model file, not a table",
}


def codec_of(path: str) -> str | None:
    return CODECS.get(_suffix(path))


def format_of(path: str) -> str:
    suffix = _suffix(os.path.splitext(path)[0] if codec_of(path) else path)
    for what, suffixes in OTHERS.items():
        if suffix in suffixes.split():
            advice = " If each line holds an object, give --format jsonl." * (suffix == ".json")
            raise ValueError(
                f"{path} is {what}, which cmlr does not take. It takes CSV, TSV, Parquet, Excel, "
                f"JSON Lines and libsvm files, and text may be packed as {', '.join(CODECS)}."
                f"{advice}"
            )
    return next((name for name, suffixes in READABLE.items() if suffix in suffixes.split()), "csv")


def check_is_text(path: str, start: bytes) -> None:
    for signature, what in SIGNATURES.items():
        if start.startswith(signature):
            raise ValueError(f"{path} is {what}.")


def open_bytes(path: str) -> Any:
    """Arrow unpacks a file whose name says so, and refuses one that is cut short."""
    return io.BufferedReader(pa.input_stream(pa.OSFile(path), codec_of(path)), 2**16)


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Names the file in the faults of its readers."""
    if not os.path.isfile(path):
        fault = "is not a regular file" if os.path.exists(path) else "is missing"
        raise ValueError(f"{path} {fault}.")
    try:
        yield
    except UnicodeError as error:
        raise ValueError(
            f"Cannot read {path}: {error}. Give its --encoding, such as cp1252 or utf-16."
        ) from None
    except (pa.ArrowException, OSError, csv.Error) as error:
        raise ValueError(f"Cannot read {path}: {' '.join(str(error).split())}") from None


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()
