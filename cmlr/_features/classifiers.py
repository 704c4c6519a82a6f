"""Taking over a whole fitted object: its steps, its linear classifier, and any temperature."""

from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFE

from .._data.matrices import is_sparse
from .._sklearn import RELEASE
from .._types import Array
from ..model import Model
from .assembly import carrying
from .lines import Source
from .steps import flattened
from .trial import check_agreement


def model_of(estimator: Any) -> Model:
    """It is compared with the whole object on trial rows."""
    steps, last, first = _taken_apart(estimator)
    sources = sources_for(first) if steps else None
    model = carrying(steps, sources, last) if sources else last
    check_agreement(estimator, type(estimator).__name__, model, sources)
    return model


def sources_for(step: Any) -> list[Source]:
    """The raw columns that a first step reads. A vectoriser, which counts none, reads one text."""
    count = getattr(step, "n_features_in_", None)
    names = getattr(step, "feature_names_in_", range(count) if count else ["text"])
    return [Source(name, is_alone=count is None) for name in names]


def _taken_apart(estimator: Any) -> tuple[list[Any], Model, Any]:
    """The steps, the model of their result, and whichever object saw the raw columns."""
    *steps, last = flattened(estimator) or [estimator]
    first = steps[0] if steps else last
    if isinstance(last, CalibratedClassifierCV):
        calibrated = _with_temperature(last)
        more, model, inner = _taken_apart(calibrated.estimator)
        # Before 1.10, scikit-learn gives two classes the scores -z and z: twice as far apart.
        is_doubled = len(model.classes) == 2 and RELEASE < (1, 10)
        factor = float(calibrated.calibrators[0].beta_) * (1 + is_doubled)
        return steps + more, _times(factor, model), first if steps else inner
    if isinstance(last, RFE):
        more, model, _ = _taken_apart(last.estimator_)
        return [*steps, last, *more], model, first
    if hasattr(last, "_of_matrix"):  # one of cmlr's own
        return steps + flattened(getattr(last, "feature_map_", None)), last._of_matrix(), first
    return steps, Model(*parts_of(last), columns=getattr(last, "feature_names_in_", None)), first


def _with_temperature(calibration: Any) -> Any:
    if calibration.method != "temperature":
        raise ValueError(
            f"Calibration by {calibration.method!r} cannot become part of a Model, because its "
            "probabilities are not a softmax. Calibrate with method='temperature'."
        )
    found: Any = getattr(calibration, "calibrated_classifiers_", ())
    if len(found) != 1:
        raise ValueError(
            "A Model is one classifier, but this CalibratedClassifierCV averages several or is not "
            "fitted. Fit it with ensemble=False, or around a FrozenEstimator."
        )
    return found[0]


def _times(factor: float, model: Model) -> Model:
    imputation = model.imputation and model.imputation | {"coef": factor * model.imputation["coef"]}
    parts = {"coef": factor * model.coef, "intercept": factor * model.intercept}
    return model._replace(**parts, imputation=imputation)


def parts_of(estimator: Any) -> tuple[Array, Array, Array]:
    for needed in "coef_", "intercept_", "classes_", "predict_proba":
        if not hasattr(estimator, needed):
            raise ValueError(
                f"This {type(estimator).__name__} has no {needed}. "
                "Pass a fitted linear classifier whose probabilities are a softmax."
            )
    coef = estimator.coef_.toarray() if is_sparse(estimator.coef_) else np.asarray(estimator.coef_)
    return coef, np.broadcast_to(estimator.intercept_, len(coef)), estimator.classes_
