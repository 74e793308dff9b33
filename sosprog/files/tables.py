"""Tables of numbers."""

import csv
import os
from typing import NamedTuple

import numpy as np

from ..arrays import Array


class Table(NamedTuple):
    """A matrix of finite numbers, and its columns' names if the file has them."""

    values: Array
    names: list[str] | None


def read_table(path: str | os.PathLike[str]) -> Table:
    """Read comma-separated numbers, under one optional row of names."""
    with open(path, encoding="utf-8-sig", newline="") as file:
        lines = [(n, row) for n, row in enumerate(csv.reader(file), 1) if any(map(str.strip, row))]
    if not lines:
        raise ValueError(f"{path} is empty.")
    width = len(lines[0][1])
    names = None if any(map(_is_number, lines[0][1])) else lines.pop(0)[1]
    for number, row in lines:
        if len(row) != width:
            raise ValueError(
                f"{path}, line {number}: {len(row)} cells, where {width} were expected."
            )
        for column, cell in enumerate(row, 1):
            if not _is_number(cell):
                raise ValueError(
                    f"{path}, line {number}, column {column}: {cell!r} is not a finite number."
                )
    return Table(np.array([row for _, row in lines], dtype=float).reshape(-1, width), names)


def _is_number(cell: str) -> bool:
    try:
        return bool(np.isfinite(float(cell)))
    except ValueError:
        return False
