"""A fit's relative-risk ratios as a table for a paper."""

import math
import re

import pandas as pd

_NAMED = {"\\": "backslash", "^": "asciicircum", "~": "asciitilde", "<": "less", ">": "greater"}
_ESCAPES = str.maketrans(
    {mark: rf"\text{name}{{}}" for mark, name in (_NAMED | {"|": "bar"}).items()}
    | {mark: rf"\{mark}" for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[*"}  # either could extend the line break before it
    | dict.fromkeys("\r\n", " ")
)


def as_latex(
    tidy: pd.DataFrame, factors: dict[str, list[tuple[str, str]]], reference: object, level: str,
    digits: int, facts: dict[str, str],
) -> str:  # fmt: skip
    """A row for each term, and two columns for each class."""
    classes = tidy["class"].unique()
    span = rf"\multicolumn{{{2 * len(classes)}}}{{c}}"
    heads = [rf"\multicolumn{{2}}{{c}}{{{_text(f'{name} vs {reference}')}}}" for name in classes]
    body = []
    for term, lines in tidy.groupby("term", sort=False):
        names = (
            name + re.sub(r"(?s)^\[T\.(.*)\]$", r" = \1", part)
            for name, part in factors.get(term, [(term, "")])
        )
        cells = [r" $\times$ ".join(map(_text, names))]
        for ratios in lines[["rrr", "rrr_lower", "rrr_upper"]].to_numpy():
            ratio, low, high = (_ratio(each, digits) for each in ratios)
            cells += [ratio, f"[{low}, {high}]"]
        body.append(_row(cells))
    return "\n".join(
        [
            rf"\begin{{tabular}}{{l{'rc' * len(classes)}}}",
            r"\toprule",
            _row(["", *heads]),
            _row(["", *["RRR", _text(f"{level} CI")] * len(classes)]),
            r"\midrule",
            *body,
            r"\midrule",
            *(_row([name, f"{span}{{{value}}}"]) for name, value in facts.items()),
            r"\bottomrule",
            r"\end{tabular}",
        ]
    )


def _ratio(value: float, digits: int) -> str:
    """With a power of ten where it would otherwise show as zero, or fill the line."""
    if math.isinf(value):
        return r"$\infty$"
    if not (value >= 1e6 or 0 < value < 0.5 * 10.0**-digits):
        return f"{value:.{digits}f}"
    mantissa, power = f"{value:.{digits}e}".split("e")
    return rf"${mantissa} \times 10^{{{int(power)}}}$"


def _text(text: str) -> str:
    return text.translate(_ESCAPES)


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
