"""A model as an ONNX graph."""

import json
from typing import Any

import numpy as np

from .. import __version__
from .._data.schema import Schema
from .._data.values import missing_codes
from .._extras import require
from .._types import Array, Imputation
from .file import Description, plain_classes
from .nodes import Kind, decode

OPSET, ML_OPSET, IR_VERSION = 13, 2, 7  # old enough for any runtime in use
ML = "ai.onnx.ml"
MAX_BYTES = 2**31 - 2**24  # protocol buffers end at 2 GiB
OUTPUTS = "label", "probabilities"
COMPUTED = {
    Kind.TEXT: "text features",
    Kind.PIECEWISE: "piecewise polynomials",
    Kind.FUNCTION: "logarithms or roots",
    Kind.PRODUCT: "products",
    Kind.NORM: "norms",
}


class Graph:
    """Nodes and constants. A node's inputs are the names of tensors, or arrays."""

    def __init__(self, prefix: str) -> None:
        self.onnx, self.prefix = require("onnx", extra="onnx"), prefix
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, kind: str, *inputs: str | Array, out: str = "", **attributes: Any) -> str:
        """Return the name of the node's output."""
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        out = out or f"{self.prefix}{kind}_{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(kind, names, [out], **attributes))
        return out

    def cast(self, tensor: str, dtype: Any) -> str:
        return self.add("Cast", tensor, to=self.type_of(dtype))

    def type_of(self, dtype: Any) -> int:
        return self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))

    def port(self, name: str, dtype: Any, *widths: int) -> Any:
        return self.onnx.helper.make_tensor_value_info(name, self.type_of(dtype), ["rows", *widths])

    def _constant(self, array: Array) -> str:
        name = f"{self.prefix}constant_{len(self.constants)}"
        self.constants.append(self.onnx.numpy_helper.from_array(array, name))
        return name


def export(coef: Array, intercept: Array, about: Description) -> Any:
    classes, schema = about.classes, about.schema
    if about.terms:
        kinds = {node.kind for node in decode(about.terms, None).in_order()}
        named = ", ".join(name for kind, name in COMPUTED.items() if kind in kinds) or "features"
        raise ValueError(
            f"to_onnx cannot convert this model's {named}. Score it in Python or C. Or convert "
            "cmlr.Model(model.coef, model.intercept, model.classes), which takes the features."
        )
    if coef.nbytes > MAX_BYTES:
        raise ValueError("The coefficients are past ONNX's limit of 2 GiB.")
    names = list(schema.names) if schema and schema.levels else []
    # The inputs have the user's names, which no other tensor may have.
    graph = Graph("_" * (1 + max((len(n) - len(n.lstrip("_")) for n in names), default=0)))
    if schema and names:
        inputs = [graph.port(n, object if n in schema.levels else coef.dtype, 1) for n in names]
        scores = _column_scores(graph, coef, intercept, schema, about)
    else:
        inputs = [graph.port("X", coef.dtype, coef.shape[1])]
        scores = matrix_scores(
            graph, _codes_as_nan(graph, "X", coef.dtype, about), coef, intercept, about.imputation
        )
    outputs = [graph.prefix + name if name in names else name for name in OUTPUTS]
    labels, make = as_labels(classes), graph.onnx.helper
    add_label(graph, scores, labels, outputs[0])
    graph.add("Softmax", scores, axis=1, out=outputs[1])
    ports = [graph.port(outputs[0], labels.dtype), graph.port(outputs[1], coef.dtype, len(classes))]
    opsets = {"": OPSET} | ({ML: ML_OPSET} if names else {})
    model = make.make_model(
        make.make_graph(graph.nodes, "softmax_regression", inputs, ports, graph.constants),
        opset_imports=[make.make_opsetid(*opset) for opset in opsets.items()],
        ir_version=IR_VERSION,
        producer_name="cmlr",
        producer_version=__version__,
    )
    if schema:
        make.set_model_props(model, {"columns": json.dumps(list(schema.names))})
    return model


