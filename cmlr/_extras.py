"""Optional dependencies."""

from importlib import import_module
from typing import Any


def require(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This needs {error.name}, which comes with cmlr's {extra!r} extra. "
            f"From cmlr's folder: pip install '.[{extra}]'"
        ) from None
