"""A model as an ONNX graph."""

import json
from typing import Any

import numpy as np

from .. import __version__
from .._data.schema import Schema
from .._extras import require
from .._types import Array
from .file import plain_classes

OPSET, IR_VERSION = 13, 7  # old enough for any runtime in use
MAX_BYTES = 2**31 - 2**24  # protocol buffers end at 2 GiB


def export(coef: Array, intercept: Array, classes: Array, schema: Schema | None) -> Any:
    onnx = require("onnx", extra="onnx")
    if schema and schema.levels:
        raise ValueError(
            f"The ONNX graph takes one matrix of numbers, and cannot carry the levels of the "
            f"categorical columns {list(schema.levels)}. Save a model file instead."
        )
    if coef.nbytes > MAX_BYTES:
        raise ValueError("The coefficients are past ONNX's limit of 2 GiB.")
    make, constants = (
        onnx.helper,
        {"coef": coef, "intercept": intercept, "classes": _labels(classes)},
    )
    tensors = [onnx.numpy_helper.from_array(array, name) for name, array in constants.items()]
    real, label = tensors[0].data_type, tensors[2].data_type
    graph = make.make_graph(
        [
            make.make_node("Gemm", ["X", "coef", "intercept"], ["scores"], transB=1),
            make.make_node("ArgMax", ["scores"], ["position"], axis=1, keepdims=0),
            make.make_node("Gather", ["classes", "position"], ["label"]),
            make.make_node("Softmax", ["scores"], ["probabilities"], axis=1),
        ],
        "softmax_regression",
        [make.make_tensor_value_info("X", real, ["rows", coef.shape[1]])],
        [
            make.make_tensor_value_info("label", label, ["rows"]),
            make.make_tensor_value_info("probabilities", real, ["rows", len(classes)]),
        ],
        tensors,
    )
    model = make.make_model(
        graph,
        opset_imports=[make.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="cmlr",
        producer_version=__version__,
    )
    if schema:
        make.set_model_props(model, {"columns": json.dumps(list(schema.names))})
    return model


def _labels(classes: Array) -> Array:
    classes = plain_classes(classes)
    if classes.dtype.kind in "biuf":
        return (
            classes.astype(np.int64)
            if np.can_cast(classes.dtype, np.int64) and classes.dtype != bool
            else classes
        )
    if not all(isinstance(label, str) for label in classes):
        raise ValueError(
            f"ONNX holds labels that are text or numbers, and not such as {classes[0]!r}."
        )
    return classes.astype(object)
