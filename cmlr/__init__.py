"""Compiled multi-class logistic regression: exact fits and fast scoring."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import plots as plots
    from . import stats as stats
    from ._locations import get_include
    from .converters import register_onnx_converters
    from .cv import SoftmaxRegressionCV
    from .equations import gradient, log_likelihood, softmax
    from .estimator import SoftmaxRegression
    from .logistic import LogisticRegression
    from .logistic_cv import LogisticRegressionCV
    from .model import Model, load
    from .path import Path, regularization_path

__version__ = "1.2.0"
__all__ = [
    "LogisticRegression",
    "LogisticRegressionCV",
    "Model",
    "Path",
    "SoftmaxRegression",
    "SoftmaxRegressionCV",
    "get_include",
    "gradient",
    "load",
    "log_likelihood",
    "register_onnx_converters",
    "regularization_path",
    "softmax",
]

# Names load on first use, so that scoring never waits for SciPy or scikit-learn.
_MODULES = {
    "LogisticRegression": "logistic",
    "LogisticRegressionCV": "logistic_cv",
    "register_onnx_converters": "converters",
    "Model": "model",
    "load": "model",
    "SoftmaxRegressionCV": "cv",
    "Path": "path",
    "regularization_path": "path",
    "get_include": "_locations",
    "SoftmaxRegression": "estimator",
    "gradient": "equations",
    "log_likelihood": "equations",
    "softmax": "equations",
}


def __getattr__(name: str) -> Any:
    if name in ("plots", "stats"):
        return import_module(f"cmlr.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module 'cmlr' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"cmlr.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
