"""The solvers, and the choice among them."""

from .selection import (
    BACKENDS,
    SMALL_ENTRIES,
    Alternative,
    Backend,
    Traits,
    choose,
    least_memory,
    named_backend,
)

__all__ = [
    "BACKENDS",
    "SMALL_ENTRIES",
    "Alternative",
    "Backend",
    "Traits",
    "choose",
    "least_memory",
    "named_backend",
]
