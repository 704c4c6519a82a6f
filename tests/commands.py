"""Running the command line in this process."""

import csv
import io
from pathlib import Path

from cmlr._cli.main import main


class Commands:
    """Each runs beside table.csv, and returns its output, or its error if it should fail."""

    def __init__(self, capsys):
        self.capsys, self.table, self.said = capsys, "", ""

    def __call__(self, command, table=None, fails=False, warns=False):
        table = self.table if table is None else table
        Path("table.csv").write_bytes(table if isinstance(table, bytes) else table.encode())
        status = main(command.split() if isinstance(command, str) else command)
        out, self.said = self.capsys.readouterr()
        found = status, self.said.count("cmlr: error"), "cmlr: warning" in self.said
        assert found == (fails, fails, warns), self.said
        return self.said if fails else out


def cells(text):
    return list(csv.reader(io.StringIO(text)))
