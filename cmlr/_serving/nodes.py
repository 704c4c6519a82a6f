"""The nodes of a model's feature function, as docs/model-file.md has them in TERM and NAME."""

import json
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from typing import Any

import numpy as np

HEADER = struct.Struct("<6I")
MAX_WIDTH = 2**28


class Kind(IntEnum):
    COLUMN, TEXT, PIECEWISE, FUNCTION, PRODUCT, STACK, SCALE, LINEAR, NORM = range(9)


@dataclass(eq=False, repr=False)
class Node:
    """It makes a sparse vector of this width. With no `names`, those of its inputs stand."""

    kind: Kind
    width: int
    inputs: Sequence["Node"] = ()
    integers: Any = ()
    reals: Any = ()
    text: bytes = b""
    names: list[str] | None = None

    def __post_init__(self) -> None:
        if self.width > MAX_WIDTH:
            raise ValueError(f"A term has {self.width:,} features; the limit is {MAX_WIDTH:,}.")

    def in_order(self) -> list["Node"]:
        """Itself last, and every node that it needs after that node's own inputs."""
        done: dict[Node, None] = {}
        waiting = [self]
        while waiting:
            if lacking := [node for node in waiting[-1].inputs if node not in done]:
                waiting += reversed(lacking)
            else:
                done[waiting.pop()] = None
        return list(done)

    def parts(self) -> Iterator["Node"]:
        """The named nodes and the texts whose entries lie side by side in this one."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            if node.names is None and node.inputs:
                waiting += reversed(node.inputs)
            else:
                yield node

    def words(self) -> list[str]:
        """A text's vocabulary, or a name for each of its hashes."""
        if self.integers[6]:
            return [f"#{at}" for at in range(self.width)]
        ends = np.asarray(self.integers[-self.width - 1 :]).tolist()
        return [self.text[start:stop].decode(errors="replace") for start, stop in pairwise(ends)]


def encode(last: Node) -> tuple[bytes, bytes]:
    """The sections TERM and NAME."""
    positions = {node: at for at, node in enumerate(last.in_order())}
    pieces = [len(positions).to_bytes(4, "little")]
    for node in positions:
        inputs = np.array([positions[each] for each in node.inputs], "<u4")
        arrays = inputs, np.asarray(node.integers, "<u4"), np.asarray(node.reals, "<f8")
        pieces.append(HEADER.pack(node.kind, node.width, *map(len, arrays), len(node.text)))
        pieces += [*(array.tobytes() for array in arrays), node.text]
    names = {positions[node]: node.names for node in last.parts() if node.names}
    return b"".join(pieces), json.dumps(names).encode()


def decode(terms: bytes, names: bytes | None) -> Node:
    """The last node, from a TERM that libcmlr has checked. Names that do not fit are skipped."""
    try:
        named = dict(json.loads(names or b"{}"))
    except (ValueError, TypeError, RecursionError):
        named = {}
    nodes: list[Node] = []
    at = 4
    while at < len(terms):
        kind, width, *counts = HEADER.unpack_from(terms, at)
        at, arrays = at + HEADER.size, []
        for count, dtype in zip(counts, ("<u4", "<u4", "<f8", "u1"), strict=True):
            arrays.append(np.frombuffer(terms, dtype, count, at))
            at += arrays[-1].nbytes
        inputs, own = [nodes[each] for each in arrays[0]], named.get(str(len(nodes)))
        own = list(map(str, own)) if isinstance(own, list) and len(own) == width else None
        _, integers, reals, text = arrays
        nodes.append(Node(Kind(kind), width, inputs, integers, reals, text.tobytes(), own))
    return nodes[-1]


def described(last: Node, columns: Sequence[str]) -> tuple[list[str], list[str]]:
    """For each feature: the columns that it comes from, and its name."""
    sources: list[str] = []
    names: list[str] = []
    for part in last.parts():
        read = dict.fromkeys(columns[n.integers[0]] for n in part.in_order() if not n.inputs)
        source = ":".join(read)
        prefix = f"{source}=" if len(columns) > 1 else ""
        sources += [source] * part.width
        names += part.names or (
            [prefix + w for w in part.words()] if part.kind == Kind.TEXT else []
        )
        if len(names) > last.width:
            break
    if not len(sources) == len(names) == last.width:  # another program wrote the file
        return [""] * last.width, [f"x{j}" for j in range(last.width)]
    return sources, names
