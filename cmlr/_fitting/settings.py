"""The options of a fit, checked once."""

import math
import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

Rule = tuple[Callable[[Any], Any], str]


def _is(kind: type, value: Any) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def _one_of(*choices: str) -> Rule:
    return (lambda v: isinstance(v, str) and v in choices), " or ".join(map(repr, choices))


def _or_none(rule: Rule) -> Rule:
    return (lambda v: v is None or rule[0](v)), f"{rule[1]}, or None"


_FLAG: Rule = (lambda v: isinstance(v, bool | np.bool_), "True or False")
_RULES: dict[str, Rule] = {
    "C": (lambda v: _is(Real, v) and v > 0, "a number above zero, or inf for no penalty"),
    "alpha": (lambda v: _is(Real, v) and 0 <= v < math.inf, "a number, not below zero"),
    "l1_ratio": (lambda v: _is(Real, v) and 0 <= v <= 1, "a number from 0 to 1"),
    "fit_intercept": _FLAG,
    "grouped": (lambda v: _FLAG[0](v) or _one_of("columns")[0](v), "True, False or 'columns'"),
    "warm_start": _FLAG,
    "standardize": (lambda v: _FLAG[0](v) or _one_of("auto")[0](v), "True, False or 'auto'"),
    "refit": _FLAG,
    "missing": _one_of("error", "impute"),
    "class_weight": _or_none(
        (lambda v: isinstance(v, Mapping) or _one_of("balanced")[0](v), "a dict or 'balanced'")
    ),
    "feature_map": _or_none(
        (
            lambda v: (
                not isinstance(v, type)
                and (callable(v) or hasattr(v, "transform") or isinstance(v, str))
            ),
            "a function, a transformer or a formula",
        )
    ),
    "bounds": _or_none((lambda v: isinstance(v, tuple | list) and len(v) == 2, "(low, high)")),
    "solver": _one_of("auto", "gradient-ascent"),
    "unseen": _one_of("error", "ignore"),
    "rule": _one_of("best", "1se"),
    "step": _or_none((lambda v: _is(Real, v) and 0 < v < math.inf, "a number above zero")),
    "tol": _or_none((lambda v: _is(Real, v) and 0 <= v < math.inf, "a number, not below zero")),
    "max_iter": (lambda v: _is(Integral, v) and v >= 0, "an integer, not below zero"),
    "max_features": _or_none((lambda v: _is(Integral, v) and v >= 0, "an integer, not below zero")),
    "n_jobs": _or_none((lambda v: _is(Integral, v) and v != 0, "an integer other than zero")),
    "verbose": (lambda v: isinstance(v, int | np.integer | np.bool_) and v >= 0, "0 or above"),
    "random_state": _or_none(
        (
            lambda v: isinstance(v, np.random.RandomState) or (_is(Integral, v) and v >= 0),
            "an integer, not below zero, or a RandomState",
        )
    ),
}


def check_options(**options: Any) -> None:
    for name, value in options.items():
        if name in _RULES and not _RULES[name][0](value):
            raise ValueError(f"{name} must be {_RULES[name][1]}; got {value!r}.")


def penalty_name(l1_ratio: float) -> str:
    return "l2" if l1_ratio == 0 else "l1" if l1_ratio == 1 else "elasticnet"


@lru_cache
def _seeded_phase(seed: int) -> float:
    """Seeding anew would slow a small fit."""
    return random.Random(seed).random()


@dataclass(frozen=True)
class Settings:
    """All but C, which a path varies. Those that depend on the data are checked against it."""

    l1_ratio: float = 0.0
    fit_intercept: bool = True
    class_weight: Any = None
    grouped: bool | str = False
    penalty_factor: Any = None
    bounds: Any = None
    standardize: bool = False
    missing: str = "error"
    unseen: str = "error"
    solver: str = "auto"
    step: float | None = None
    tol: float | None = None
    max_iter: int = 2000
    n_jobs: int | None = None
    verbose: int = 0
    random_state: int = 0

    @classmethod
    def of(cls, **options: Any) -> "Settings":
        """Check all the options, and keep those that are settings."""
        check_options(**options)
        if not isinstance(seed := options.get("random_state", 0), Integral):
            # One draw, since threads would take theirs in no fixed order.
            options["random_state"] = check_random_state(seed).randint(2**31 - 1)
        if isinstance(options.get("standardize"), str):  # only a search tries both ways
            options["standardize"] = False
        settings = cls(**{name: options[name] for name in cls.__match_args__ if name in options})
        if settings.step is not None and settings.solver != "gradient-ascent":
            raise ValueError(
                "step is used only by solver='gradient-ascent'. Leave out step, or choose that "
                "solver."
            )
        if settings.solver == "gradient-ascent" and (settings.l1_ratio or settings.bounds):
            raise ValueError("solver='gradient-ascent' takes no l1_ratio or bounds. Use 'auto'.")
        return settings

    def random_phase(self) -> float:
        """A number from 0 to 1, which varies the samples of the Hessian."""
        return _seeded_phase(int(self.random_state))
