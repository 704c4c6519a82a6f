"""The version of what a pickle holds. Each class migrates its own older states."""

from typing import Any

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
