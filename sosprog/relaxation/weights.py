"""Scaling the bases. It changes no value, but decides how fast a first-order solver converges."""

import numpy as np

from ..algebra import Coefficients, Terms, monomials
from ..arrays import Array
from .bases import Blocks
from .reduced import ReducedProblem

_PINNED = 1e-6  # a trace this small belongs to variables that are fixed at 0
_LOOSE = 4  # a box this much wider than the chart's unit says nothing of the solutions' size


def basis_weights(problem: ReducedProblem, blocks: Blocks) -> Array:
    """A factor for each basis polynomial.

    Monomials are grouped by the budgets that they draw on. Within a group, the multinomial
    coefficient makes the basis behave like a tensor power; each group is then scaled to a trace of
    at most 1, so that large groups do not drown small ones.
    """
    leading, enclosure = blocks.basis.leading, problem.enclosure
    ways = monomials.orderings(leading)
    _, group = monomials.unique(monomials.sort(enclosure.budget[leading].astype(np.int32)))
    squares = Terms(
        int(group.max()) + 1, group, monomials.multiply(leading, leading), Coefficients(ways)
    )
    traces = enclosure.suprema(problem.quotient.reduce(squares).collected())
    if blocks.inequality is not None and blocks.complete_degree is not None:
        traces = traces / blocks.count
    loose = np.bincount(group, (enclosure.radius[leading] > _LOOSE).any(axis=1)) > 0
    known = np.isfinite(traces) & (traces > _PINNED) & ~loose
    return np.asarray(np.sqrt(ways / np.where(known, traces, 1)[group]) / blocks.basis.magnitudes)
