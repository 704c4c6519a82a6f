"""Numbers of one or two bytes, which the kernels read in place, and the tensors that hold them."""

import sys
from typing import Any

import numpy as np

from .._types import Array

# NumPy has no such type. One with a named field keeps the bits, and is taken for no other number.
BFLOAT16 = np.dtype([("bfloat16", np.uint16)])
HALVES = frozenset({np.dtype(np.float16), BFLOAT16})
NARROW = HALVES | set(map(np.dtype, ["int8", "uint8", "int16", "uint16", "bool"]))


def is_single(dtype: Any) -> bool:
    """Whether data of this type, from any library, gives a float32 model."""
    return str(dtype).lower().removeprefix("torch.") in ("float32", "float16", "bfloat16")


def is_tensor(values: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(values, torch.Tensor)


def as_stored(values: Any, name: str) -> Array:
    """An array or a PyTorch tensor, as an array that shares its memory."""
    array = _of_tensor(values, name) if is_tensor(values) else np.asarray(values)
    is_bfloat16 = array.dtype.type.__name__ == "bfloat16"  # that of ml_dtypes, which JAX uses
    if is_bfloat16 and not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder())
    return array.view(BFLOAT16) if is_bfloat16 else array


def widened(array: Array) -> Array:
    """With float32 for a type of two bytes, on which NumPy and SciPy can compute little."""
    if array.dtype == BFLOAT16:
        return np.left_shift(array.view(np.uint16), 16, dtype=np.uint32).view(np.float32)
    return array.astype(np.float32) if array.dtype == np.float16 else array


def check_holds_codes(rows: Any, codes: list[float]) -> None:
    """bfloat16 stores -999 as -1000, which may as well be a measurement."""
    if codes and getattr(rows, "dtype", None) in HALVES:
        with np.errstate(over="ignore"):
            single = np.array(codes, np.float32)
            is_held = single.astype(np.float16) == single
        if rows.dtype == BFLOAT16:
            is_held = single.view(np.uint32) % 2**16 == 0
        if not is_held.all():
            raise ValueError(
                f"The model takes {codes[is_held.argmin()]:g} for a missing value, but the type of "
                "X rounds that number. Store missing values as NaN, and convert X to float32."
            )


def _of_tensor(tensor: Any, name: str) -> Array:
    torch, tensor = sys.modules["torch"], tensor.detach()
    faults = {
        "cpu()": tensor.device.type != "cpu" and f"is on the device {tensor.device}",
        "to_padded_tensor(0)": tensor.is_nested and "is nested",
        "to_dense()": tensor.layout != torch.strided and "is sparse",
        "dequantize()": tensor.is_quantized and "is quantised",
        "float()": "8_e" in str(tensor.dtype) and f"has the type {tensor.dtype}",
    }
    for call, fault in faults.items():
        if fault:
            raise ValueError(f"{name} is a tensor that {fault}. Call its .{call} first.")
    if tensor.dtype == torch.bfloat16:
        return np.asarray(tensor.view(torch.int16)).view(BFLOAT16)
    return np.asarray(tensor.numpy(force=True))
