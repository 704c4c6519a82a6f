import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose

import cmlr

Figure = pytest.importorskip("matplotlib.figure").Figure
pd = pytest.importorskip("pandas")
X, y = reference.table(3, 150, 12, raw=False)
FRAME = pd.DataFrame(X, columns=["_a", r"$\bad$", *"cdefghijkl"])


@pytest.fixture
def ax():
    figure = Figure()
    yield figure.subplots()
    figure.draw_without_rendering()


def test_coefficient_path(ax):
    path = cmlr.regularization_path(FRAME, y, Cs=10)
    assert cmlr.plots.coefficient_path(path, label=1, ax=ax) is ax
    ends = sorted(line.get_ydata()[-1] for line in ax.lines)
    assert_allclose([end for end in ends if end], sorted(c for c in path[-1].coef[1] if c))


def test_cv_curve(ax):
    estimator = cmlr.SoftmaxRegressionCV().fit(X, y)
    curve, choice = cmlr.plots.cv_curve(estimator, ax=ax).lines
    assert curve.get_xdata()[curve.get_ydata().argmax()] == choice.get_xdata()[0] == estimator.C_


def test_convergence(ax):
    estimator, optimum = cmlr.SoftmaxRegression().fit(X, y), 1.0
    (line,) = cmlr.plots.convergence(estimator, optimum=optimum, ax=ax).lines
    assert_allclose(line.get_ydata(), estimator.history_["objective"] - 1)


@pytest.mark.parametrize("variable", ["c", "side"])
def test_statistics(ax, variable):
    pytest.importorskip("formulaic")
    data = FRAME.assign(y=y, side=np.where(X[:, 0] > 0.5, "$up$", "down"))
    result = cmlr.stats.fit("y ~ c + side", data)
    line = result.plot_probabilities(variable, ax=ax).lines[0]
    first = {"c": [data.c.min()], "side": "down"}
    if variable == "side":
        first = {"c": [data.c.mean()], "side": "$up$"}
    assert_allclose(line.get_ydata()[0], result.predict(first)[0])
    ax.clear()
    line = result.plot_coefficients(ax=ax).lines[0]
    assert line.get_xdata().tolist() == result.params[1][1:].tolist()


def test_the_legend_covers_no_curve_and_units_do_not_show():
    rows, labels = reference.table(0, 200, 14)
    first, second = (
        cmlr.plots.coefficient_path(cmlr.regularization_path(Z, labels, Cs=9, standardize=True))
        for Z in (rows, 1000 * rows)
    )
    first.figure.canvas.draw()
    assert not first.get_legend().get_window_extent().overlaps(first.get_window_extent())
    np.testing.assert_allclose(first.lines[0].get_ydata(), second.lines[0].get_ydata(), atol=1e-2)


def test_the_counts_of_features_and_the_fixed_values_are_shown():
    rows, labels = reference.table(0, 200, 6, raw=False)
    chosen = cmlr.SoftmaxRegressionCV(Cs=[1e-4, 1, 1e4], l1_ratios=[1]).fit(rows, labels)
    (top,) = cmlr.plots.cv_curve(chosen).child_axes
    assert [label.get_text() for label in top.get_xticklabels()] == ["0", "6", "6"]
    pytest.importorskip("formulaic")
    result = cmlr.stats.fit("y ~ a + b", {"y": labels, "a": rows[:, 0], "b": rows[:, 1]})
    assert result.plot_probabilities("a", {"b": 0.5}).get_title() == "At b = 0.5"


@pytest.mark.parametrize(("variable", "at"), [("c", ["down", "up"]), ("side", [0.2, 0.9])])
def test_several_values_show_an_interaction(ax, variable, at):
    pytest.importorskip("formulaic")
    data = FRAME.assign(y=y, side=np.where(X[:, 0] > 0.5, "up", "down"))
    result, other = cmlr.stats.fit("y ~ c * side", data), "side" if variable == "c" else "c"
    result.plot_probabilities(variable, {other: at}, ax=ax)
    first = {variable: [data[variable].min()] * 2, other: at}
    assert_allclose([line.get_ydata()[0] for line in ax.lines[:2]], result.predict(first)[0])
    assert {f"{other} = {value}" for value in at} < set(ax.get_legend_handles_labels()[1])
    with pytest.raises(ValueError, match="1 to 4 combinations"):
        result.plot_probabilities(variable, {other: at * 3})


def test_chosen_values_are_shown_whole_and_checked(ax):
    pytest.importorskip("formulaic")
    data = FRAME.assign(y=y, year=2010 + X[:, 0], pay=25000 + X[:, 1], shift=0.1)
    result = cmlr.stats.fit("y ~ c + year + pay", data)
    result.plot_probabilities("c", {"year": {2010.2, 2010.4}}, ax=ax)
    assert ax.get_legend_handles_labels()[1][-2:] == ["year = 2010.2", "year = 2010.4"]
    assert ax.get_title() == "At pay = 25000"
    with pytest.raises(ValueError, match="missing value for 'year'"):
        result.plot_probabilities("c", {"year": np.nan})
    with pytest.raises(ValueError, match="at must give a value for 'shift'"):
        cmlr.stats.fit("y ~ c", data, offset={1: "shift"}).plot_probabilities("c")
