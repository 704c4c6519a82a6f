"""The options that several commands share."""

import io
import os
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace

ONLY_FOR = {"sheet": ["excel"], "first_index": ["libsvm"], "columns": ["csv", "excel"]}


def add_table_options(parser: ArgumentParser) -> None:
    parser.add_argument("table", help="a CSV, TSV, Parquet, Excel, JSON Lines or libsvm file")
    add = parser.add_argument_group("reading the table").add_argument
    formats = ["csv", "parquet", "excel", "jsonl", "libsvm"]
    add("--format", choices=formats, help="default: as the name's ending says, or else CSV")
    add("--sheet", metavar="NAME", help="of a workbook that has several")
    add("--first-index", type=int, choices=[0, 1], help="of a libsvm file's features")
    add("--header", action=BooleanOptionalAction, help="without one, the columns are 0, 1, 2, ...")
    add("--columns", type=_names, metavar="A,B,...", help="names for a file with no header")
    add("--row-names", action="store_true", help="rows start with a name that the header omits")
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
    parser.add_argument(
        "--numeric", action="append", default=[], metavar="COLUMN",
        help="take its numbers in any unit, such as a percent sign that the fit did not have",
    )  # fmt: skip
    add_table_options(parser)


def settle_format(options: Namespace) -> None:
    """An option that the format has no use for is refused, since the user expects it to act."""
    from ..tables.formats import format_of

    options.format = options.format or format_of(options.table)
    for name, formats in ONLY_FOR.items():
        if getattr(options, name) is not None and options.format not in formats:
            raise ValueError(
                f"--{name.replace('_', '-')} is for {' or '.join(formats)} files only."
            )


def check_not_an_input(output: str, *inputs: str) -> None:
    for path in inputs:
        if os.path.isfile(output) and os.path.exists(path) and os.path.samefile(output, path):
            raise ValueError(f"The output would overwrite the input {path}.")


def _encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise ArgumentTypeError(f"{name!r} is not a known text encoding") from None
    return name


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a count of lines")
    return int(text)
