"""The options that several commands share."""

import io
import os
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction


def add_table_options(parser: ArgumentParser) -> None:
    parser.add_argument("table", help="a CSV, TSV, Parquet or libsvm file")
    add = parser.add_argument_group("reading the table").add_argument
    add("--format", choices=["csv", "parquet", "libsvm"], help="default: CSV, or NAME.parquet")
    add("--header", action=BooleanOptionalAction, help="without one, the columns are 0, 1, 2, ...")
    add("--decimal", choices=".,", metavar="MARK", help="the decimal mark: . or ,")
    add("--thousands", choices=",.' ", metavar="MARK", help="the mark between groups of digits")
    add("--delimiter", metavar="MARK", help="between cells; default: found from the first lines")
    add("--encoding", default="utf-8", type=_encoding, help="such as cp1252 or utf-16")
    add("--skip", type=_count, metavar="N", help="the lines above the header")
    add("--na", action="append", default=[], metavar="TEXT", help="a spelling of a missing value")
    add(
        "--skip-missing",
        action="store_true",
        help="leave out rows with a missing value; predict writes empty cells for them",
    )


def add_scoring_options(parser: ArgumentParser) -> None:
    parser.add_argument("model", help="a model file")
    parser.add_argument("--unseen", choices=["error", "ignore"], help="default: as in the fit")
    add_table_options(parser)


def check_not_an_input(output: str, *inputs: str) -> None:
    for path in inputs:
        if os.path.isfile(output) and os.path.exists(path) and os.path.samefile(output, path):
            raise ValueError(f"The output would overwrite the input {path}.")


def _encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise ArgumentTypeError(f"{name!r} is no encoding of text") from None
    return name


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is no count of lines")
    return int(text)
