"""The columns of a formula's terms, in a form that a `Model` can compute."""

import ast
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from formulaic.transforms import TRANSFORMS
from formulaic.utils.code import sanitize_variable_names

from .._features import columns as algebra
from .._features.columns import Columns, Mapped, UncarriedError, as_node, count_of
from .._features.curves import piecewise, power
from .._features.lines import Line, one_hot
from .._serving.nodes import Kind, Node
from ._formula import Terms, category_in, label

LOGS = {"log": 1, "log2": np.log(2), "log10": np.log(10)}
COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
    ast.Eq: operator.eq, ast.NotEq: operator.ne,
}  # fmt: skip


def carried(terms: Terms, raw: dict[str, Line], refuses_unseen: bool) -> Mapped:
    """All the design's columns but the intercept."""
    nodes = []
    for term, scoped_terms, names in terms.spec.structure:
        try:
            for scoped in (scoped for scoped in scoped_terms if scoped.factors):
                factors = [_factor(terms, each, raw, refuses_unseen) for each in scoped.factors]
                if all(map(count_of, factors)):  # a category of one level has no columns
                    node = algebra.product(list(map(as_node, factors)))
                    own, names = names[: node.width], names[node.width :]
                    nodes.append(Node(Kind.STACK, node.width, [node], names=list(map(label, own))))
        except UncarriedError as cause:
            raise ValueError(f"The term {term} cannot become part of a Model: {cause}.") from None
    return Mapped.of(*nodes)


def _factor(terms: Terms, scoped: Any, raw: dict[str, Line], refuses_unseen: bool) -> Columns:
    factor = scoped.factor.factor
    if state := terms.spec.factor_contrasts.get(factor):
        if (name := category_in(factor)) not in raw:
            raise UncarriedError("its levels are computed. Add them to the data as a column")
        coding = np.asarray(state.get_coding_matrix(reduced_rank=scoped.reduced), np.float64)
        return algebra.mixed(one_hot(raw[name], state.levels, refuses_unseen), coding.T)
    if factor.eval_method.value == "lookup":
        return [raw[factor.expr]]
    aliases: dict[str, str] = {}
    tree = ast.parse(sanitize_variable_names(factor.expr, {}, aliases), mode="eval").body
    x = Expression(terms, raw | {own: raw[name] for own, name in aliases.items()}).columns(tree)
    return algebra.selected(x, list(range(scoped.reduced, count_of(x))))


