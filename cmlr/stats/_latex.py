"""A fit's relative-risk ratios as a table for a paper."""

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
    tidy: pd.DataFrame, reference: object, level: str, digits: int, facts: dict[str, str]
) -> str:
    """A row for each term, and two columns for each class."""
    classes = tidy["class"].unique()
    span = rf"\multicolumn{{{2 * len(classes)}}}{{c}}"
    heads = [rf"\multicolumn{{2}}{{c}}{{{_text(f'{name} vs {reference}')}}}" for name in classes]
    body = []
    for term, lines in tidy.groupby("term", sort=False):
        factors = re.split(r":(?![^[]*\])", str(term))  # a level in brackets may have a colon too
        factors = [re.sub(r"\[T\.(.*)\]$", r" = \1", factor) for factor in factors]
        cells = [r" $\times$ ".join(map(_text, factors))]
        for ratio, low, high in lines[["rrr", "rrr_lower", "rrr_upper"]].to_numpy():
            cells += [f"{ratio:.{digits}f}", f"[{low:.{digits}f}, {high:.{digits}f}]"]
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


def _text(text: str) -> str:
    return text.translate(_ESCAPES)


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
