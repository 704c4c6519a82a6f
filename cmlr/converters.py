"""Teaching skl2onnx the estimators."""

from typing import Any

import numpy as np

from ._extras import require
from ._serving.onnx import Graph, add_label, as_labels, matrix_scores
from .cv import SoftmaxRegressionCV
from .estimator import SoftmaxRegression
from .logistic import LogisticRegression
from .logistic_cv import LogisticRegressionCV


def register_onnx_converters() -> None:
    """Let `skl2onnx.to_onnx` convert pipelines that end in a cmlr estimator.

    It needs the `onnx` extra. The options are `zipmap`, `output_class_labels`, `nocl` and
    `raw_scores`.
    """
    skl2onnx = require("skl2onnx", extra="onnx")
    shapes = require("skl2onnx.common.shape_calculator", extra="onnx")
    either = [False, True]
    options = {
        "zipmap": [*either, "columns"],
        "output_class_labels": either,
        "nocl": either,
        "raw_scores": either,
    }
    for kind in SoftmaxRegression, SoftmaxRegressionCV, LogisticRegression, LogisticRegressionCV:
        skl2onnx.update_registered_converter(
            kind, f"Cmlr{kind.__name__}", shapes.calculate_linear_classifier_output_shapes,
            _convert, options=options,
        )  # fmt: skip


def _convert(scope: Any, operator: Any, container: Any) -> None:
    model = operator.raw_operator.to_model()
    if model._about.terms:
        model.to_onnx()  # which names the features that it cannot convert
    if model.categories or len(operator.inputs) != 1:
        raise ValueError(
            "skl2onnx must hand a cmlr estimator one matrix of numbers. For a fit on a frame, "
            "use estimator.to_model().to_onnx()."
        )
    graph, (given,) = Graph(scope.get_unique_variable_name("cmlr") + "_"), operator.inputs
    is_double = given.type.to_onnx_type().tensor_type.elem_type == graph.type_of(np.float64)
    model = model.astype(dtype := np.float64 if is_double else np.float32)
    x = graph.cast(given.full_name, dtype)
    scores = matrix_scores(graph, x, model.coef, model.intercept, model.imputation)
    labels = as_labels(model.classes)
    options = container.get_options(operator.raw_operator, {"nocl": False, "raw_scores": False})
    if labels.dtype != object:
        labels = labels.astype(np.int64)
    elif options["nocl"]:
        labels = np.arange(len(labels), dtype=np.int64)
    label, values = operator.output_full_names
    add_label(graph, scores, labels, label)
    if not options["raw_scores"]:
        graph.add("Softmax", scores, axis=1, out=values)
    elif len(labels) > 2:
        graph.add("Identity", scores, out=values)
    else:  # skl2onnx wants the log-odds of each class
        graph.add("MatMul", scores, np.array([[1, -1], [-1, 1]], dtype), out=values)
    for tensor in graph.constants:
        content = list(tensor.string_data) or graph.onnx.numpy_helper.to_array(tensor).ravel()
        container.add_initializer(tensor.name, tensor.data_type, list(tensor.dims), content)
    for node in graph.nodes:
        attributes = {a.name: graph.onnx.helper.get_attribute_value(a) for a in node.attribute}
        name = scope.get_unique_operator_name(node.op_type)
        container.add_node(
            node.op_type, list(node.input), list(node.output), name=name, **attributes
        )
