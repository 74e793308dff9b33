"""Tables for terminals and for HTML, in which a user's text stays text."""

import html
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

Rows: TypeAlias = Sequence[Sequence[object]]  # the first holds the headings


def printable(text: str) -> str:
    """A user's text without the control characters that a terminal would obey."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def html_text(subject: object) -> str:
    """Anything, as inert HTML."""
    return html.escape(printable(str(subject)))


def numbers_text(values: ArrayLike) -> str:
    """A number or an array, to six digits and cut if long."""
    return np.array2string(
        np.asarray(values, dtype=float) + 0.0,  # which turns -0 into 0
        max_line_width=96,
        separator=", ",
        threshold=100,
        formatter={"float": "{:.6g}".format},
    )


def text_table(rows: Rows) -> str:
    """Rows with their columns aligned."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def html_table(rows: Rows) -> str:
    """The table, or nothing if it has only headings."""

    def line(cells: Sequence[object], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{html_text(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(line(row, "td") for row in rows[1:])
    return body and f"<table>{line(rows[0], 'th')}{body}</table>"
