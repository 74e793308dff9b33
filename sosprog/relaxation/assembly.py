"""From blocks and equality multiples to the semidefinite program."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse

from .. import clock
from ..algebra import Coefficients, Terms, monomials
from ..algebra.rounding import scaled_terms
from ..arrays import Array, Sparse, find
from ..sdp import SDP, BlockFamily, triangle_size
from .bases import Blocks
from .costs import with_cost
from .matrices import MatrixBlock
from .moment_map import MomentMap
from .multiples import Multiples, all_multiples, kernel_of, supported_multiples
from .reduced import ReducedProblem
from .weights import basis_weights

_ENTRIES_AT_ONCE = 2**16  # keeps the intermediate arrays in the cache


@dataclass(frozen=True, eq=False)
class Assembly:
    """A program, and what its parts stand for.

    `moment_map` says what the unknowns are. The families are `blocks`, with each basis polynomial
    times its entry of `weights`, and then `matrix_blocks`. Equality row i is `multiples` number
    i, times `row_scales`. The cost is the objective over `cost_unit`. A squared norm in the
    objective adds a last family, and an unknown per square after the moments.
    """

    sdp: SDP
    moment_map: MomentMap
    blocks: tuple[Blocks, ...]
    weights: tuple[Array, ...]
    matrix_blocks: tuple[MatrixBlock, ...]
    multiples: Multiples
    cost_unit: float
    row_scales: Array | float = 1.0

    @property
    def moments(self) -> Array:
        """The monomial whose moment each unknown is."""
        return self.moment_map.moments

    def priced(self, problem: ReducedProblem) -> Assembly:
        """This program, which has no squared norm, with the objective of `problem`."""
        sdp, unit = with_cost(self.sdp, problem, self.moment_map)
        return replace(self, sdp=sdp, cost_unit=unit)


@dataclass(frozen=True, eq=False)
class _Entries:
    """A family's entries in compressed rows, with keys where the columns will be."""

    counts: Array
    keys: Array
    values: Array

    @staticmethod
    def of(problem: ReducedProblem, stretches: Iterable[Terms]) -> _Entries:
        parts = [
            (
                terms.counts.astype(np.int32),
                problem.moment_map.keys(terms.rows),
                terms.coefficients.floats(),
            )
            for terms in stretches
        ]
        return _Entries(*map(np.concatenate, zip(*parts, strict=True)))

    def matrix(self, columns: Array, width: int) -> Sparse:
        index = np.int32 if max(len(columns), width) < 2**31 else np.int64
        pointers = np.zeros(len(self.counts) + 1, dtype=index)
        np.cumsum(self.counts, out=pointers[1:])
        data = self.values, columns.astype(index, copy=False), pointers
        return scipy.sparse.csr_array(data, shape=(len(self.counts), width))


