"""A model's coefficients as a reader wants them: by name, and per standard deviation."""

from typing import Any, NamedTuple

import numpy as np

from .._data.schema import Schema
from .._extras import require
from .._types import Array, Imputation


class Effects(NamedTuple):
    """The indicator of a column's missing values is a feature here, after the column's others."""

    classes: Array  # of two, only the second
    columns: Array  # for each feature, the name of its column
    features: Array  # and its own
    coef: Array  # (classes, features)
    deviation: Array  # NaN if it is unknown
    share: Array  # of the rows in which a level or an indicator is one; zero for a number

    @classmethod
    def of(
        cls, coef: Array, imputation: Imputation | None, moments: Array | None, classes: Array,
        schema: Schema | None,
    ) -> "Effects":  # fmt: skip
        d = coef.shape[1]
        schema = schema or Schema([f"x{j}" for j in range(d)], {})
        columns, features = schema.feature_columns(), schema.feature_names()
        mean, deviation = np.full((2, d), np.nan) if moments is None else moments
        share, order = np.where(schema.is_numeric(), 0, mean), np.arange(d)
        if imputation:
            shares = imputation.get("shares", np.full(len(imputation["features"]), np.nan))
            is_learned = shares != 0
            firsts, shares = imputation["features"][is_learned], shares[is_learned]
            # All the features of a term are missing together, so their indicators count as one.
            keys = [(columns[j], share) for j, share in zip(firsts, shares.tolist(), strict=True)]
            starts = [at for at, key in enumerate(keys) if not at or key != keys[at - 1]]
            added = np.add.reduceat(
                imputation["coef"][:, is_learned], np.array(starts, int), axis=1
            )
            firsts, shares = firsts[starts], shares[starts]
            columns += [columns[j] for j in firsts]
            features += [f"{columns[j]} is missing" for j in firsts]
            coef = np.hstack([coef, added])
            deviation = np.append(deviation, np.sqrt((shares * (1 - shares)).clip(0)))
            share = np.append(share, shares)
            places = schema.feature_groups()[np.append(order, firsts)]
            order = places.argsort(kind="stable")
        if len(classes) == 2:
            classes, coef = classes[1:], np.diff(coef, axis=0) if len(coef) == 2 else coef
        names = np.array([columns, features], object)[:, order]
        return cls(classes, names[0], names[1], coef[:, order], deviation[order], share[order])

    def as_frame(self) -> Any:
        n_classes, n_features = self.coef.shape
        return require("pandas", extra="stats").DataFrame(
            {
                "column": self.columns.repeat(n_classes),
                "feature": self.features.repeat(n_classes),
                "class": np.tile(self.classes, n_features),
                "coef": self.coef.T.ravel(),
                "standardized": (self.coef * self.deviation).T.ravel(),
            }
        )
