"""Default fits of thirty everyday shapes, against the fastest exact peer and a default call.

It needs cyanure.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import measure
import numpy as np
from peers import default_call, peer, search
from problems import Problem, load, standardised, table


def at(problem: Problem, C: float, l1_ratio: float = 0) -> Problem:
    return problem._replace(C=C, l1_ratio=l1_ratio)


def in_float32(problem: Problem) -> Problem:
    return problem._replace(X=problem.X.astype(np.float32))


def few_shots(problem: Problem, count: int) -> Problem:
    rows = [np.flatnonzero(problem.y == k)[:count] for k in np.unique(problem.y)]
    return problem.take(np.concatenate(rows))


def halves(name: str) -> Problem:
    """The first half of the classes against the second."""
    problem = load(name)
    return problem.between(*np.array_split(np.unique(problem.y), 2))


def shirts() -> Problem:
    return load("fashion").between([0], [6])


CASES: dict[str, Callable[[], Problem]] = {
    "tiny/iris": lambda: table("iris"),
    "tiny/wine-scaled": lambda: standardised(table("wine")),
    "tiny/glass": lambda: table("glass"),
    "tiny/olive-scaled": lambda: standardised(table("olive")),
    "tiny/penguins-sex": lambda: table("penguins_sex"),
    "tiny/breast-cancer-scaled": lambda: standardised(table("breast_cancer")),
    "scaled/digits": lambda: standardised(table("digits")),
    "scaled/jobs": lambda: standardised(table("jobs")),
    "scaled/leaves": lambda: standardised(table("leaves")),
    "scaled/letter": lambda: standardised(load("letter")),
    "scaled/flights-50k": lambda: standardised(load("flights").take(slice(50_000))),
    "binary/caravan": lambda: table("caravan"),
    "binary/loans-scaled": lambda: standardised(table("loans")),
    "binary/flights": lambda: halves("flights"),
    "binary/fashion": shirts,
    "binary/news20": lambda: at(halves("news20"), 1),
    "wide/nci60": lambda: table("nci60"),
    "wide/tissues-scaled": lambda: standardised(table("tissues")),
    "wide/fashion-500": lambda: load("fashion").take(slice(500)),
    "wide/news20-2000": lambda: load("news20").take(slice(2000)),
    "probe/banking77-5-shot": lambda: in_float32(few_shots(load("banking77"), 5)),
    "probe/banking77": lambda: at(in_float32(load("banking77")), 1),
    "probe/banking77-weak": lambda: at(in_float32(load("banking77")), 1000),
    "probe/fashion-strong": lambda: at(in_float32(load("fashion")), 1e-3),
    "text/news20": lambda: at(load("news20"), 1),
    "text/news20-weak": lambda: at(load("news20"), 1e4),
    "text/clinc150-float32": lambda: at(in_float32(load("clinc150")), 100),
    "lasso/caravan-scaled": lambda: at(standardised(table("caravan")), 0.1, 1),
    "lasso/news20-binary": lambda: at(halves("news20"), 10, 1),
    "lasso/fashion-binary": lambda: at(shirts(), 0.1, 1),
}

# The fastest solver, its loosest sufficient tolerance and its threads on the real data.
FASTEST = {
    "tiny/iris": ("newton-cholesky", 1e-3, 1),
    "tiny/wine-scaled": ("cyanure", 1e-4, 1),
    "tiny/glass": ("newton-cholesky", 1e-3, 1),
    "tiny/olive-scaled": ("newton-cg", 1e-5, 2),
    "tiny/penguins-sex": ("newton-cholesky", 1e-3, 2),
    "tiny/breast-cancer-scaled": ("cyanure", 1e-4, 1),
    "scaled/digits": ("newton-cg", 1e-5, 1),
    "scaled/jobs": ("newton-cholesky", 1e-4, 1),
    "scaled/leaves": ("newton-cg", 1e-6, 2),
    "scaled/letter": ("cyanure", 1e-3, 1),
    "scaled/flights-50k": ("newton-cholesky", 1e-8, 1),
    "binary/caravan": ("newton-cholesky", 1e-3, 2),
    "binary/loans-scaled": ("lbfgs", 1e-5, 1),
    "binary/flights": ("newton-cholesky", 1e-3, 1),
    "binary/fashion": ("cyanure", 1e-4, 1),
    "binary/news20": ("newton-cg", 1e-6, 1),
    "wide/nci60": ("cyanure", 1e-6, 1),
    "wide/tissues-scaled": ("cyanure", 1e-6, 1),
    "wide/fashion-500": ("newton-cg", 1e-5, 1),
    "wide/news20-2000": ("newton-cg", 1e-5, 1),
    "probe/banking77-5-shot": ("cyanure", 1e-3, 1),
    "probe/banking77": ("newton-cg", 1e-4, 2),
    "probe/banking77-weak": ("newton-cg", 1e-6, 2),
    "probe/fashion-strong": ("lbfgs", 1e-4, 1),
    "text/news20": ("newton-cg", 1e-5, 1),
    "text/news20-weak": ("newton-cg", 1e-8, 1),
    "text/clinc150-float32": ("newton-cg", 1e-8, 1),
    "lasso/caravan-scaled": ("liblinear", 1e-5, 1),
    "lasso/news20-binary": ("liblinear", 1e-3, 1),
    "lasso/fashion-binary": ("liblinear", 1e-5, 1),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefixes", nargs="*", default=[""], help="such as tiny or wide/nci60")
    parser.add_argument("--search", action="store_true", help="find the fastest peer anew")
    parser.add_argument("--cap", type=float, default=30, help="seconds for one fit")
    options, groups = parser.parse_args(), defaultdict(list)
    for name in [name for name in CASES if name.startswith(tuple(options.prefixes))]:
        problem = CASES[name]()
        optimum = problem.optimum()
        choice = search(problem, optimum, options.cap) if options.search else FASTEST[name]
        time_of = partial(measure.timed, problem=problem, optimum=optimum, cap=options.cap)
        ours, gap = time_of(problem.estimator(), threads=None)
        theirs, their_gap = time_of(peer(problem, *choice), threads=choice[2])
        default, default_gap = time_of(default_call(problem), threads=1)
        groups[name.partition("/")[0]].append(theirs / ours)
        print(
            f"{name:26} cmlr {1e3 * ours:8.2f} ms, gap {gap:6.0e} | {choice[0]:15} "
            f"{theirs / ours:5.1f}x, gap {their_gap:6.0e} | default {default / ours:5.1f}x, "
            f"gap {default_gap:6.0e}"
        )
    measure.print_groups(groups)
    measure.print_mean([ratio for ratios in groups.values() for ratio in ratios])


if __name__ == "__main__":
    main()
