"""A model's parts as the file spells them, and back. src/model/ has the reader and the writer."""

import re
from collections.abc import Iterable

import numpy as np

from .._data.schema import Schema
from .._native.handle import Handle
from .._types import Array, Imputation

MAGIC = b"\x89CMLR\r\n\x1a"
LABEL_TYPES = r"str|object|bytes|bool|u?int(8|16|32|64)|float(16|32|64)|datetime64\[\w{1,2}\]"


def encode(
    handle: Handle,
    classes: Array,
    schema: Schema | None,
    unseen: str,
    imputation: Imputation | None,
    moments: Array | None,
) -> bytes:
    """The bytes of docs/model-file.md."""
    columns = [[name, *schema.levels.get(name, ())] for name in schema.names] if schema else []
    return handle.write(
        _strings(_class_texts(classes)),
        _strings(text for column in columns for text in column),
        np.array([len(column) - 1 for column in columns], "<u4").tobytes(),
        encode_imputation(imputation),
        b"" if moments is None else moments.astype("<f8").tobytes(),
        unseen == "ignore",
    )


def encode_imputation(imputation: Imputation | None) -> bytes:
    if imputation is None:
        return b""
    kinds = {"fill": "<f8", "coef": "<f8", "features": "<u4"}
    return b"".join(imputation[name].astype(kind).tobytes() for name, kind in kinds.items())


def decode_numbers(handle: Handle) -> tuple[Imputation | None, Array | None]:
    """The imputation and the moments of a model that was read."""
    (n_classes, d), (gaps, moments) = handle.shape, handle.sections()
    imputation = None
    if gaps:
        count = (len(gaps) - 8 * d) // (8 * n_classes + 4)
        reals = np.frombuffer(gaps, "<f8", d + n_classes * count)
        features = np.frombuffer(gaps[reals.nbytes :], "<u4").astype(np.intp)
        coef = reals[d:].reshape(n_classes, count)
        imputation = {"fill": reals[:d], "features": features, "coef": coef}
    return imputation, np.frombuffer(moments, "<f8").reshape(2, d) if moments else None


def _strings(texts: Iterable[str]) -> bytes:
    texts = list(texts)
    for text in texts:
        if "\0" in text:
            raise ValueError(f"A model file cannot hold {text!r}: names may not contain NUL.")
    return "".join(f"{text}\0" for text in texts).encode()


def plain_classes(classes: Array) -> Array:
    """Python numbers as an array of their own type."""
    is_numbers = classes.dtype == object and all(
        isinstance(c, int | float | np.number | np.bool_) for c in classes
    )
    return np.array(classes.tolist()) if is_numbers else classes


def _class_texts(classes: Array) -> list[str]:
    """The name of the labels' type, and then the labels."""
    classes = plain_classes(classes)
    type_name = {"U": "str", "S": "bytes", "T": "object"}.get(
        classes.dtype.kind, classes.dtype.name
    )
    texts = [label.decode() if type_name == "bytes" else str(label) for label in classes]
    if (
        not re.fullmatch(LABEL_TYPES, type_name)
        or (decode_classes(type_name, texts) != classes).any()
    ):
        raise ValueError(
            "A model file holds labels that are text, numbers, booleans or NumPy dates, "
            f"and not such as {classes[0]!r}."
        )
    return [type_name, *texts]


def decode_classes(type_name: str, texts: list[str]) -> Array:
    if not re.fullmatch(LABEL_TYPES, type_name):
        raise ValueError(f"its labels have the unknown type {type_name!r}")
    if type_name == "bool":
        return np.array([text == "True" for text in texts])
    # NumPy pads every text to the longest, which a small file could make huge.
    is_huge = len(texts) * max(map(len, texts)) > 2**26
    try:
        if type_name == "bytes":
            return np.array([text.encode() for text in texts], object if is_huge else bytes)
        return np.array(texts, object if is_huge and type_name == "str" else type_name)
    except (TypeError, OverflowError):
        raise ValueError(f"its labels are not of their stated type, {type_name}") from None
