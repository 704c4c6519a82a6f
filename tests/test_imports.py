"""Imports go one way, so that each folder can be read knowing only those below it."""

import re
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "cmlr"
IMPORT = re.compile(r"^\s*from (\.+)([\w.]*) c?import \(?\s*(\w+)", re.MULTILINE)
# `Model.from_sklearn` is where users look for it, though the code that makes models lies above.
UPWARD = "model", "_features"


@pytest.mark.skipif(not PACKAGE.exists(), reason="needs the source")
def test_no_folders_import_each_other():
    needs = defaultdict(set)
    for path in PACKAGE.rglob("*.p[yx]*"):
        if path.suffix not in (".py", ".pyx", ".pxd"):
            continue
        parts = path.relative_to(PACKAGE).with_suffix("").parts
        for dots, module, name in IMPORT.findall(path.read_text(encoding="utf-8")):
            other = [*parts[: -len(dots)], *(module or name).split(".")][0]
            if other != parts[0] and (parts[0], other) != UPWARD:
                needs[parts[0]].add(other)
    order = list(TopologicalSorter(needs).static_order())  # which raises on a cycle
    assert order.index("_runtime") < order.index("_solvers") < order.index("estimator")
