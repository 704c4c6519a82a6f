"""How the table of a fit was written. Its model keeps this, as the defaults for later files."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...model import Model


class Conventions(NamedTuple):
    """docs/model-file.md describes them, as the section READ."""

    decimal: str | None = None
    delimiter: str | None = None  # of the file that had that mark
    units: Mapping[str, str] = {}  # of the columns whose numbers had one, such as "%"
    repeated: Sequence[str] = ()  # the names that several columns had
    columns: Sequence[str] = ()  # all those of a file with no header
    target: str | None = None  # in such a file
    first_index: int | None = None  # of a libsvm file

    @classmethod
    def of(cls, model: Model) -> "Conventions":
        """Keys that a later release has added are skipped."""
        try:
            found = json.loads(model._about.reading or b"{}")
            known = {key: found[key] for key in _TYPES.keys() & found.keys()}
            if all(isinstance(value, _TYPES[key]) for key, value in known.items()):
                return cls(**known)
        except (ValueError, AttributeError, RecursionError):
            pass
        raise ValueError(
            "The model file is damaged: its record of how the training table was written cannot "
            "be read. Fit the model again."
        )

    def to_bytes(self) -> bytes | None:
        stated = {key: value for key, value in self._asdict().items() if value or value == 0}
        return json.dumps(stated).encode() if stated else None


_TYPES = {
    "decimal": str, "delimiter": str, "units": dict, "repeated": list, "columns": list,
    "target": str, "first_index": int,
}  # fmt: skip
