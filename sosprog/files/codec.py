"""Numbers, polynomials and systems as trees of plain data, and back.

What is read back is checked and put in canonical form, since the file may come from anyone.
"""

from __future__ import annotations

import math
from types import NoneType
from typing import Any

import numpy as np

from ..algebra import Coefficients, Constraint, Polynomial, Space, Terms, monomials
from ..arrays import Array
from ..limits import MAX_DEGREE, require_memory
from ..solve import System
from ..system import Chart, ConstraintSet
from .container import Tree


class DamageError(Exception):
    """The parts of a file do not fit together."""


def expect(condition: Any) -> None:
    """Refuse a file for which this does not hold."""
    if not condition:
        raise DamageError


def plain(tree: Tree, *kinds: type) -> Any:
    """A string, number or truth value of one of these types."""
    expect(type(tree) in kinds)
    return tree


def integers(tree: Tree, ndim: int, stop: int, start: int = 0, dtype: Any = np.intp) -> Array:
    """An array of whole numbers in a range."""
    expect(tree.dtype.kind == "i" and tree.ndim == ndim)
    expect(start <= tree.min(initial=start) and (tree.size == 0 or tree.max() < stop))
    return np.asarray(tree, dtype=dtype)


def floats(tree: Tree, *shape: int) -> Array:
    """An array of finite floats."""
    expect(tree.dtype.kind == "f" and tree.shape == shape and np.isfinite(tree).all())
    return np.asarray(tree, dtype=float)


def numbers_tree(values: Coefficients) -> Tree:
    """Floats as they are, and rationals as numerators over one denominator."""
    if not values.is_exact:
        return {"floats": values.numerators}
    return {"numerators": values.numerators, "denominator": hex(values.denominator)}


def numbers_from(tree: Tree) -> Coefficients:
    """Invert `numbers_tree`."""
    if "floats" in tree:
        return Coefficients(floats(tree["floats"], tree["floats"].size))
    numerators, denominator = tree["numerators"], int(tree["denominator"], 16)
    expect(numerators.dtype.kind in "iO" and numerators.ndim == 1 and denominator > 0)
    wide = numerators if numerators.dtype == object else Coefficients.of(numerators).numerators
    return Coefficients(wide, denominator)


def space_from(tree: Tree) -> Space:
    """The variables, numbered in the order listed."""
    families = tuple((name, tuple(shape)) for name, shape in tree)
    for name, shape in families:
        expect(isinstance(name, str) and all(type(n) is int and n >= 0 for n in shape))
    space = Space.union(Space((family,)) for family in families)
    expect(space.families == families)
    return space


class Codec:
    """Converts things whose variables are numbered as in one space."""

    def __init__(self, space: Space) -> None:
        self.space = space

    def monomials_from(self, tree: Tree) -> Array:
        """Rows of variable numbers."""
        rows = integers(tree, 2, self.space.size + 1, dtype=np.int32)
        expect(rows.shape[1] <= MAX_DEGREE)
        return monomials.sort(rows)

    def polynomial_tree(self, p: Polynomial) -> Tree:
        """An array as its terms."""
        terms = p.terms_in(self.space)
        found = {"shape": p.shape, "entries": terms.entry, "monomials": terms.rows}
        return found | numbers_tree(terms.coefficients)

    def polynomial_from(self, tree: Tree) -> Polynomial:
        """Invert `polynomial_tree`."""
        shape = tuple(tree["shape"])
        expect(all(type(n) is int and n >= 0 for n in shape))
        size = math.prod(shape)
        require_memory(32.0 * size, "An array in this file", "Open it on a larger machine.")
        entry = integers(tree["entries"], 1, size)
        rows, values = self.monomials_from(tree["monomials"]), numbers_from(tree)
        expect(len(entry) == len(rows) == len(values))
        return Polynomial(self.space, Terms(size, entry, rows, values).collected(), shape)

    def system_tree(self, system: ConstraintSet) -> Tree:
        """The constraints as they were given."""
        return [
            {
                "name": constraint.name,
                "polynomial": self.polynomial_tree(constraint.polynomial),
                "equality": bool(constraint.is_equality),
                "matrix": constraint.is_matrix,
                "average": constraint.is_average,
            }
            for constraint in system
        ]

    def system_from(self, tree: Tree) -> System:
        """Invert `system_tree`."""
        return System(map(self._constraint_from, tree))

    def _constraint_from(self, tree: Tree) -> Constraint:
        p, name = self.polynomial_from(tree["polynomial"]), plain(tree["name"], str, NoneType)
        equality, matrix, average = (
            plain(tree[k], bool) for k in ("equality", "matrix", "average")
        )
        expect(not matrix or (p.ndim == 2 and not equality and p.equals(p.T)))
        return Constraint(p, equality, name, is_matrix=matrix, is_average=average)

    def chart_tree(self, chart: Chart) -> Tree:
        """x = centre + scale · z, for each variable."""
        return {"centre": chart.centre[1:], "scale": chart.scale[1:]}

    def chart_from(self, tree: Tree) -> Chart:
        """Invert `chart_tree`."""
        centre, scale = (floats(tree[key], self.space.size) for key in ("centre", "scale"))
        expect((np.frexp(scale)[0] == 0.5).all())  # positive powers of two
        return Chart(np.append(0.0, centre), np.append(1.0, scale))
