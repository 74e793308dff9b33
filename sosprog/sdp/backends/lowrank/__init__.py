"""A first-order solver that uses what is special in moment relaxations; see docs/lowrank.md."""

from .schedule import Schedule, splitting_work
from .solver import has_many_inequalities, iterates, memory, suits_factors, work

__all__ = [
    "Schedule",
    "has_many_inequalities",
    "iterates",
    "memory",
    "splitting_work",
    "suits_factors",
    "work",
]
