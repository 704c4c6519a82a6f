"""The version of what a pickle holds. Each class migrates its own older states."""

from typing import Any

import numpy as np

State = dict[str, Any]

KEY = "_state_version"
VERSION = 1  # releases 1.0 and 1.1 wrote none, which counts as 0


def with_version(state: State) -> State:
    return state | {KEY: VERSION}


def without_version(state: State) -> State:
    """A copy, unless a later release wrote it: what its attributes mean is unknown."""
    if state.get(KEY, 0) > VERSION:
        raise ValueError("This pickle is from a later release of cmlr. Upgrade cmlr to open it.")
    return {name: value for name, value in state.items() if name != KEY}


def packed(state: State, name: str) -> State:
    """With only the columns of a wide matrix that are in use, if most are zero."""
    matrix = state.get(name)
    if type(matrix) is not np.ndarray or matrix.ndim != 2 or matrix.size < 2**12:
        return state
    used = np.flatnonzero(matrix.any(axis=0))
    if 2 * len(used) > matrix.shape[1]:
        return state
    others = {key: value for key, value in state.items() if key != name}
    return others | {f"_packed_{name}": (matrix[:, used], used.astype(np.int32), matrix.shape)}


def unpacked(state: State, name: str) -> State:
    if f"_packed_{name}" not in state:
        return state
    state = dict(state)
    values, used, shape = state.pop(f"_packed_{name}")
    state[name] = np.zeros(shape, values.dtype)
    state[name][:, used] = values
    return state
