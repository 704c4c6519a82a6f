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
    return array.view(BFLOAT16) if is_bfloat16 else array


def widened(array: Array) -> Array:
    """With float32 for a type of two bytes, on which NumPy and SciPy can compute little."""
    if array.dtype == BFLOAT16:
        return np.left_shift(array.view(np.uint16), 16, dtype=np.uint32).view(np.float32)
    return array.astype(np.float32) if array.dtype == np.float16 else array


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
