"""The options that fit and predict share."""

import os
from argparse import ArgumentParser


def add_table_options(parser: ArgumentParser) -> None:
    parser.add_argument("table", help="a CSV, TSV or Parquet file with a header")
    add = parser.add_argument_group("reading the table").add_argument
    add("--decimal", choices=".,", default=".", metavar="MARK", help="the decimal mark: . or ,")
    add("--thousands", choices=",.' ", metavar="MARK", help="the mark between groups of digits")
    add("--delimiter", metavar="MARK", help="between cells, if DuckDB guesses wrong")
    add("--encoding", default="utf-8", choices=["utf-8", "utf-16", "latin-1"])
    add("--skip", type=int, metavar="N", help="the lines above the header")
    add("--na", action="append", default=[], metavar="TEXT", help="a spelling of a missing value")
    add(
        "--skip-missing",
        action="store_true",
        help="leave out rows with a missing value; predict writes empty cells for them",
    )


def check_not_an_input(output: str, *inputs: str) -> None:
    for path in inputs:
        if os.path.isfile(output) and os.path.exists(path) and os.path.samefile(output, path):
            raise ValueError(f"The output would overwrite the input {path}.")
