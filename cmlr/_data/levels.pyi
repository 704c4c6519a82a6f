from .._types import Array
from .frame import Frame
from .records import Lookup

def write_codes(
    lookup: Lookup, column: int, frame: Frame, name: str, ignores_unseen: bool, out: Array
) -> None: ...
