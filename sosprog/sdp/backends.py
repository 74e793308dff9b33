"""The solvers by name, their memory needs, and how "auto" chooses among them."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from . import clarabel_backend, cvxpy_backend, scs_backend
from .problem import SDP, Iterate, Request, triangle_size

Sizes: TypeAlias = Sequence[tuple[int, int]]  # (count, side) of each family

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


def entry_count(sizes: Sizes) -> float:
    """The number of distinct matrix entries."""
    return _triangle_powers(sizes, 1)


def _triangle_powers(sizes: Sizes, power: int) -> float:
    return sum(count * float(triangle_size(side)) ** power for count, side in sizes)


def _first_order_memory(sizes: Sizes) -> float:
    return 1500 * entry_count(sizes)


def _interior_point_memory(sizes: Sizes) -> float:
    return 52 * _triangle_powers(sizes, 2) + _first_order_memory(sizes)


SCS = Backend("scs", scs_backend.iterates, _first_order_memory)
CLARABEL = Backend("clarabel", clarabel_backend.iterates, _interior_point_memory)


def choose_backends(solver: str, sizes: Sizes) -> list[Backend]:
    """The back ends to try in turn. Only "auto" gives several, and it looks at sizes alone."""
    name = solver.lower() if isinstance(solver, str) else ""
    if name == "auto":
        work = _triangle_powers(sizes, 3)
        if work <= _SMALL_WORK and entry_count(sizes) <= _SMALL_ENTRIES:
            return [CLARABEL, SCS]
        return [SCS, CLARABEL] if work <= _MODERATE_WORK else [SCS]
    if name in (direct := {backend.name: backend for backend in (SCS, CLARABEL)}):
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
