"""From a syntax tree to polynomials and constraints. Nothing is ever evaluated as Python."""

from __future__ import annotations

import ast
import contextlib
import difflib
import itertools
import math
import operator
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

from ..algebra import Constraint, Polynomial, Space, variables
from .arithmetic import Arithmetic, Term, Value, exact
from .tokens import TOO_DEEP, Token, Tree, statements

_ONE = Fraction(1)
_RELATIONS = (ast.Eq, ast.LtE, ast.GtE)


class ExpressionReader:
    """Reads expressions in the variables of one space."""

    def __init__(self, space: Space) -> None:
        self._arithmetic = Arithmetic(space)
        sizes = (math.prod(shape) for _, shape in space.families)
        starts = itertools.accumulate(sizes, initial=1)
        self._families = {
            name: (start, shape)
            for (name, shape), start in zip(space.families, starts, strict=False)
        }
        self._tree: Tree

    def polynomial(self, tokens: list[Token]) -> Polynomial:
        """An expression without relations."""
        with self._reading(tokens) as root:
            found: Polynomial = self._apply(root, self._arithmetic.polynomial, self._value(root))
        return found

    def constraints(self, tokens: list[Token]) -> list[Constraint]:
        """One constraint for each relation of a chain such as 0 <= x <= 1."""
        with self._reading(tokens) as root:
            signs = [t for t in tokens if t.text in ("==", "<=", ">=", "<<", ">>")]
            return self._relations(root, signs)

    @contextlib.contextmanager
    def _reading(self, tokens: list[Token]) -> Iterator[ast.expr]:
        try:
            self._tree = Tree(tokens)
            yield self._tree.root
        except RecursionError:
            raise tokens[0].error(TOO_DEEP) from None

    def _relations(self, root: ast.expr, signs: list[Token]) -> list[Constraint]:
        arithmetic = self._arithmetic
        if not isinstance(root, ast.Compare) or not any(
            isinstance(o, _RELATIONS) for o in root.ops
        ):
            self._value(root)  # a misspelt keyword is the likelier fault
            raise self._tree.first(root).error("a constraint needs ==, <= or >=")
        found = []
        for sign, sides in zip(signs, itertools.pairwise(self._sides(root)), strict=True):
            high, low = sides[::-1] if sign.text.startswith("<") else sides
            if sign.text in ("<<", ">>"):
                totals = (self._apply(root, arithmetic.add, side) for side in (high, low))
                found.append(
                    self._apply(root, operator.rshift, *map(arithmetic.polynomial, totals))
                )
                continue
            difference = self._apply(root, arithmetic.add, high + list(map(arithmetic.negate, low)))
            found.append(Constraint(arithmetic.polynomial(difference), sign.text == "=="))
        return found

    def _sides(self, node: ast.Compare) -> list[list[Value]]:
        """The summands between the relations."""
        sides = [[self._value(node.left)]]
        for op, operand in zip(node.ops, node.comparators, strict=True):
            value = self._value(operand)
            if isinstance(op, _RELATIONS):
                sides.append([])
            sides[-1].append(self._arithmetic.negate(value) if isinstance(op, ast.Gt) else value)
        return sides

    def _value(self, node: ast.expr) -> Any:
        arithmetic = self._arithmetic
        match node:
            case ast.Name():
                return self._apply(node, self._atom, self._tree.first(node))
            case ast.BinOp():
                return self._product(node)
            case ast.Subscript():
                return self._subscript(node)
            case ast.UnaryOp(op=op, operand=operand):
                value = self._value(operand)
                return arithmetic.negate(value) if isinstance(op, ast.USub) else value
            case ast.Compare(ops=ops) if not any(isinstance(op, _RELATIONS) for op in ops):
                return self._apply(node, arithmetic.add, self._sides(node)[0])
            case ast.List(elts=items) if items:
                return self._apply(node, arithmetic.stack, [self._value(item) for item in items])
            case ast.Call(args=[argument], keywords=[]):
                summed = self._apply(node, arithmetic.polynomial, self._value(argument))
                return self._apply(node, arithmetic.whole, summed).sum()
        complaints = {
            ast.Compare: "expected a polynomial here, not a relation",
            ast.Tuple: "unexpected ','; write one constraint a line, and decimals with a point",
            ast.Call: "sum takes one array, as in sum(x^2)",
        }
        raise self._tree.first(node).error(complaints.get(type(node), "expected a polynomial"))

    def _product(self, node: ast.expr) -> Any:
        chain = []
        while isinstance(node, ast.BinOp):
            chain.append(node)
            node = node.left
        value = self._value(node)
        for link in reversed(chain):
            operation = _OPERATIONS[type(link.op)]
            value = self._apply(
                link.right, operation, self._arithmetic, value, self._value(link.right)
            )
        return value

    def _atom(self, token: Token) -> Value:
        if token.kind == "number":
            return Term(exact(token.text))
        if token.text not in self._families:
            close = difflib.get_close_matches(token.text[:40], list(self._families)[:1000], 1)
            hint = f"did you mean '{close[0]}'" if close else f"known: {self._some_names()}"
            raise ValueError(f"'{token.text[:40]}' is not a declared variable ({hint})")
        start, shape = self._families[token.text]
        if not shape:
            return Term(_ONE, (start,))
        return self._arithmetic.whole(variables(token.text, shape))

    def _some_names(self) -> str:
        names = [repr(name)[1:-1] for name in itertools.islice(self._families, 9)]
        return ", ".join(names[:8] + ["..."] * (len(names) > 8)) or "none"

    def _subscript(self, node: ast.Subscript) -> Any:
        parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        index = tuple(self._index(part) for part in parts)
        name = self._tree.first(node.value).text if isinstance(node.value, ast.Name) else ""
        start, shape = self._families.get(name, (0, ()))
        if len(index) == len(shape) and all(type(at) is int for at in index):
            number = 0
            for part, at, length in zip(parts, index, shape, strict=True):
                if not 0 <= at < length:
                    message = f"the index {at} is outside 0 to {length - 1}"
                    raise self._tree.first(part).error(message)
                number = number * length + at
            return Term(_ONE, (start + number,))
        whole = self._apply(node, self._arithmetic.polynomial, self._value(node.value))
        return self._apply(node, lambda: self._arithmetic.whole(whole)[index])

    def _index(self, node: ast.expr | None) -> Any:
        if node is None:
            return None
        if isinstance(node, ast.Slice):
            return slice(*map(self._index, (node.lower, node.upper, node.step)))
        complaint = "an index must be a whole number"
        number = self._apply(node, self._arithmetic.constant, self._value(node), complaint)
        if number.denominator != 1:
            raise self._tree.first(node).error(complaint)
        return int(number)

    def _apply(self, node: ast.expr, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call a function, and blame this node if it objects."""
        try:
            return function(*arguments)
        except (ValueError, IndexError, OverflowError) as error:
            raise self._tree.first(node).error(str(error).rstrip(".")) from None


_OPERATIONS: dict[type, Callable[[Arithmetic, Value, Value], Value]] = {
    ast.Mult: Arithmetic.multiply,
    ast.Div: Arithmetic.divide,
    ast.Pow: Arithmetic.power,
    ast.MatMult: Arithmetic.matmul,
}


def parse_polynomial(text: str, space: Space) -> Polynomial:
    """One expression of the text format, in the variables of a space."""
    found = list(statements(text))
    if len(found) != 1:
        raise ValueError("expected one polynomial, such as v[0]*v[1].")
    return ExpressionReader(space).polynomial(found[0])
