"""Every public name has a numpydoc docstring whose examples run, and is in the reference page."""

import doctest
import inspect
import re
from pathlib import Path

import pytest
from sklearn.base import BaseEstimator

import cmlr
from cmlr._selectors import SeenBySelectors

pytest.importorskip("formulaic")
PAGE = (Path(__file__).parents[1] / "docs" / "reference.md").read_text("utf-8")
MAIN = "LogisticRegression", "Model", "SoftmaxRegression", "SoftmaxRegressionCV"
MAIN += "regularization_path", "fit", "Model.from_sklearn", "gradient"


def public_objects():
    for module in cmlr, cmlr.plots, cmlr.stats:
        for name in module.__all__:
            yield name, (value := getattr(module, name))
            for member in dir(value) if inspect.isclass(value) else ():
                is_inherited = hasattr(BaseEstimator, member) or member in ("count", "index")
                if not (member.startswith("_") or member.endswith("_request") or is_inherited):
                    yield f"{name}.{member}", getattr(value, member)


PUBLIC = {
    name: value for name, value in public_objects() if not isinstance(value, str | SeenBySelectors)
}


def parameters_of(name):
    if not callable(PUBLIC[name]) or name in ("Path", "Result"):  # which only cmlr makes
        return []
    return [known for known in inspect.signature(PUBLIC[name]).parameters if known != "self"]


def section(name, title):
    """The names that a section of a docstring describes."""
    found = re.search(
        rf"^{title}\n-+\n(.*?)(^\w+\n-+$|\Z)", inspect.getdoc(PUBLIC[name]), re.M | re.S
    )
    lines = re.findall(r"^(\w[\w, ]*?)(?: :|$)", found[1] if found else "", re.M)
    return [known for line in lines for known in line.split(", ")]


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstring_has_each_parameter(name):
    assert inspect.getdoc(PUBLIC[name])
    assert sorted(section(name, "Parameters")) == sorted(parameters_of(name))


@pytest.mark.parametrize("name", PUBLIC)
def test_the_reference_page_agrees(name):
    words = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", PAGE))))
    assert {name.split(".")[-1], *parameters_of(name), *section(name, "Attributes")} <= words


def test_the_reference_page_names_no_other_call():
    calls = set(re.findall(r"`(?:\w+\.)*(\w+)\(", PAGE))
    assert calls - {name.split(".")[-1] for name in PUBLIC} == {"help"}


@pytest.mark.parametrize(
    "name", [n for n in PUBLIC if n in MAIN or ">>>" in str(PUBLIC[n].__doc__)]
)
def test_examples(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {}, name, None, 0)
    failed, tried = doctest.DocTestRunner().run(example)
    assert tried
    assert not failed
