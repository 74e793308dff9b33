"""Graphs for the clique and max-cut problems: random ones, and the usual file formats."""

from __future__ import annotations

import math
import os
from typing import Any

import numpy as np

from .common import Array, symmetric_array

MAX_VERTICES = 10_000  # of a file; the relaxation of degree 2 is a dense matrix of this side

_COMMENTS = ("c", "#", "%")
_Line = tuple[str, list[str]]  # where it is, for messages, and its words


def random_graph(n: int, p: float | Array = 0.5, seed: int | np.random.Generator = 0) -> Array:
    """The Boolean adjacency matrix of G(n, p); `p` may be a matrix of probabilities."""
    if not (np.min(p) >= 0 and np.max(p) <= 1):
        raise ValueError("An edge's probability must lie between 0 and 1.")
    upper = np.triu(np.random.default_rng(seed).random((n, n)) < p, 1)
    return np.asarray(upper | upper.T)


def as_weights(graph: Any) -> Array:
    """A symmetric matrix, dense or sparse, as a dense one without loops."""
    weights = symmetric_array(graph.toarray() if hasattr(graph, "toarray") else graph, 2, "graph")
    upper = np.triu(weights, 1)
    return np.asarray(upper + upper.T)


def complement(graph: Any) -> Array:
    """The graph of the non-edges."""
    absent = as_weights(graph) == 0
    np.fill_diagonal(absent, False)
    return np.asarray(absent)


def edge_signs(graph: Any) -> Array:
    """The ±1 encoding y of a graph: 1 for an edge, -1 for a non-edge, and 0 on the diagonal."""
    return np.asarray((as_weights(graph) != 0) * 1.0 - complement(graph))


def read_dimacs(path: str | os.PathLike[str]) -> Array:
    """The adjacency matrix in a file of `p edge VERTICES EDGES`, then lines `e I J`, from 1.

    An edge may be listed, and counted, in both directions.
    """
    (where, header), *lines = _lines(path)
    if len(header) != 4 or header[0] != "p":
        raise ValueError(f"{where}: expected 'p edge VERTICES EDGES', found {_quoted(header)}.")
    n, count = _sizes(where, header[2:])
    adjacency = np.zeros((n, n), dtype=bool)
    for place, words in lines:
        if len(words) != 3 or words[0] != "e":
            hint = " Vertex weights are not supported." if words[0] == "n" else ""
            raise ValueError(f"{place}: expected an edge 'e I J', found {_quoted(words)}.{hint}")
        i, j = _ends(place, words[1:], n)
        adjacency[i, j] = adjacency[j, i] = i != j
    # Published files count lines, or edges, or each edge twice.
    if count not in (len(lines), adjacency.sum() // 2, adjacency.sum()):
        raise _miscounted(where, count, len(lines))
    return adjacency


def read_edge_list(path: str | os.PathLike[str]) -> Array:
    """The weight matrix in a file of `VERTICES EDGES`, then lines `I J WEIGHT`, from 1.

    This is the format of Gset and Biq Mac. Where no line has a weight, all weights are 1.
    """
    (where, header), *lines = _lines(path)
    if len(header) != 2:
        raise ValueError(f"{where}: expected 'VERTICES EDGES', found {_quoted(header)}.")
    n, count = _sizes(where, header)
    width = 2 if all(len(words) == 2 for _, words in lines) else 3
    weights = np.zeros((n, n))
    for place, words in lines:
        if len(words) != width:
            raise ValueError(f"{place}: expected an edge 'I J WEIGHT', found {_quoted(words)}.")
        i, j = _ends(place, words[:2], n)
        if weights[i, j]:
            raise ValueError(
                f"{place}: the edge {i + 1} {j + 1} is listed twice; list it once, in either "
                "direction, with its total weight."
            )
        weight = _weight(place, words[2]) if width == 3 else 1.0
        weights[i, j] = weights[j, i] = weight if i != j else 0.0
    if count != len(lines):
        raise _miscounted(where, count, len(lines))
    return weights


def _lines(path: str | os.PathLike[str]) -> list[_Line]:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        lines = [
            (f"{path}, line {number}", words)
            for number, words in enumerate(map(str.split, file), 1)
            if words and not words[0].startswith(_COMMENTS)
        ]
    if not lines:
        raise ValueError(f"{path} holds no graph: it is empty but for comments.")
    return lines


def _sizes(where: str, words: list[str]) -> tuple[int, int]:
    n, count = (_whole(where, word) for word in words)
    if not 1 <= n <= MAX_VERTICES:
        raise ValueError(f"{where}: a graph has from 1 to {MAX_VERTICES:,} vertices, not {n:,}.")
    return n, count


def _ends(where: str, words: list[str], n: int) -> tuple[int, int]:
    i, j = _whole(where, words[0]), _whole(where, words[1])
    if not (1 <= i <= n and 1 <= j <= n):
        raise ValueError(f"{where}: vertices count from 1 to {n}, but this edge is {i} {j}.")
    return i - 1, j - 1


def _whole(where: str, word: str) -> int:
    try:
        return int(word)
    except ValueError:
        raise ValueError(f"{where}: {_quoted([word])} is not a whole number.") from None


def _weight(where: str, word: str) -> float:
    try:
        weight = float(word)
    except ValueError:
        weight = math.nan
    if not math.isfinite(weight):
        raise ValueError(f"{where}: the weight {_quoted([word])} is no finite number such as -1.5.")
    return weight


def _miscounted(where: str, count: int, found: int) -> ValueError:
    return ValueError(
        f"{where}: the header promises {count:,} edges, but the file lists {found:,}; "
        "is it cut short?"
    )


def _quoted(words: list[str]) -> str:
    return repr(" ".join(words)[:60])
