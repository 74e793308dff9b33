"""Finding the numbers in a table as people save it, from its first rows."""

from __future__ import annotations

import itertools
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .cells import is_missing, is_number, is_word

_LABEL_HEADING = re.compile(r"|#|(.*[ _.])?id|index|row|no\.?|nr\.?|obs|sample|unnamed: 0", re.I)
_LONG_COUNT = 8  # rows numbered this far are labelled, whatever the heading says

_log = logging.getLogger("sosprog")


class Row(NamedTuple):
    """A row that is not empty. `line` is where it starts, from 1; `cells` are trimmed."""

    line: int
    cells: Sequence[str]

    def at(self, columns: Iterable[int]) -> list[str]:
        """The cells in some columns, empty beyond the row's end."""
        return [self.cells[at] if at < len(self.cells) else "" for at in columns]

    @property
    def width(self) -> int:
        """The number of cells up to the last that is filled."""
        return next(at + 1 for at in reversed(range(len(self.cells))) if self.cells[at])


@dataclass(frozen=True)
class Layout:
    """The numbers start at `body[0]` and lie in `columns`. Columns from `width` on are empty."""

    body: list[Row]
    columns: list[int]
    names: list[str] | None
    width: int


def find_layout(rows: list[Row], header: bool | None, labels: bool | None) -> Layout:
    """Tell titles, the header and row labels from the numbers; `None` means 'find out'."""
    if not rows:
        raise ValueError("it is empty.")
    numeric = [row for row in rows if any(map(is_number, row.cells))]
    if not numeric:
        raise ValueError(
            f"it has no numbers. Line {rows[-1].line} starts with {rows[-1].cells[0][:40]!r}; "
            "separate plain numbers by commas, semicolons, tabs or spaces."
        )
    typical = numeric[len(numeric) // 2 :]
    width = max(Counter(row.width for row in typical).most_common(), key=lambda n: n[::-1])[0]
    columns = [at for at in range(width) if _mostly(is_number, _filled(typical, at))]
    heading, body = _split(rows, columns, header)
    names = None
    if heading is not None:
        short = heading.width == width - 1 and _are_labels(_column(body, 0))  # as R writes them
        if not short and any(row.width == heading.width for row in body):
            width = heading.width
        width = max(width, heading.width)
        names = [""] * short + heading.at(range(width - short))
    return _choose_columns(body, names, width, labels)


def _split(
    rows: list[Row], columns: list[int], header: bool | None
) -> tuple[Row | None, list[Row]]:
    """The header, and the rows below it."""
    full = (at for at, row in enumerate(rows) if _mostly(is_number, row.at(columns)))
    start = next(full, len(rows))
    worded = [at for at in range(start) if _mostly(is_word, rows[at].at(columns))]
    worded = [at for at in worded if not any(map(is_number, rows[at].at(columns)))] or worded[:1]
    if worded and header is not False:
        # Of two rows of words, one may hold units or group names: these repeat or have gaps.
        last = rows[worded[-1]]
        stacked = [rows[at] for at in worded[-2:] if rows[at].line >= last.line - 1]
        best = max(stacked, key=lambda row: len(set(row.at(columns)) - {""}))
        below = rows[worded[-1] + 1 :]
        return best, below[1:] if below and _is_units(below[0], columns) else below
    titles = itertools.takewhile(lambda row: _is_title(row, columns), rows)
    body = rows[len(list(titles)) :]
    if header is None:
        header = len(body) > 1 and _is_numeric_header(body[0], body[1:], columns)
    return (body[0], body[1:]) if header and body else (None, body)


def _is_units(row: Row, columns: list[int]) -> bool:
    """Whether a row without a label gives some columns a unit, and the rest nothing or a dash."""
    cells = [cell for cell in row.at(columns) if cell not in ("", "-")]
    return bool(cells) and all(map(is_word, cells)) and not any(row.cells[: columns[0]])


def _is_title(row: Row, columns: list[int]) -> bool:
    cells = [cell for cell in row.at(columns) if cell]
    return all(map(is_word, cells)) and 2 * len(cells) <= max(len(columns), 2)


def _is_numeric_header(first: Row, rest: list[Row], columns: list[int]) -> bool:
    """Whether a row of numbers names the columns, as 0, 1, 2 from pandas or as years do."""
    corner = _column(rest, 0)
    if not first.cells[0] and all(corner) and (_counts(corner) or all(map(is_word, corner))):
        return True
    cells = first.at(columns)
    if not all(map(str.isdecimal, cells)) or len(cells) < 2:
        return False
    if _mostly(_is_whole, [cell for row in rest for cell in row.at(columns)]):
        return False
    if cells[0] == "0" and _counts(cells):
        return True
    if len(cells) > 2 and len(rest) > 3 and _rise_evenly(cells):
        raise ValueError(
            f"line {first.line} ({', '.join(cells[:3])}, ...) could be column names or data; "
            "say which with --header or --no-header (header= in Python)."
        )
    return False


def _choose_columns(
    body: list[Row], names: list[str] | None, width: int, labels: bool | None
) -> Layout:
    if not body:
        raise ValueError("it has no rows of numbers below its header.")
    used = [at for at in range(width) if _filled(body, at) or (names and names[at])]
    first, cells = used[0], _column(body, used[0])
    if labels is None:
        heading = names[first] if names else None
        labels = _mostly(is_word, cells)
        if not labels and len(used) > 1 and _are_row_numbers(cells, heading):
            labels = True
            if heading != "":
                _log.warning("The first column is taken for row labels; --no-labels keeps it.")
    columns = []
    for at in used[labels:]:
        words = (is_word(cell) for cell in _filled(body, at) if not is_missing(cell))
        if at != first and next(words, False) and all(words):
            _log.warning("Column %r holds text, and is left out.", names[at] if names else at + 1)
        else:
            columns.append(at)
    if not columns:
        raise ValueError("it has no column of numbers.")
    return Layout(body, columns, [names[at] for at in columns] if names else None, width)


def _are_row_numbers(cells: list[str], heading: str | None) -> bool:
    if heading is not None and _LABEL_HEADING.fullmatch(heading):
        return _are_labels(cells)
    return len(cells) >= _LONG_COUNT and _counts(cells)


def _are_labels(cells: list[str]) -> bool:
    distinct_integers = all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)
    return distinct_integers or _mostly(is_word, cells)


def _counts(cells: list[str]) -> bool:
    """Whether the cells read 0, 1, 2, ... or 1, 2, 3, ..."""
    return any(cells == [str(n + start) for n in range(len(cells))] for start in (0, 1))


def _rise_evenly(cells: list[str]) -> bool:
    steps = {int(b) - int(a) for a, b in itertools.pairwise(cells)}
    return len(steps) == 1 and steps.pop() > 0


def _is_whole(cell: str) -> bool:
    return cell.lstrip("-").isdecimal()


def _column(rows: list[Row], at: int) -> list[str]:
    return [row.cells[at] if at < len(row.cells) else "" for row in rows]


def _filled(rows: list[Row], at: int) -> list[str]:
    return list(filter(None, _column(rows, at)))


def _mostly(test: Callable[[str], bool], cells: list[str]) -> bool:
    return 2 * sum(map(test, cells)) > len(cells)
