"""A model's parts as the file spells them, and back. src/model/ has the reader and the writer."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np

from .._data.schema import Schema
from .._data.values import missing_codes
from .._types import Array, Imputation
from .handle import Handle

MAGIC = b"\x89CMLR\r\n\x1a"
# Before a model file, it marks coefficients that would score wrongly by themselves.
CHECKPOINT_MAGIC = b"\x89CMLK\r\n\x1a"
LABEL_TYPES = r"str|object|bytes|bool|u?int(8|16|32|64)|float(16|32|64)|datetime64\[\w{1,2}\]"


class Description(NamedTuple):
    """All of a model but its coefficients and intercepts."""

    classes: Array
    schema: Schema | None
    unseen: str
    imputation: Imputation | None
    missing_values: tuple[str, ...]
    moments: Array | None
    reading: bytes | None  # how the command line read its table
    terms: bytes | None = None  # the feature function, if the features are not the columns
    names: bytes | None = None  # of those features
    unrounded: bytes | None = None  # the coefficients that an int8 model keeps in float32


def encode(handle: Handle, about: Description) -> bytes:
    """The bytes of docs/model-file.md."""
    sections = scoring_sections(about, handle.shape[1])
    sections["CLAS"] = _strings(_class_texts(about.classes))
    if schema := about.schema:
        columns = [[name, *schema.levels.get(name, ())] for name in schema.names]
        sections["COLS"] = _strings(text for column in columns for text in column)
        sections["NLEV"] = np.array([len(column) - 1 for column in columns], "<u4").tobytes()
    if about.unseen == "ignore":
        sections["IGNR"] = b""
    if about.moments is not None:
        sections["MOMS"] = about.moments.astype("<f8").tobytes()
    if about.imputation and "shares" in about.imputation:
        sections["SHAR"] = about.imputation["shares"].astype("<f8").tobytes()
    if about.reading is not None:
        sections["READ"] = about.reading
    if about.names is not None:
        sections["NAME"] = about.names
    return handle.write(sections)


def scoring_sections(about: Description, n_features: int) -> dict[str, bytes]:
    """Those from which the scorer learns its features, and what to make of a missing value."""
    sections = {"TERM": about.terms} if about.terms else {}
    if about.unrounded:
        sections["FULL"] = about.unrounded
    if imputation := about.imputation:
        kinds = {"fill": "<f8", "coef": "<f8", "features": "<u4"}
        sections["IMPU"] = b"".join(imputation[key].astype(kinds[key]).tobytes() for key in kinds)
    if about.missing_values:
        codes = np.array(missing_codes(about.missing_values), "<f8")
        applies = about.schema.is_numeric() if about.schema else np.ones(n_features, bool)
        applies = np.zeros(n_features, bool) if about.terms else applies
        numbers = len(codes).to_bytes(8, "little") + codes.tobytes() + applies.tobytes()
        sections["MISS"] = numbers + _strings(about.missing_values)
    return sections


def decode(handle: Handle) -> Description:
    """Of a model that was read, and so checked."""
    (n_classes, d), sections = handle.shape, handle.sections()
    columns = _columns(sections) if "COLS" in sections else {}
    missing_values: tuple[str, ...] = ()
    if codes := sections.get("MISS"):
        texts = codes[8 + 8 * int.from_bytes(codes[:8], "little") + d : -1]
        missing_values = tuple(texts.decode().split("\0"))
    levels = {name: tuple(found) for name, found in columns.items() if found}
    return Description(
        decode_classes(*handle.class_names()),
        Schema(tuple(columns), levels, missing_values) if columns else None,
        "ignore" if "IGNR" in sections else "error",
        _imputation(sections, n_classes, d) if "IMPU" in sections else None,
        missing_values,
        np.frombuffer(sections["MOMS"], "<f8").reshape(2, d) if "MOMS" in sections else None,
        sections.get("READ"),
        sections.get("TERM"),
        sections.get("NAME"),
        sections.get("FULL"),
    )


def _columns(sections: dict[str, bytes]) -> dict[str, list[str]]:
    texts, counts = (
        iter(sections["COLS"].decode().split("\0")),
        np.frombuffer(sections["NLEV"], "<u4"),
    )
    return {next(texts): list(islice(texts, count)) for count in counts.tolist()}


def _imputation(sections: dict[str, bytes], n_classes: int, d: int) -> Imputation:
    section = sections["IMPU"]
    count = (len(section) - 8 * d) // (8 * n_classes + 4)
    reals = np.frombuffer(section, "<f8", d + n_classes * count)
    features = np.frombuffer(section[reals.nbytes :], "<u4").astype(np.intp)
    found = {"fill": reals[:d], "features": features, "coef": reals[d:].reshape(n_classes, count)}
    if "SHAR" in sections:
        found["shares"] = np.frombuffer(sections["SHAR"], "<f8")
    return found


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
            "A model file holds labels that are text, numbers, booleans or NumPy dates, but this "
            f"model has the label {classes[0]!r}. Convert the labels to one of those types."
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