def add_label(graph: Graph, scores: str, labels: Array, out: str) -> None:
    graph.add("Gather", labels, graph.add("ArgMax", scores, axis=1, keepdims=0), out=out)


def matrix_scores(
    graph: Graph, x: str, coef: Array, intercept: Array, imputation: Imputation | None
) -> str:
    addend: str | Array = intercept
    if imputation:
        # Old runtimes lack IsNaN for doubles.
        is_missing = graph.add("IsNaN", graph.cast(x, np.float32))
        if len(features := imputation["features"]):
            chosen = graph.add("Gather", is_missing, features.astype(np.int64), axis=1)
            of_missing = imputation["coef"].astype(coef.dtype)
            addend = graph.add("Gemm", graph.cast(chosen, coef.dtype), of_missing, addend, transB=1)
        x = graph.add("Where", is_missing, imputation["fill"].astype(coef.dtype), x)
    return graph.add("Gemm", x, coef, addend, transB=1)


def _codes_as_nan(graph: Graph, x: str, dtype: Any, about: Description) -> str:
    codes = np.array(missing_codes(about.missing_values), dtype)
    for code in np.unique([codes, codes.astype(np.float32)]):
        x = graph.add(
            "Where", graph.add("Equal", x, np.array(code, dtype)), np.array(np.nan, dtype), x
        )
    return x


def _column_scores(
    graph: Graph, coef: Array, intercept: Array, schema: Schema, about: Description
) -> str:
    """The numbers are one product. Each level looks up its own row of scores."""
    scores: str | Array = intercept
    imputation = about.imputation
    if numeric := [name for name in schema.names if name not in schema.levels]:
        x = _codes_as_nan(graph, graph.add("Concat", *numeric, axis=1), coef.dtype, about)
        kept = np.flatnonzero(schema.is_numeric())
        scores = matrix_scores(graph, x, coef[:, kept], intercept, _narrowed(imputation, kept))
    first = dict(zip(schema.names, schema.first_features().tolist(), strict=True))
    for name, levels in schema.levels.items():
        rows = list(coef[:, first[name] : first[name] + len(levels)].T)
        # A graph cannot raise an error, but a position past the end makes the runtime do so.
        of_missing = of_unseen = len(rows) + 2
        own = _narrowed(imputation, np.array([first[name]]))
        if own and not np.isnan(own["fill"][0]):
            if "" in levels:
                raise ValueError(
                    f"Column {name!r} has the empty text for a level, but in ONNX that is how a "
                    "missing level is spelled."
                )
            of_missing = len(rows)
            rows.append(own["fill"] * rows[0] + own["coef"].sum(axis=1))
        if about.unseen == "ignore":
            of_unseen = len(rows)
            rows.append(np.zeros(len(coef)))
        table = dict.fromkeys(["", *about.missing_values], of_missing)
        table |= {level: at for at, level in enumerate(levels)}
        positions = graph.add(
            "LabelEncoder", graph.add("Squeeze", name, np.array([1], np.int64)), domain=ML,
            keys_strings=list(table), values_int64s=list(table.values()), default_int64=of_unseen,
        )  # fmt: skip
        found = graph.add("Gather", np.array(rows, coef.dtype), positions, name=f"levels of {name}")
        scores = graph.add("Add", scores, found)
    return str(scores)


def _narrowed(imputation: Imputation | None, features: Array) -> Imputation | None:
    if imputation is None:
        return None
    _, here, there = np.intersect1d(features, imputation["features"], return_indices=True)
    fill, coef = imputation["fill"][features], imputation["coef"][:, there]
    return {"fill": fill, "features": here, "coef": coef}


def as_labels(classes: Array) -> Array:
    classes = plain_classes(classes)
    if classes.dtype.kind in "biuf":
        fits = np.can_cast(classes.dtype, np.int64) and classes.dtype != bool
        return classes.astype(np.int64) if fits else classes
    if not all(isinstance(label, str) for label in classes):
        raise ValueError(
            "ONNX holds labels that are text or numbers, but this model has the label "
            f"{classes[0]!r}. Convert the labels to text or numbers."
        )
    return classes.astype(object)
