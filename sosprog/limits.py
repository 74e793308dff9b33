"""Refusing work that cannot fit, before it is allocated."""

import functools
from pathlib import Path

MAX_DEGREE = 200
MAX_VARIABLES = 10_000_000

_ALWAYS_FITS = 2**27  # bytes; below this, asking the system costs more than the work
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


class TooLargeError(MemoryError, ValueError):
    """The work asked for cannot fit in this machine's memory."""


@functools.cache
def memory_limit() -> int:
    """The bytes of memory that this process may use."""
    import psutil

    allowed = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    total = int(psutil.virtual_memory().total)
    return min(total, int(allowed)) if allowed.isdigit() else total


def fits_in_memory(needed: float) -> bool:
    """Whether `needed` bytes can be had."""
    return needed <= _ALWAYS_FITS or needed <= memory_limit()


def require_memory(needed: float, what: str, remedy: str) -> None:
    """Raise `TooLargeError` unless `what`, which takes `needed` bytes, fits."""
    if not fits_in_memory(needed):
        raise TooLargeError(
            f"{what} needs about {format_bytes(needed)} of memory, and this machine has "
            f"{format_bytes(memory_limit())}. {remedy}"
        )


def format_bytes(count: float) -> str:
    """A size such as '1.5 GB'."""
    for unit in ("bytes", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:.3g} TB"