def assemble(
    problem: ReducedProblem,
    blocks: Sequence[Blocks],
    localizers: Sequence[Blocks] | None,
    matrix_blocks: Sequence[MatrixBlock] = (),
) -> Assembly:
    """Build the program.

    `localizers` is None for the standard relaxation. Otherwise `blocks` decide which moments
    exist, and the localizers and equality multiples that need no other moment are kept.
    """
    blocks = list(blocks)
    weights = [basis_weights(problem, family) for family in blocks]
    entries = [_entries(problem, *pair) for pair in zip(blocks, weights, strict=True)]
    entries += [_Entries.of(problem, [block.entries(problem)]) for block in matrix_blocks]
    always = [monomials.ones(), problem.objective.rows, problem.squared.rows]
    if localizers is None:
        multiples = all_multiples(problem)
        products = multiples.terms(problem)
        always.append(products.rows)
    needed = [*(part.keys for part in entries), *map(problem.moment_map.keys, always)]
    moment_map, columns = problem.moment_map.numbered(needed)
    clock.checkpoint()
    keys, moments = moment_map.unknowns, moment_map.moments
    if localizers is not None:
        multiples = supported_multiples(problem, moments)
        products = multiples.terms(problem)
        for family in filter(None, (_supported(problem, family, keys) for family in localizers)):
            weights.append(basis_weights(problem, family))
            entries.insert(len(blocks), _entries(problem, family, weights[-1]))
            columns.insert(len(blocks), find(keys, entries[len(blocks)].keys))
            blocks.append(family)

    matrices = (part.matrix(at, len(keys)) for part, at in zip(entries, columns, strict=False))
    families = tuple(
        _family(problem, *pair, next(matrices)) for pair in zip(blocks, weights, strict=True)
    )
    families += tuple(BlockFamily(1, block.side, next(matrices)) for block in matrix_blocks)
    places = columns[-1] if localizers is None else moment_map.columns(products.rows)
    is_missing = np.bincount(products.entry, places < 0, products.size) > 0
    nonzero = np.flatnonzero((products.counts > 0) & ~is_missing)
    equalities = products.matrix(np.maximum(places, 0), len(keys))[nonzero]

    clock.checkpoint()

    def supremum(coefficients: Array) -> float:
        present = np.flatnonzero(coefficients)
        values = Coefficients(coefficients[present])
        polynomial = Terms(1, np.zeros_like(present), monomials.take(moments, present), values)
        return float(problem.enclosure.suprema(polynomial)[0])

    magnitudes = problem.enclosure.magnitudes(moments)
    sdp = SDP(np.zeros(len(keys)), equalities, families, magnitudes, supremum)
    parts = tuple(blocks), tuple(weights), tuple(matrix_blocks), multiples.only(nonzero)
    return Assembly(sdp, moment_map, *parts, cost_unit=1.0).priced(problem)


def _family(
    problem: ReducedProblem, blocks: Blocks, weights: Array, entries: Sparse
) -> BlockFamily:
    clock.checkpoint()
    kernel = kernel_of(problem, blocks)
    if kernel is not None:
        kernel = scipy.sparse.csc_array(kernel / weights[: blocks.side, None])
    return BlockFamily(blocks.count, blocks.side, entries, kernel)


def entry_terms(
    problem: ReducedProblem, blocks: Blocks, weights: Array | None = None
) -> Iterator[Terms]:
    """The entries g·bᵢ·bⱼ in normal form, a stretch at a time, with each b times its weight."""
    triangle = triangle_size(blocks.side)
    row_starts = np.cumsum(np.arange(blocks.side))
    signed, basis = problem.inequalities, blocks.basis.exact()
    heaviest = 1 if blocks.inequality is None else int(signed.exact.counts[blocks.inequality].max())
    stretch = max(_ENTRIES_AT_ONCE // (heaviest * int(basis.counts.max()) ** 2), 1)
    for start in range(0, blocks.count * triangle, stretch):
        clock.checkpoint()
        flat = np.arange(start, min(start + stretch, blocks.count * triangle))
        block, position = np.divmod(flat, triangle)
        row = np.searchsorted(row_starts, position, side="right") - 1
        first = block * blocks.side
        left, right = first + row, first + position - row_starts[row]
        scales = np.ones(len(flat)) if weights is None else weights[left] * weights[right]
        if blocks.inequality is None:
            terms = problem.quotient.normal_products(basis, left, basis, right)
        else:
            pairs, g = (
                problem.quotient.products(basis, left, basis, right),
                blocks.inequality[block],
            )
            terms = problem.quotient.normal_products(pairs, flat - start, signed.exact, g)
            scales *= signed.scales[g]
        yield scaled_terms(terms, scales)


def _entries(problem: ReducedProblem, blocks: Blocks, weights: Array) -> _Entries:
    return _Entries.of(problem, entry_terms(problem, blocks, weights))


def _supported(problem: ReducedProblem, blocks: Blocks, keys: Array) -> Blocks | None:
    """The blocks whose entries involve only the moments in `keys`."""
    entries = _Entries.of(problem, entry_terms(problem, blocks))
    block = np.repeat(np.arange(len(entries.counts)) // triangle_size(blocks.side), entries.counts)
    kept = np.setdiff1d(np.arange(blocks.count), block[find(keys, entries.keys) < 0])
    return blocks.only(kept) if len(kept) else None
