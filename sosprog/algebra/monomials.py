"""Monomials as rows of small integers.

A row lists a monomial's factors by variable number, ascending, and is padded with zeros on the
left: x₁²x₃ is [0, 1, 1, 3] at width 4. Its size depends on the degree alone, never on the number
of variables. Comparing rows from the left is a graded monomial order.
"""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array, factorize, ragged
from ..limits import MAX_DEGREE

_KEY_LIMIT = 2**63


def ones(count: int = 1) -> Array:
    """`count` copies of the monomial 1."""
    return np.zeros((count, 0), dtype=np.int32)


def degrees(rows: Array) -> Array:
    """The degree of each monomial."""
    total = np.zeros(len(rows), dtype=np.intp)
    for column in rows.T:
        total += column != 0
    return total


def resize(rows: Array, width: int) -> Array:
    """The same monomials at another width, which must hold their degree."""
    extra = width - rows.shape[1]
    if extra <= 0:
        return rows[:, -extra:] if extra else rows
    padded = np.zeros((len(rows), width), dtype=np.int32)
    padded[:, extra:] = rows
    return padded


def trim(rows: Array) -> Array:
    """The same monomials at the least width."""
    while rows.shape[1] and not rows[:, 0].any():
        rows = rows[:, 1:]
    return rows


def concatenate(parts: Sequence[Array]) -> Array:
    """The monomials of all `parts`, one after another."""
    width = max(part.shape[1] for part in parts)
    return np.concatenate([resize(part, width) for part in parts])


def take(rows: Array, index: Array) -> Array:
    """`rows[index]` for integer indices, several times faster."""
    return np.take(rows, index, axis=0)


def multiply(left: Array, right: Array) -> Array:
    """The product of two lists of monomials, row by row."""
    if left.shape[1] == 0 or right.shape[1] == 0:
        return right if left.shape[1] == 0 else left
    width = left.shape[1] + right.shape[1]
    if width > MAX_DEGREE:
        raise ValueError(f"A product of degree {width} is past the limit of degree {MAX_DEGREE}.")
    return _sorted_columns([*left.T, *right.T], sorted_prefix=left.shape[1])


def sort(rows: Array) -> Array:
    """Put each row's factors in order."""
    return _sorted_columns(list(rows.T), sorted_prefix=1) if rows.shape[1] > 1 else rows


def _sorted_columns(columns: list[Array], sorted_prefix: int) -> Array:
    if len(columns) > 6 or len(columns[0]) < 256:
        return np.sort(np.stack(columns, axis=1), axis=1)
    # NumPy sorts row by row; for many short rows, insertion sort on whole columns is faster.
    for last in range(sorted_prefix, len(columns)):
        for at in range(last, 0, -1):
            pair = columns[at - 1], columns[at]
            columns[at - 1], columns[at] = np.minimum(*pair), np.maximum(*pair)
    return np.stack(columns, axis=1)


def keys(rows: Array, variable_count: int) -> Array:
    """One key per monomial, ordered as the monomials are.

    Keys are integers where those cannot overflow and byte strings otherwise, so only keys made
    with the same width and `variable_count` are comparable.
    """
    base, width = variable_count + 1, rows.shape[1]
    if base**width >= _KEY_LIMIT:
        return np.ascontiguousarray(rows, dtype=">i4").view(f"S{4 * width}").ravel()
    packed = np.zeros(len(rows), dtype=np.int64)
    for column in rows.T:
        packed *= base
        packed += column
    return packed


def from_keys(packed: Array, width: int, variable_count: int) -> Array:
    """Invert `keys`."""
    if packed.dtype.kind != "i":
        return packed.view(">i4").reshape(len(packed), width).astype(np.int32)
    rows = np.empty((len(packed), width), dtype=np.int32)
    for at in reversed(range(width)):
        packed, rows[:, at] = np.divmod(packed, variable_count + 1)
    return rows


def factorize_pairs(owner: Array, rows: Array) -> tuple[Array, Array]:
    """`factorize` the pairs (owner, monomial), ordered by owner and then by monomial."""
    packed = keys(rows, int(rows.max(initial=0)))
    owners = int(owner.max(initial=0)) + 1
    if owners == 1:
        return factorize(packed)
    if packed.dtype.kind != "i" or owners * (int(packed.max()) + 1) >= _KEY_LIMIT:
        packed = factorize(packed)[1]
    return factorize(owner * (int(packed.max()) + 1) + packed)


def unique(rows: Array) -> tuple[Array, Array]:
    """The distinct monomials in order, and the position of each row among them."""
    member, group = factorize(keys(rows, int(rows.max(initial=0))))
    return take(rows, member), group


def without(rows: Array, factors: Array) -> Array:
    """Divide each monomial by its greatest common divisor with the same row of `factors`."""
    rest, each = rows.copy(), np.arange(len(rows))
    for column in factors.T:
        at = (rest == column[:, None]).argmax(axis=1)
        rest[each, at] *= rest[each, at] != column
    return sort(rest)


def extensions(rows: Array, variables: Array, chosen: Array | None = None) -> Array:
    """Each monomial times each of the sorted `variables` that keeps its factors in order.

    From all monomials of one degree this gives all of the next, once each and in order. `chosen`
    picks some of them by position.
    """
    counts = extension_counts(rows, variables)
    if chosen is None:
        owner, offset = ragged(counts)
    else:
        owner = np.searchsorted(np.cumsum(counts), chosen, side="right")
        offset = chosen - (np.cumsum(counts) - counts)[owner]
    factor = variables[len(variables) - counts[owner] + offset].astype(np.int32)
    return np.column_stack([take(rows, owner), factor])


def extension_counts(rows: Array, variables: Array) -> Array:
    """How many `extensions` each monomial has."""
    last = rows[:, -1] if rows.shape[1] else np.zeros(len(rows), dtype=np.int32)
    return len(variables) - np.searchsorted(variables, last)


def split_squares(rows: Array) -> tuple[Array, Array]:
    """Write each monomial as a²·b with b square-free; a and b keep the width."""
    roots, rest = np.zeros_like(rows), rows.copy()
    for at in range(1, rows.shape[1]):
        paired = rest[:, at] == rest[:, at - 1]
        roots[:, at] = np.where(paired, rest[:, at], 0)
        rest[paired, at - 1 : at + 1] = 0
    return sort(roots), sort(rest)


def orderings(rows: Array) -> Array:
    """The multinomial coefficient of each monomial: the ways to order its factors."""
    ways, run, seen = np.ones(len(rows)), np.zeros(len(rows)), np.zeros(len(rows))
    previous = np.zeros(len(rows), dtype=rows.dtype)
    for column in rows.T:
        seen += column != 0
        run = np.where((column == previous) & (column != 0), run + 1, 1)
        ways *= np.maximum(seen, 1) / run
        previous = column
    return np.rint(ways)