class Expression:
    """Follows the Python of one factor. A part with no column in it is a constant."""

    def __init__(self, terms: Terms, raw: dict[str, Line]) -> None:
        self._terms, self._raw = terms, raw

    def columns(self, tree: ast.expr) -> Columns:
        match tree:
            case ast.Name(name) | ast.Call(ast.Name("Q"), [ast.Constant(str(name))]) if (
                name in self._raw
            ):
                return [self._raw[name]]
            case ast.UnaryOp(ast.USub(), operand):
                return algebra.scaled(self.columns(operand), -1)
            case ast.BinOp(left, kind, right):
                return self._arithmetic(left, kind, right)
            case ast.Compare(left, [kind], [right]) if type(kind) in COMPARISONS:
                limit, compare = self._number(right), COMPARISONS[type(kind)]
                return self._curve(left, lambda x: compare(x, limit), [limit], 0)
            case ast.Call(function, [_, *_]):
                return self._call(tree, self._function(function))
        raise UncarriedError(f"it cannot compute {ast.unparse(tree)}")

    def _arithmetic(self, left: ast.expr, kind: ast.operator, right: ast.expr) -> Columns:
        if self._is_constant(left) and isinstance(kind, ast.Add | ast.Mult):
            left, right = right, left
        if self._is_constant(left) and isinstance(kind, ast.Sub):
            return algebra.scaled(self.columns(right), -1, self._number(left))
        if self._is_constant(right):
            number = self._number(right)
            match kind:
                case ast.Add() | ast.Sub():
                    plus = number if isinstance(kind, ast.Add) else -number
                    return algebra.scaled(self.columns(left), 1, plus)
                case ast.Mult() | ast.Div():
                    factor = number if isinstance(kind, ast.Mult) else 1 / number
                    return algebra.scaled(self.columns(left), factor)
                case ast.Pow() if number == 0.5:
                    return algebra.applied("sqrt", self.columns(left))
                case ast.Pow() if number > 0 and number.is_integer():
                    return Mapped.of(power(self._one(left), int(number)))
        elif isinstance(kind, ast.Mult):
            return Mapped.of(algebra.product([self._one(left), self._one(right)]))
        elif isinstance(kind, ast.Add | ast.Sub):
            both = Mapped.of(self._one(left), self._one(right))
            return algebra.mixed(both, [[1, 1 if isinstance(kind, ast.Add) else -1]])
        raise UncarriedError(f"it cannot compute {ast.unparse(ast.BinOp(left, kind, right))}")

    def _call(self, call: ast.Call, name: str) -> Columns:
        inner, state = call.args[0], self._terms.spec.transform_state.get(ast.unparse(call), {})
        if name == "I":
            return self.columns(inner)
        if name in LOGS:
            logs = algebra.applied("log", self.columns(inner))
            return algebra.scaled(logs, 1 / LOGS[name])
        if name in ("log1p", "sqrt"):
            return algebra.applied(name, self.columns(inner))
        if name in ("center", "scale", "standardize"):
            centre, spread = state.get("center") or 0, state.get("scale") or 1
            return algebra.scaled(self.columns(inner), 1 / spread, -centre / spread)
        if name == "abs":
            return self._curve(inner, np.abs, [0], 1)
        arguments = list(map(self._value, call.args[1:]))
        options: dict[Any, Any] = {word.arg: self._value(word.value) for word in call.keywords}

        def basis(x: Any) -> Any:
            found = TRANSFORMS[name](x, *arguments, **options, _state=state)
            return np.column_stack(list(found.values())) if isinstance(found, dict) else found

        if name == "poly":
            degree = arguments[0] if arguments else options.get("degree", 1)
            if not state:
                x = self._one(inner)
                return Mapped.of(*(power(x, k + 1) for k in range(degree)))
            spread = np.sqrt(state["norms2"][1] / state["norms2"][0])
            return self._curve(inner, basis, state["alpha"][0] + spread * np.array([-2, 2]), degree)
        degree = (
            (arguments[2] if len(arguments) > 2 else options.get("degree", 3))
            if name == "bs"
            else 3
        )
        is_periodic = state.get("cyclic") and options.get("extrapolation", "extend") == "extend"
        return self._curve(inner, basis, state["knots"], degree, bool(is_periodic))

    def _curve(
        self, inner: ast.expr, function: Any, breaks: Any, degree: int, is_periodic: bool = False
    ) -> Mapped:
        x = self._one(inner)
        return Mapped.of(piecewise(x, function, breaks, degree, "{}", is_periodic=is_periodic))

    def _function(self, tree: ast.expr) -> str:
        """Its name, if it is one of those that are carried."""
        found = self._value(tree) if self._is_constant(tree) else None
        known = {name: getattr(np, name) for name in (*LOGS, "log1p", "sqrt", "abs")}
        known |= {name: TRANSFORMS[name] for name in ("I", "center", "scale", "standardize")}
        known |= {name: TRANSFORMS[name] for name in ("poly", "bs", "cr", "cs", "cc")}
        for name, function in (*known.items(), ("abs", abs)):
            if found is function:
                return name
        raise UncarriedError(f"{ast.unparse(tree)} is none of {', '.join(known)}")

    def _one(self, tree: ast.expr) -> Node:
        if count_of(x := self.columns(tree)) != 1:
            raise UncarriedError(f"{ast.unparse(tree)} has several columns")
        return as_node(x)

    def _is_constant(self, tree: ast.expr) -> bool:
        called = {id(part.func) for part in ast.walk(tree) if isinstance(part, ast.Call)}
        names = [p.id for p in ast.walk(tree) if isinstance(p, ast.Name) and id(p) not in called]
        return self._raw.keys().isdisjoint(names) and "Q(" not in ast.unparse(tree)

    def _value(self, tree: ast.expr) -> Any:
        """formulaic has run the same code, in the same scope."""
        if not self._is_constant(tree):
            raise UncarriedError(f"{ast.unparse(tree)} is not a constant")
        return eval(ast.unparse(tree), dict(TRANSFORMS) | self._terms.scope)

    def _number(self, tree: ast.expr) -> float:
        if not isinstance(value := self._value(tree), int | float | np.number):
            raise UncarriedError(f"{ast.unparse(tree)} is not a number")
        return float(value)
