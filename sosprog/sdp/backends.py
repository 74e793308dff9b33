"""The solvers by name, their memory needs, and how "auto" chooses among them."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..limits import fits_in_memory
from . import clarabel_backend, cvxpy_backend, lowrank, scs_backend
from .problem import SDP, Iterate, Request, Sizes, entry_count, triangle_powers

# Clarabel factorises a dense matrix as large as each block's triangle, so its work grows with
# Σ triangle³. Up to here, about one block of side 30, it is as quick as SCS and more accurate.
_SMALL_WORK = 1.5e8
_SMALL_ENTRIES = 5_000
# Up to here, about one block of side 75, it takes seconds, and is worth a try where SCS fails.
_MODERATE_WORK = 2.5e10


@dataclass(frozen=True)
class Backend:
    """A solver. `iterates` yields ever better answers, and is left as soon as one passes."""

    name: str
    iterates: Callable[[SDP, Request], Iterator[Iterate]]
    memory: Callable[[Sizes], float]


def _first_order_memory(sizes: Sizes) -> float:
    return 1500 * entry_count(sizes)


def _interior_point_memory(sizes: Sizes) -> float:
    return 52 * triangle_powers(sizes, 2) + _first_order_memory(sizes)


LOWRANK = Backend("lowrank", lowrank.iterates, lowrank.memory)
SCS = Backend("scs", scs_backend.iterates, _first_order_memory)
CLARABEL = Backend("clarabel", clarabel_backend.iterates, _interior_point_memory)


def _automatic(sizes: Sizes) -> list[Backend]:
    work = triangle_powers(sizes, 3)
    if work <= _SMALL_WORK and entry_count(sizes) <= _SMALL_ENTRIES:
        return [CLARABEL, SCS]
    # Building needs memory too.
    if lowrank.suits_factors(sizes) or not fits_in_memory(1.2 * SCS.memory(sizes)):
        first = [LOWRANK, SCS]
    else:
        first = [SCS, LOWRANK]
    return [*first, CLARABEL] if work <= _MODERATE_WORK else first


def choose_backends(solver: str, sizes: Sizes) -> list[Backend]:
    """The back ends to try in turn. Only "auto" gives several, and it looks at sizes alone."""
    name = solver.lower() if isinstance(solver, str) else ""
    if name == "auto":
        return _automatic(sizes)
    if name in (direct := {backend.name: backend for backend in (LOWRANK, SCS, CLARABEL)}):
        return [direct[name]]
    if name == "mosek" or name.startswith("cvxpy:"):
        inner = name.removeprefix("cvxpy:").upper()
        cvxpy_backend.require_solver(inner)
        memory = _interior_point_memory if inner == "CLARABEL" else _first_order_memory
        return [Backend(solver, functools.partial(cvxpy_backend.iterates, inner), memory)]
    raise ValueError(
        f"Unknown solver {solver!r}; choose 'auto', {', '.join(map(repr, direct))}, 'mosek' "
        "or 'cvxpy:NAME'."
    )
