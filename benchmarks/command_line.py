"""The commands on a seeded CSV file of a million rows, and those that stream on ten million."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

BLOCK = 50_000  # rows at a time: a child's peak of memory starts at its parent's


def write_table(path: Path, n_rows: int) -> None:
    """Eight numbers, two texts and five classes. One row in twenty has a gap."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(BLOCK, 8)).round(4)
    y = (X @ rng.normal(size=(8, 5)) + rng.gumbel(size=(BLOCK, 5))).argmax(axis=1)
    X[::20, 0] = np.nan
    texts = {f"of{n}": [f"level{at}" for at in rng.integers(n, size=BLOCK)] for n in (5, 30)}
    frame = pd.DataFrame(X).add_prefix("x").assign(**texts, kind=np.array(list("abcde"))[y])
    header, rows = frame.to_csv(index=False).split("\n", 1)
    with path.open("w") as file:
        print(header, file=file)
        file.writelines([rows] * (n_rows // BLOCK))


def report(*arguments: str | Path) -> None:
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, "-m", "cmlr", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"cmlr {arguments[0]} failed.")
    print(f"  {arguments[0]:8} {time.perf_counter() - start:5.1f} s, {usage.ru_maxrss >> 10} MB")


with tempfile.TemporaryDirectory() as folder:
    table, model, scored = (Path(folder, name) for name in ("in.csv", "m.cmlr", "out.csv"))
    for n_rows in 10**6, 10**7:
        write_table(table, n_rows)
        print(f"{n_rows:,} rows, {table.stat().st_size / 1e6:.0f} MB")
        if not model.exists():
            report("fit", table, "--target", "kind", "-o", model)
        report("evaluate", model, table, "--target", "kind")
        report("predict", model, table, "-o", scored)
