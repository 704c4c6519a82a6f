"""The summary of a fit, as text and as HTML."""

import html
from collections.abc import Iterator

import pandas as pd

Table = list[list[str]]


class Summary(str):
    """Text, which a notebook shows as tables."""

    _html: str

    @classmethod
    def of(cls, facts: list[str], tidy: pd.DataFrame, reference: object, level: str) -> "Summary":
        tables = list(_tables(tidy, reference, level))
        summary = cls("\n\n".join(["\n".join(facts), *_aligned(tables)]))
        head = "<br>".join(map(html.escape, facts))
        summary._html = f"<div><p>{head}</p>{''.join(map(_tagged, tables))}</div>"
        return summary

    def __repr__(self) -> str:
        return str.__str__(self)

    def _repr_html_(self) -> str:
        return self._html


def _tables(tidy: pd.DataFrame, reference: object, level: str) -> Iterator[Table]:
    for label, lines in tidy.groupby("class", sort=False):
        interval = f"[{level}", "interval]"
        head = [f"{label} vs {reference}", "coef", "se", "z", "p", *interval, "RRR", *interval]
        yield [head] + [
            [
                line.term, _figure(line.estimate), _figure(line.se), f"{line.z:.2f}",
                "<0.001" if line.p < 0.001 else f"{line.p:.3f}",
                *map(_figure, (line.lower, line.upper, line.rrr, line.rrr_lower, line.rrr_upper)),
            ]
            for line in lines.itertuples()
        ]  # fmt: skip


def _figure(value: float) -> str:
    return f"{value:.4f}" if 1e-3 <= abs(value) < 1e4 else f"{value:.2e}"


def _aligned(tables: list[Table]) -> Iterator[str]:
    columns = zip(*(line for table in tables for line in table), strict=True)
    first, *widths = (max(map(len, column)) for column in columns)
    for table in tables:
        lines = [
            "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in table
        ]
        yield "\n".join([lines[0], "-" * len(lines[0]), *lines[1:]])


def _tagged(table: Table) -> str:
    head, *lines = table
    frame = pd.DataFrame(lines, columns=head)
    return frame.to_html(index=False, border=0, escape=True)
