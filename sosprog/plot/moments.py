"""Pictures of moments."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..algebra import Polynomial, PolynomialLike, flattened, outer
from ..arrays import Array
from ..moments import PseudoExpectation
from ..moments.flatness import largest_matrix, rank_profile
from ..moments.matrices import labels_of
from .canvas import GREY, RED, axes, set_labels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_LABELS = 36  # beyond, monomials are labelled by kind
_MAX_OUTLINES = 64
_MAX_RULES = 12  # between kinds of monomials
_SQUARE = (6.4, 5.4)


def moment_matrix(
    expectation: PseudoExpectation,
    variables: PolynomialLike = None,
    degree: int | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """A heat map of the moment matrix, sorted into the diagonal blocks that its zeros leave.

    By default it shows the highest degree whose moments exist, up to a side of 2,000.
    """
    E = expectation if variables is None else expectation.marginal(variables)
    matrix, basis = largest_matrix(E) if degree is None else E.moment_matrix(degree=degree)
    block, kinds = _blocks(matrix), _kinds(basis)
    first_of_kind = {kind: at for at, kind in reversed(list(enumerate(kinds)))}
    order = np.lexsort((np.array([first_of_kind[kind] for kind in kinds]), block))
    title = f"Moment matrix of degree {2 * basis.degree}, side {basis.size:,}"
    ax = _heat_map(axes(ax, title, _SQUARE), matrix[np.ix_(order, order)])
    sizes = np.bincount(block)
    if 1 < len(sizes) <= _MAX_OUTLINES:
        for start, size in zip(np.cumsum(sizes) - sizes, sizes, strict=True):
            _outline(ax, start, size)
    if basis.size <= _MAX_LABELS:
        _label(ax, range(basis.size), labels_of(basis[order]))
    else:
        _label_runs(ax, [kinds[at] for at in order])
    return ax


def spectrum(
    expectation: PseudoExpectation,
    variables: PolynomialLike = None,
    degree: int | None = None,
    *,
    tolerance: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The eigenvalues behind `expectation.ranks()`, a line per degree; negative ones as crosses."""
    E = expectation if variables is None else expectation.marginal(variables)
    profile = rank_profile(E, degree, tolerance)
    ax = axes(ax, "Spectrum of the moment matrix, in centred variables")
    floor = profile.threshold * 1e-9
    for level, values in list(zip(profile.levels, profile.spectra, strict=False))[1:]:
        values = values[np.argsort(-np.abs(values))]
        places, sizes = np.arange(1, len(values) + 1), np.maximum(np.abs(values), floor)
        label = f"degree {level.degree}: rank {level.rank:,}"
        (line,) = ax.plot(places, sizes, ".-", linewidth=0.8, label=label, markevery=values >= 0)
        ax.plot(places[values < 0], sizes[values < 0], "x", color=line.get_color(), markersize=4)
    ax.axhline(profile.threshold, color=GREY, linestyle="--", linewidth=0.8, label="zero below")
    ax.set(yscale="log", xlabel="position, largest first", ylabel="|eigenvalue|  (× if negative)")
    if profile.levels[-1].side > 30:
        ax.set_xscale("log")
    else:
        ax.locator_params("x", integer=True)
    ax.legend(fontsize=8)
    return ax


def second_moments(
    expectation: PseudoExpectation,
    vector: PolynomialLike,
    support: Sequence[int] | Array = (),
    names: Sequence[str] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """A heat map of Ẽ[v vᵀ], with the positions in `support` outlined and named in red."""
    v = flattened(vector)
    labels = labels_of(v) if names is None else list(names)
    if len(labels) != v.size:
        raise ValueError(f"Give {v.size:,} names, one for each entry, not {len(labels):,}.")
    marked = np.unique(np.arange(v.size)[np.asarray(support) if len(support) else []]).tolist()
    title = "Second moments" + ", with the support outlined" * bool(marked)
    ax = _heat_map(axes(ax, title, _SQUARE), expectation(outer(v, v)))
    for at in marked:
        _outline(ax, at, 1)
    spacing = v.size / _MAX_LABELS
    shown = _spaced([*marked, *range(v.size)] if spacing <= 1 or not marked else marked, spacing)
    _label(ax, shown, [labels[at] for at in shown])
    for ticks in (ax.get_xticklabels(), ax.get_yticklabels()):
        for at, tick in zip(shown, ticks, strict=True):
            tick.set_color(RED if at in marked else "black")
    return ax


def _heat_map(ax: Axes, matrix: Array) -> Axes:
    from matplotlib.colors import FuncNorm

    limit = float(np.abs(matrix).max(initial=0)) or 1.0
    # High moments are often small, and a square-root scale keeps them visible.
    scale = (lambda m: np.sign(m) * np.sqrt(np.abs(m)), lambda c: c * np.abs(c))
    image = ax.imshow(matrix, cmap="RdBu_r", norm=FuncNorm(scale, -limit, limit))
    ax.figure.colorbar(image, ax=ax, shrink=0.8)
    return ax


def _outline(ax: Axes, start: float, size: float) -> None:
    low, high = start - 0.5, start + size - 0.5
    corners = [low, high, high, low, low], [low, low, high, high, low]
    ax.plot(*corners, color="black", linewidth=1, scalex=False, scaley=False)


def _label(ax: Axes, places: Sequence[float], labels: Sequence[str]) -> None:
    set_labels(ax.xaxis, places, labels, upright=True)
    set_labels(ax.yaxis, places, labels, upright=False)


def _label_runs(ax: Axes, kinds: list[str]) -> None:
    """One label for each stretch of monomials of one kind, as far as there is room."""
    lengths = np.array([len(list(run)) for _, run in itertools.groupby(kinds)])
    starts = np.cumsum(lengths) - lengths
    middles = (starts + (lengths - 1) / 2)[np.argsort(-lengths, kind="stable")]
    shown = _spaced(middles.tolist(), len(kinds) / _MAX_LABELS)
    _label(ax, shown, [kinds[int(middle)] for middle in shown])
    for start in starts[1:] if len(starts) <= _MAX_RULES else []:
        for draw in (ax.axhline, ax.axvline):
            draw(start - 0.5, color=GREY, linewidth=0.3)


def _spaced(places: list[int], spacing: float) -> list[int]:
    """As many places as stay `spacing` apart, the earlier ones first."""
    kept: list[int] = []
    for place in places:
        if all(abs(place - other) >= spacing for other in kept):
            kept.append(place)
    return sorted(kept)


def _blocks(matrix: Array) -> Array:
    """Each row's diagonal block. Rows of zeros could go anywhere, and make one last block."""
    from scipy.sparse.csgraph import connected_components

    component = connected_components(matrix != 0, directed=False)[1]
    component[~matrix.any(axis=1)] = len(matrix)
    return np.unique(component, return_inverse=True)[1]


def _kinds(basis: Polynomial) -> list[str]:
    """Each monomial with its indices left out, such as 's·v'."""
    names = {n: basis.space.identify(n)[0] for n in np.unique(basis.terms.rows).tolist() if n}
    return ["·".join(names[n] for n in row if n) or "1" for row in basis.terms.rows.tolist()]
