"""Where the package keeps the C header and library."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
LIBRARIES = PACKAGE / "lib"


def get_include() -> str:
    """The folder of cmlr.h, for C and Cython builds.

    Returns
    -------
    str
    """
    return str(PACKAGE / "include")
