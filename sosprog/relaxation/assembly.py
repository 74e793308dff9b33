"""From blocks and equality multiples to the semidefinite program."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse

from ..algebra import Coefficients, Terms, monomials
from ..arrays import Array, Sparse, factorize, find
from ..sdp import SDP, BlockFamily, triangle_size
from .bases import Blocks
from .multiples import Multiples, all_multiples, kernel_of, supported_multiples
from .reduced import ReducedProblem
from .weights import basis_weights

_ENTRIES_AT_ONCE = 2**16  # keeps the intermediate arrays in the cache


@dataclass(frozen=True, eq=False)
class Assembly:
    """A program, and what its parts stand for.

    Moment i is the monomial `moments[i]`. Family i is `blocks[i]`, whose bases carry their
    weights. Equality row i is `multiples` number i. The cost is the objective over `cost_unit`.
    """

    sdp: SDP
    keys: Array
    moments: Array
    blocks: tuple[Blocks, ...]
    multiples: Multiples
    cost_unit: float


@dataclass(frozen=True, eq=False)
class _Entries:
    """A family's entries in compressed rows, with keys where the columns will be."""

    counts: Array
    keys: Array
    values: Array

    def matrix(self, columns: Array, width: int) -> Sparse:
        index = np.int32 if max(len(columns), width) < 2**31 else np.int64
        pointers = np.zeros(len(self.counts) + 1, dtype=index)
        np.cumsum(self.counts, out=pointers[1:])
        data = self.values, columns.astype(index), pointers
        return scipy.sparse.csr_array(data, shape=(len(self.counts), width))


def assemble(
    problem: ReducedProblem, blocks: Sequence[Blocks], localizers: Sequence[Blocks] | None
) -> Assembly:
    """Build the program.

    `localizers` is None for the standard relaxation. Otherwise `blocks` decide which moments
    exist, and the localizers and equality multiples that need no other moment are kept.
    """
    weighted = [_weighted(problem, family) for family in blocks]
    entries = [_entries(problem, family) for family, _ in weighted]
    always = [problem.keys(monomials.ones()), problem.keys(problem.objective.rows)]
    if localizers is None:
        multiples = all_multiples(problem)
        products = multiples.terms(problem)
        always.append(problem.keys(products.rows))
    keys, columns = _number_moments([*(part.keys for part in entries), *always])
    moments = monomials.from_keys(keys, problem.degree, problem.variable_count)
    if localizers is not None:
        multiples = supported_multiples(problem, moments)
        products = multiples.terms(problem)
        for family in filter(None, (_supported(problem, family, keys) for family in localizers)):
            weighted.append(_weighted(problem, family))
            entries.append(_entries(problem, weighted[-1][0]))
            columns.insert(len(entries) - 1, find(keys, entries[-1].keys))

    families = tuple(
        BlockFamily(family.count, family.side, part.matrix(column, len(keys)), kernel)
        for (family, kernel), part, column in zip(weighted, entries, columns, strict=False)
    )
    nonzero = np.flatnonzero(products.counts)
    equalities = products.matrix(find(keys, problem.keys(products.rows)), len(keys))[nonzero]
    cost = np.zeros(len(keys))
    cost[find(keys, always[1])] = problem.objective.coefficients.floats()
    unit = float(2 ** np.round(np.log2(np.abs(cost[1:]).max(initial=0) or abs(cost[0]) or 1)))

    def supremum(coefficients: Array) -> float:
        present = np.flatnonzero(coefficients)
        values = Coefficients(coefficients[present])
        polynomial = Terms(1, np.zeros_like(present), monomials.take(moments, present), values)
        return float(problem.enclosure.suprema(polynomial)[0])

    sdp = SDP(cost / unit, equalities, families, problem.enclosure.magnitudes(moments), supremum)
    return Assembly(
        sdp, keys, moments, tuple(f for f, _ in weighted), multiples.only(nonzero), unit
    )


def _weighted(problem: ReducedProblem, blocks: Blocks) -> tuple[Blocks, Sparse | None]:
    """The blocks with weighted bases, and their kernel in those bases."""
    weights = basis_weights(problem, blocks)
    kernel = kernel_of(problem, blocks)
    if kernel is not None:
        kernel = scipy.sparse.csc_array(kernel / weights[: blocks.side, None])
    return replace(blocks, basis=blocks.basis.scaled(weights)), kernel


def _entry_terms(problem: ReducedProblem, blocks: Blocks) -> Iterator[Terms]:
    """The entries g·bᵢ·bⱼ in normal form, a stretch at a time."""
    triangle = triangle_size(blocks.side)
    row_starts = np.cumsum(np.arange(blocks.side))
    signed = problem.inequalities.terms
    heaviest = 1 if blocks.inequality is None else int(signed.counts[blocks.inequality].max())
    stretch = max(_ENTRIES_AT_ONCE // heaviest, 1)
    for start in range(0, blocks.count * triangle, stretch):
        flat = np.arange(start, min(start + stretch, blocks.count * triangle))
        block, position = np.divmod(flat, triangle)
        row = np.searchsorted(row_starts, position, side="right") - 1
        first = block * blocks.side
        terms = blocks.basis.products(first + row, blocks.basis, first + position - row_starts[row])
        if blocks.inequality is not None:
            terms = terms.products(np.arange(terms.size), signed, blocks.inequality[block])
        terms = problem.quotient.reduce(terms.trimmed())
        yield terms if terms.counts.max() <= 1 else terms.denoised()


def _entries(problem: ReducedProblem, blocks: Blocks) -> _Entries:
    parts = [
        (terms.counts.astype(np.int32), problem.keys(terms.rows), terms.coefficients.floats())
        for terms in _entry_terms(problem, blocks)
    ]
    return _Entries(*map(np.concatenate, zip(*parts, strict=True)))


def _number_moments(parts: Sequence[Array]) -> tuple[Array, list[Array]]:
    """The distinct keys in order, and each part's positions among them."""
    every = np.concatenate(parts)
    member, group = factorize(every)
    return every[member], np.split(group, np.cumsum([len(part) for part in parts[:-1]]))


def _supported(problem: ReducedProblem, blocks: Blocks, keys: Array) -> Blocks | None:
    """The blocks whose entries involve only the moments in `keys`."""
    entries = _entries(problem, blocks)
    block = np.repeat(np.arange(len(entries.counts)) // triangle_size(blocks.side), entries.counts)
    kept = np.setdiff1d(np.arange(blocks.count), block[find(keys, entries.keys) < 0])
    return blocks.only(kept) if len(kept) else None
