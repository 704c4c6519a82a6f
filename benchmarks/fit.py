"""A default fit against the fastest peer, both to a gap of 1e-6. It needs cyanure."""

import argparse
from typing import Any

import measure
import problems
from peers import peer, search
from problems import Problem

# The fastest solver, its loosest sufficient tolerance and its threads on the real data.
FASTEST = {
    "letter": ("cyanure", 1e-3, 1),
    "shuttle": ("newton-cholesky", 3e-4, 2),
    "flights": ("newton-cholesky", 1e-4, 2),
    "fashion": ("cyanure", 1e-3, 2),
    "banking77": ("lbfgs", 1e-6, 1),
    "news20": ("newton-cg", 3e-6, 1),
    "clinc150": ("newton-cg", 3e-5, 1),
}


def best_run(estimator: Any, problem: Problem, cap: float, threads: int | None) -> measure.Run:
    """Of three, unless it takes long."""
    runs = []
    while len(runs) < 3 and not (runs and runs[0].seconds > 20):
        runs.append(measure.isolated(lambda: measure.fitted(estimator, problem), cap, threads))
    return min(runs, key=lambda run: run.seconds)


def describe(run: measure.Run, problem: Problem, optimum: float) -> str:
    gap = f"gap {problem.objective(*run.result) / optimum - 1:.0e}" if run.result else "cut off"
    return f"{run.seconds:7.3f} s, {gap}, {run.megabytes:4.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(FASTEST))
    parser.add_argument("--search", action="store_true", help="find the fastest peer anew")
    parser.add_argument("--cap", type=float, default=120, help="seconds for one fit")
    options, ratios = parser.parse_args(), []
    for problem in map(problems.load, options.names):
        optimum = problem.optimum()
        choice = search(problem, optimum, options.cap) if options.search else FASTEST[problem.name]
        ours = best_run(problem.estimator(), problem, options.cap, None)
        theirs = best_run(peer(problem, *choice), problem, options.cap, choice[2])
        ratios.append(theirs.seconds / ours.seconds)
        print(
            f"{problem.name:10} cmlr {describe(ours, problem, optimum)} | {choice[0]:15} "
            f"{describe(theirs, problem, optimum)} | {measure.ratio(theirs, ours.seconds)}"
        )
    measure.print_mean(ratios)


if __name__ == "__main__":
    main()
