"""The choice of method and the work that a fit takes, by its counters and with no clock."""

import warnings

import numpy as np
import pytest
import reference
from cmlr._solvers.plan import Form, choose_method
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from cmlr import SoftmaxRegression, regularization_path


def shape(n, d, n_vectors, row_length=None, **more):
    sizes = {"n_rows": n, "n_columns": d, "n_vectors": n_vectors, "order": d + 1}
    storage = {"row_length": row_length or d, "is_sparse": bool(row_length)}
    kinds = {"has_products": n_vectors > 1, "is_smooth": True, "is_separable": True}
    return sizes | storage | kinds | more


def form_for(shape, spent=0):
    return choose_method(shape, shape["order"] * shape["n_vectors"], 40, spent, 0)["form"]


@pytest.mark.parametrize(
    ("problem", "form"),
    [
        (shape(150, 4, 3), Form.WHOLE),
        (shape(100_000, 50, 10), Form.WHOLE),
        (shape(60_000, 784, 10), Form.BY_CLASS),
        (shape(10_000, 384, 77), Form.MATRIX_FREE),
        (shape(10_000, 60_000, 20, 100), Form.MATRIX_FREE),
        (shape(10_000, 60_000, 20, 100, has_products=False), Form.DIAGONAL),
        (shape(10_000, 60_000, 1, 100), Form.DIAGONAL),
    ],
)
def test_the_first_form_follows_the_shape(problem, form):
    assert form_for(problem) == form


def test_forms_grow_richer_as_work_is_spent_but_stay_within_memory():
    forms = [form_for(shape(500, 300, 10, has_products=False), 10.0**k) for k in range(12)]
    assert forms == sorted(forms)
    assert (forms[0], forms[-1]) == (Form.DIAGONAL, Form.WHOLE)
    assert form_for(shape(500, 5000, 1), np.inf) == Form.DIAGONAL


def counts_of_words(n_classes, n=600, d=3000):
    rng, y = np.random.default_rng(0), np.arange(n) % n_classes
    rates = rng.lognormal(0, 1.5, d) * rng.gamma(2, 0.5, (n_classes, d)) * 15 / d
    return sparse.csr_array(rng.poisson(rates[y]).astype(float)), y


@pytest.mark.parametrize(
    ("data", "options", "method"),
    [
        (reference.table(0, 150, 4, 3), {}, "Newton"),
        (reference.table(0, 150, 4, 3), {"l1_ratio": 1}, "proximal Newton"),
        (reference.table(0, 3000, 30, 8), {}, "quasi-Newton on the whole Hessian"),
        (counts_of_words(12), {}, "Newton-CG"),
        (counts_of_words(4), {"C": 0.3, "l1_ratio": 1}, "coordinate descent"),
        (counts_of_words(2), {"C": 0.01}, "quasi-Newton on a diagonal"),
        (
            reference.table(0, 150, 4, 3, raw=False),
            {"solver": "gradient-ascent"},
            "gradient ascent",
        ),
    ],
)
def test_a_fit_records_its_work(data, options, method):
    fit = SoftmaxRegression(**options).fit(*data)
    work = fit._work_
    assert work["method"] == method
    assert work["passes"] > fit.n_iter_[0] >= work["hessians"] - 3
    assert work["proofs"] >= 1


@pytest.mark.parametrize("options", [{}, {"l1_ratio": 1}, {"l1_ratio": 0.5, "grouped": True}])
@pytest.mark.parametrize("kind", ["table", "wide", "two classes of words", "words"])
def test_rescaling_columns_with_their_penalty_leaves_the_passes_alone(kind, options):
    X, y = {
        "table": lambda: reference.table(1, 2000, 25, 4, raw=False),
        "wide": lambda: reference.table(1, 400, 200, 12, raw=False),
        "two classes of words": lambda: counts_of_words(2),
        "words": lambda: counts_of_words(12),
    }[kind]()
    units = 10 ** np.random.default_rng(0).uniform(-3, 3, X.shape[1])
    plain, rescaled = (
        SoftmaxRegression(C=0.05, standardize=True, **options).fit(table, y)._work_["passes"]
        for table in (X, X * units)
    )
    assert abs(rescaled - plain) <= 0.25 * plain + 3


def test_a_path_needs_few_passes_for_each_point():
    X, y = reference.table(2, 2000, 60, 3, raw=False)
    work = regularization_path(X, y, Cs=np.geomspace(1e-3, 1, 50))._work
    assert work["passes"] < 7 * 50
    assert work["proofs"] < 1.5 * 50


@pytest.mark.parametrize("C", [1, np.inf])
def test_heavy_tails_on_few_rows_take_few_steps(C):
    X = np.random.default_rng(0).lognormal(0, 3, (400, 150))
    with warnings.catch_warnings(action="ignore"):
        fit = SoftmaxRegression(C=C).fit(X, np.arange(400) % 8)
    assert fit.stop_reason_ == ("converged" if C == 1 else "separation")
    assert fit.n_iter_ < 200


def test_complete_separation_stops_the_fit_early():
    X, _ = reference.table(3, 500, 20, raw=False)
    with pytest.warns(ConvergenceWarning, match="separation"):
        fit = SoftmaxRegression(C=np.inf).fit(X, X[:, :3].argmax(axis=1))
    assert fit.n_iter_ < 15


def test_a_ridge_path_on_wide_rows_takes_few_steps_at_every_point():
    X, y = reference.table(0, 100, 300, 5, raw=False)
    path = regularization_path(X, y, l1_ratio=0, Cs=np.geomspace(1e-4, 1e2, 7))
    assert path._work["method"] == "Newton-CG"
    assert path._work["passes"] < 7 * 30
