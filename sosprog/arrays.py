"""Index arithmetic on NumPy arrays, and the check of whole numbers, which every layer needs."""

import math
import numbers
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int, ...]
Sparse: TypeAlias = Any  # a scipy.sparse array; SciPy ships no types

EPSILON = float(np.finfo(float).eps)

_AT_ONCE = 2**16  # keeps intermediate arrays in the cache


def require_whole(name: str, value: Any, low: float = 0, high: float = math.inf) -> int:
    """Check that an argument is a whole number within limits.

    Args:
        name: What the error message calls the argument.
        value: A Python or NumPy integer. A bool or a float is refused.
        low: The least value allowed.
        high: The largest value allowed.

    Returns:
        The value as an int.

    Raises:
        ValueError: It is not such a number.

    Examples:
        >>> sos.require_whole("k", 2.5, 1, 10)
        Traceback (most recent call last):
        ValueError: k must be a whole number from 1 to 10, not 2.5.
    """
    is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not (is_whole and low <= int(value) <= high):
        limits = f" of at least {low}" * (low > -math.inf)
        limits = f" from {low} to {high}" if high < math.inf else limits
        raise ValueError(f"{name} must be a whole number{limits}, not {value!r}.")
    return int(value)


def ragged(counts: Array) -> tuple[Array, Array]:
    """Enumerate all (owner, offset) with offset < counts[owner], in order."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner]


def factorize(keys: Array) -> tuple[Array, Array]:
    """Group equal keys (nonnegative integers or byte strings), in ascending order.

    Returns the position of one member of each group, and each key's group.
    """
    count = len(keys)
    if count and keys.dtype.kind == "i" and (span := int(keys.max()) + 1) <= 4 * count:
        member = np.full(span, -1)  # a table this small beats sorting
        member[keys] = np.arange(count)
        present = member >= 0
        return member[present], (np.cumsum(present) - 1)[keys]
    order = np.argsort(keys)
    ordered = keys[order]
    starts = np.ones(count, dtype=bool)
    starts[1:] = ordered[1:] != ordered[:-1]
    group = np.empty(count, dtype=np.intp)
    group[order] = np.cumsum(starts) - 1
    return order[starts], group


def number_keys(parts: Sequence[Array]) -> tuple[Array, list[Array]]:
    """The distinct keys of several arrays in ascending order, and each key's place among them.

    Where the keys are dense enough, it counts the bits of a table, and so needs little memory.
    """
    count, is_whole = sum(map(len, parts)), parts[0].dtype.kind == "i"
    span = 1 + max(int(part.max(initial=0)) for part in parts) if is_whole else math.inf
    if not _AT_ONCE < span <= 32 * count:
        every = np.concatenate(parts)
        member, group = factorize(every)
        return every[member], np.split(group, np.cumsum([len(part) for part in parts])[:-1])
    is_present = np.zeros(64 * math.ceil(span / 64), dtype=bool)
    for part in parts:
        is_present[part] = True
    distinct, words = np.flatnonzero(is_present), np.packbits(is_present).view(">u8").astype("u8")
    del is_present
    index = np.int32 if len(distinct) < 2**31 else np.intp
    counts = np.bitwise_count(words)
    before = np.cumsum(counts, dtype=index) - counts - 1
    places = [np.empty(len(part), index) for part in parts]
    for part, place in zip(parts, places, strict=True):
        for start in range(0, len(part), _AT_ONCE):
            keys = part[start : start + _AT_ONCE]
            word, later = keys >> 6, (~keys & 63).astype(np.uint64)
            found = before.take(word) + np.bitwise_count(words.take(word) >> later)
            place[start : start + _AT_ONCE] = found
    return distinct, places


def factorize_rows(rows: Array) -> tuple[Array, Array]:
    """`factorize` for the rows of any two-dimensional array, in no particular order."""
    if rows.shape[1] == 0:
        return factorize(np.zeros(len(rows), dtype=np.intp))
    rows = np.ascontiguousarray(rows)
    return factorize(rows.view(f"S{rows.itemsize * rows.shape[1]}").ravel())


def find(table: Array, keys: Array) -> Array:
    """The first position of each key in the sorted `table`, or -1 where it is absent."""
    if len(table) == 0:
        return np.full(len(keys), -1)
    if keys.dtype.kind == "i" and table[0] >= 0 and (span := int(table[-1]) + 1) <= len(keys):
        places = np.full(span + 1, -1)  # a table this small beats searching
        places[table[::-1]] = np.arange(len(table))[::-1]
        return np.take(places, np.clip(keys, -1, span))
    position = np.minimum(np.searchsorted(table, keys), len(table) - 1)
    return np.where(table[position] == keys, position, -1)


def join(left: Array, right: Array) -> tuple[Array, Array]:
    """All index pairs (i, j) with left[i] == right[j], ordered by i."""
    order = np.argsort(right, kind="stable")
    ordered = right[order]
    first = np.searchsorted(ordered, left)
    owner, offset = ragged(np.searchsorted(ordered, left, side="right") - first)
    return owner, order[first[owner] + offset]


def groups(labels: Array) -> list[Array]:
    """The positions of each distinct label, by ascending label."""
    order = np.argsort(labels, kind="stable")
    ordered = labels[order]
    return np.split(order, np.flatnonzero(ordered[1:] != ordered[:-1]) + 1) if len(order) else []
