"""The back ends by name, and how "auto" orders them by their estimated work."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from ...limits import fits_in_memory
from ..problem import SDP, Iterate, Request, Sizes
from . import clarabel, cvxpy, interior, lowrank, scs

SMALL_ENTRIES = 5_000  # up to here a program is small enough to solve several times

_ILL_CONDITIONED = 5.0  # how many times its usual work a first-order method then needs, at best
_ACCURATE_DUAL = 20.0  # and how many times more, if errors cannot be charged to bounded moments
_FINE_TOLERANCE = 1e-7  # from here on, a program counts as ill conditioned
_CLARABEL_RETRIES = 4.0  # it stalls on hard programs and long chains, and is then run again
_MANY_INEQUALITIES = 2.5  # times the usual interior-point steps, to sort out which are active
_LONG_CHAIN = 1000  # moments; the blocks' errors add up along it
_LAST_RESORT = 10.0  # times the first back end's work, for those that follow an interior-point one
_LEAST_LAST_RESORT = 2e10


@dataclass(frozen=True)
class Backend:
    """A solver.

    Attributes:
        name: What `solver=` calls it.
        iterates: Yields ever better answers until it stalls. The caller leaves when one passes.
            A failure is a `LinAlgError`, after which the next back end runs.
        memory: An estimate of the bytes that it takes, from the blocks' sizes and the number of
            moments, if that is known.
        is_interior: Whether it is an interior-point method. Where one of those stalls, the
            program is rescaled before another back end is tried.
    """

    name: str
    iterates: Callable[[SDP, Request], Iterator[Iterate]]
    memory: Callable[[Sizes, float | None], float]
    is_interior: bool = False


@dataclass(frozen=True)
class Alternative:
    """A first-order method for one program alone, which uses structure that an `SDP` does not show.

    Attributes:
        backend: The method. Its `iterates` also take the work of a `rival`.
        work: What it usually needs.
        goes_first: Whether the low-rank solver's own methods are sure to be slow.
        replaces_factors: Whether it competes with the factored method, and not only with splitting.
    """

    backend: Backend
    work: float
    goes_first: bool
    replaces_factors: bool


@dataclass(frozen=True)
class Traits:
    """What the choice of a back end depends on, besides the program itself.

    Attributes:
        tolerance: The accuracy, in the program's own units, that is likely to be needed.
        is_chain: Whether each block shares moments with few others.
        is_ill_conditioned: Whether a first-order method is likely to be slow.
        needs_accurate_dual: Whether the answer is the dual point itself, and not only its bound.
        alternative: A further method for the low-rank solver.
    """

    tolerance: float = 1e-5
    is_chain: bool = False
    is_ill_conditioned: bool = False
    needs_accurate_dual: bool = False
    alternative: Alternative | None = None


INTERIOR = Backend("interior", interior.iterates, interior.memory, is_interior=True)
LOWRANK = Backend("lowrank", lowrank.iterates, lowrank.memory)
SCS = Backend("scs", scs.iterates, scs.memory)
CLARABEL = Backend("clarabel", clarabel.iterates, clarabel.memory, is_interior=True)
BACKENDS = {backend.name: backend for backend in (INTERIOR, LOWRANK, SCS, CLARABEL)}


def choose(solver: str, sdp: SDP, traits: Traits) -> list[Backend]:
    """The back ends to try in turn.

    A name gives that back end, and any alternative method that it has. "auto" puts a first-order
    method first where that is likely to be quicker than an interior-point one, and has it hand
    over once its rate shows otherwise.

    Args:
        solver: "auto", or the name of a back end.
        sdp: The program.
        traits: What else is known of it.

    Raises:
        ValueError: If no back end has that name.
    """
    if (backend := named_backend(solver)) is not None:
        return _with_alternative([backend], traits.alternative, math.inf)
    sizes = sdp.sizes
    needs_dual = traits.needs_accurate_dual or (sdp.cost.any() and not sdp.is_bounded)
    is_hard = needs_dual or traits.is_ill_conditioned
    factorising = _interior_point_methods(sdp, traits.is_chain, is_hard)
    first_order = _first_order_methods(sizes)
    if not factorising:
        backends = [backend for _, backend in first_order]
        return _with_alternative(backends, traits.alternative, math.inf)
    (rival, best), (usual, first) = factorising[0], first_order[0]
    is_demanding = is_hard or traits.tolerance <= _FINE_TOLERANCE
    if is_demanding and not lowrank.has_many_inequalities(sizes):
        usual *= _ILL_CONDITIONED * (_ACCURATE_DUAL if needs_dual else 1)
    allowed = max(_LAST_RESORT * rival, _LEAST_LAST_RESORT)
    second = [
        _against(backend, math.inf) if backend is INTERIOR else backend
        for work, backend in factorising[1:]
        if work <= allowed or backend is INTERIOR or traits.is_chain
    ]
    if best is INTERIOR:
        best = _against(best, min((work for work, _ in factorising[1:]), default=math.inf))
    if usual < rival:
        backends = [_against(first, rival), best, *second, _against(first_order[-1][1], rival)]
        return _with_alternative(backends, traits.alternative, rival)
    return [best, *second, _against(first, allowed)]


def least_memory(
    solver: str, sizes: Sizes, count_moments: Callable[[], int] | None = None
) -> float:
    """An estimate of the bytes that solving takes.

    Args:
        solver: "auto", for which this is the least that any back end needs, or a name.
        sizes: The count and the side of each family of blocks.
        count_moments: Assembles the program and counts its moments. It is called only where
            they matter, and the blocks alone leave memory to spare.
    """
    backend = named_backend(solver) or LOWRANK
    rough = backend.memory(sizes, None)
    if count_moments and backend.is_interior and fits_in_memory(2 * rough):
        return backend.memory(sizes, count_moments())
    return rough


def named_backend(solver: str) -> Backend | None:
    """The back end that `solver=` names; None for "auto".

    Raises:
        ValueError: If no back end has that name.
        SolverUnavailableError: If it is one of CVXPY's, and is not installed.
    """
    name = solver.lower() if isinstance(solver, str) else ""
    if name == "auto" or name in BACKENDS:
        return BACKENDS.get(name)
    if name == "mosek" or name.startswith("cvxpy:"):
        inner = name.removeprefix("cvxpy:").upper()
        cvxpy.require_solver(inner)
        memory = functools.partial(cvxpy.memory, inner)
        return Backend(solver, functools.partial(cvxpy.iterates, inner), memory, inner != "SCS")
    raise ValueError(
        f"Unknown solver {solver!r}; choose 'auto', {', '.join(map(repr, BACKENDS))}, 'mosek' "
        "or 'cvxpy:NAME'."
    )


def _interior_point_methods(sdp: SDP, is_chain: bool, is_hard: bool) -> list[tuple[float, Backend]]:
    """Those that fit in memory, each with its work, the least first."""
    own = interior.cost(sdp)
    is_long = own.is_banded and sdp.size > _LONG_CHAIN
    is_sparse = own.is_banded or is_chain
    work = clarabel.work(sdp.sizes, 0 if is_sparse else sdp.size)
    steps = _MANY_INEQUALITIES if lowrank.has_many_inequalities(sdp.sizes) else 1
    found = [(steps * own.work, INTERIOR)] * fits_in_memory(own.memory)
    if fits_in_memory(CLARABEL.memory(sdp.sizes, None) + 8.0 * sdp.size**2 * (not is_sparse)):
        found.append((work * (_CLARABEL_RETRIES if is_hard or is_long else 1), CLARABEL))
    return sorted(found, key=lambda pair: pair[0])


def _first_order_methods(sizes: Sizes) -> list[tuple[float, Backend]]:
    """The same for these, the most promising first. The low-rank solver needs the least memory."""
    own, other = (lowrank.work(sizes), LOWRANK), (scs.work(sizes), SCS)
    if not fits_in_memory(1.2 * SCS.memory(sizes, None)):  # with the program itself
        return [own]
    has_large_blocks = lowrank.suits_factors(sizes) or lowrank.has_many_inequalities(sizes)
    return [own, other] if has_large_blocks else [other, own]


def _with_alternative(
    backends: list[Backend], alternative: Alternative | None, rival: float
) -> list[Backend]:
    """The list with the alternative before the low-rank solver, or after a brief run of that."""
    first = backends[0]
    if alternative is None or first.name != LOWRANK.name or alternative.work >= rival:
        return backends
    method = _against(alternative.backend, rival)
    if alternative.goes_first:
        return [method, *backends]
    iterates: Callable[..., Iterator[Iterate]] = first.iterates
    limit = {"rival" if alternative.replaces_factors else "splitting_rival": alternative.work}
    return [replace(first, iterates=functools.partial(iterates, **limit)), method, *backends]


def _against(backend: Backend, rival: float) -> Backend:
    """The back end, made to give up where another one, which needs this work, is quicker."""
    iterates: Callable[..., Iterator[Iterate]] = backend.iterates
    return replace(backend, iterates=functools.partial(iterates, rival=rival))
