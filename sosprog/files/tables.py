"""Tables of numbers: delimited text, workbooks and NumPy files."""

from __future__ import annotations

import csv
import itertools
import math
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO

import numpy as np

from ..arrays import Array
from . import cells
from .archives import read_arrays
from .errors import PathLike, blaming
from .layout import Layout, Row, find_layout

if TYPE_CHECKING:
    from pandas import DataFrame

_WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
_SEPARATORS = "\t;,| "  # the first wins a tie
_HEAD_ROWS = 100  # from which the layout is found
_HEAD_CHARACTERS = 100_000  # a wide table makes do with fewer rows
_FEWEST_HEAD_ROWS = 12
_SNIFFED_CHARACTERS = 500  # of each line, to choose the separator
_TOTAL = re.compile(r"(grand )?totals?:?|sum|mean|average", re.I)


class Table(NamedTuple):
    """A matrix of finite numbers, and its columns' names if the file has them."""

    values: Array
    names: list[str] | None


def read_table(
    path: PathLike,
    *,
    header: bool | None = None,
    labels: bool | None = None,
    sheet: str | None = None,
) -> Table:
    """Read the numbers of a CSV, TSV, xlsx, `.npy` or `.npz` file.

    The separator, the decimal mark, titles, the header and row labels are recognised, and empty
    rows and columns of text are left out. A missing cell, or text among numbers, is an error.

    Args:
        path: the file. Its extension tells workbooks and NumPy files from text.
        header: whether a row of column names comes first, where the file leaves doubt.
        labels: whether the first column labels the rows, likewise.
        sheet: the sheet of a workbook, or the array of an `.npz`, where several hold tables.
    """
    with blaming(path) as file:
        suffix = file.suffix.lower()
        if suffix in (".npy", ".npz"):
            return _read_numpy(file, sheet)
        if suffix in _WORKBOOKS:
            return _read_workbook(file, header, labels, sheet)
        return _read_delimited(file, header, labels)


def _read_numpy(path: Path, name: str | None) -> Table:
    arrays = read_arrays(path, "NumPy file of plain numbers (pickled objects are never loaded)")
    matrices = [key for key, a in arrays.items() if a.ndim == 2 and a.dtype.kind in "biuf"]
    if not matrices:
        held = "; ".join(f"{a.dtype} of shape {a.shape}" for a in list(arrays.values())[:5])
        raise ValueError(f"it has no two-dimensional array of real numbers, only: {held}.")
    values = arrays[_choose(name, matrices, matrices, "arrays")].astype(float, copy=False)
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise ValueError(f"entry [{row}, {column}] is {values[row, column]}; fill or remove it.")
    return Table(values, None)


def _choose(name: str | None, known: list[str], likely: list[str], kind: str) -> str:
    if name in known:
        return name
    if name is None and len(likely) == 1:
        return likely[0]
    fault = "it holds several tables" if name is None else f"it has no table named {name!r}"
    raise ValueError(f"{fault}; choose among the {kind} {known} with --sheet (sheet= in Python).")


def _read_workbook(path: Path, header: bool | None, labels: bool | None, name: str | None) -> Table:
    import pandas
    from python_calamine import CalamineError

    try:
        with path.open("rb") as file:
            sheets = pandas.read_excel(
                file, None, header=None, dtype=object, na_filter=False, engine="calamine"
            )
    except CalamineError:
        raise ValueError("it is empty, damaged, or no workbook; save it again.") from None
    heads = {
        title: _rows(enumerate(frame.head(2 * _HEAD_ROWS).to_numpy().tolist(), 1))
        for title, frame in sheets.items()
    }
    likely = [title for title, rows in heads.items() if _holds_table(rows)] or list(heads)[:1]
    title = _choose(name, list(heads), likely, "sheets")
    layout = find_layout(heads[title], header, labels)
    frame = sheets[title].iloc[layout.body[0].line - 1 :]
    frame = frame.mask(frame == "")
    texts = [c for c in frame.head(_HEAD_ROWS)[layout.columns].to_numpy().flat if type(c) is str]
    return _numbers(frame.infer_objects(), layout, _decimal_mark(texts, ""))


def _holds_table(rows: list[Row]) -> bool:
    return sum(sum(map(cells.is_number, row.cells)) > 1 for row in rows) > 1


def _read_delimited(path: Path, header: bool | None, labels: bool | None) -> Table:
    import pandas

    with path.open(encoding="utf-8-sig") as file:
        lines = list(_head(file))
        separator = max(_SEPARATORS, key=lambda separator: _score(lines, separator))
        layout = find_layout(_split_lines(lines, separator), header, labels)
        texts = [cell for row in layout.body for cell in row.at(layout.columns)]
        decimal = "." if separator == "," else _decimal_mark(texts, separator)
        file.seek(0)
        above = [file.readline() for _ in range(layout.body[0].line - 1)]
        # pandas is twice as fast on a path, but then counts a quoted line break as no line.
        by_path = not any(line.count('"') % 2 for line in above) and file.newlines in ("\n", "\r\n")
        try:
            with warnings.catch_warnings(action="ignore", category=pandas.errors.DtypeWarning):
                frame = pandas.read_csv(
                    path if by_path else file,
                    skiprows=len(above) if by_path else 0,
                    compression=None,
                    sep=r"\s+" if separator == " " else separator,
                    decimal=decimal,
                    names=range(max(layout.width, *(len(row.cells) for row in layout.body))),
                    skipinitialspace=True,
                    skip_blank_lines=False,
                    keep_default_na=False,
                    na_values=[""],
                )
        except pandas.errors.ParserError as error:
            if found := re.search(r"in line (\d+), saw", str(error)):
                raise _too_long(int(found[1]) + (0 if by_path else len(above)), layout) from None
            raise ValueError("a quotation mark is opened and never closed.") from None
    return _numbers(frame, layout, decimal)


def _head(file: TextIO) -> Iterator[str]:
    rows = characters = 0
    while rows < _FEWEST_HEAD_ROWS or (rows < _HEAD_ROWS and characters < _HEAD_CHARACTERS):
        if not (line := file.readline()):
            return
        rows, characters = rows + bool(line.strip(_SEPARATORS + "\n")), characters + len(line)
        yield line


def _score(lines: list[str], separator: str) -> int:
    """How much of the text this separator turns into numbers, and into how many."""
    rows = _split_lines([line[:_SNIFFED_CHARACTERS] for line in lines], separator)
    return sum(len(cell) + 2 for row in rows for cell in row.cells if cells.is_number(cell))


def _split_lines(lines: list[str], separator: str) -> list[Row]:
    # NumPy writes its header behind "# ".
    bare = (line.removeprefix("# ") for line in lines)
    reader = csv.reader(
        (line.strip().replace("\t", " ") for line in bare) if separator == " " else bare,
        delimiter=separator,
        skipinitialspace=True,
    )
    starts = (reader.line_num + 1 for _ in itertools.count())
    try:
        return _rows(zip(starts, reader, strict=False))
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num} cannot be read: {error}.") from None


def _rows(numbered: Iterable[tuple[int, list[Any]]]) -> list[Row]:
    rows = (Row(line, [cells.text_of(cell) for cell in row]) for line, row in numbered)
    return [row for row in rows if any(row.cells)]


def _decimal_mark(texts: list[str], separator: str) -> str:
    commas = [text for text in texts if cells.has_decimal_comma(text)]
    if commas and separator != ";" and all(map(cells.may_group_thousands, commas)):
        raise ValueError(
            f"the comma in {commas[0]!r} could mark decimals or thousands; save the numbers with "
            "a decimal point and no thousands separator."
        )
    points = sum("." in text and cells.is_number(text) for text in texts)
    return "," if len(commas) > points or (separator == ";" and not points) else "."


def _numbers(frame: DataFrame, layout: Layout, decimal: str) -> Table:
    """The number columns of `frame`, whose first row is the first of the layout's body."""
    first_line = layout.body[0].line
    numbers = frame if len(layout.columns) == frame.shape[1] else frame[layout.columns]
    for at, kind in numbers.dtypes.items():
        if kind.kind not in "iuf":
            numbers = numbers.copy(deep=False)
            numbers[at] = [cells.number_in(cell, decimal) for cell in numbers[at].tolist()]
    values = numbers.to_numpy(dtype=float)
    for row in np.flatnonzero(frame.iloc[:, layout.width :].notna().any(axis=1)).tolist():
        if any(map(cells.text_of, frame.iloc[row].iloc[layout.width :])):
            raise _too_long(first_line + row, layout)
    kept = np.isfinite(values).all(axis=1)
    for row in _not_blank(frame, np.flatnonzero(~kept)):
        if any(texts := [cells.text_of(cell) for cell in frame.iloc[row]]):
            at = int(np.isfinite(values[row]).argmin())
            column = repr(layout.names[at]) if layout.names else layout.columns[at] + 1
            fault = _fault(texts[layout.columns[at]], decimal)
            raise ValueError(f"line {first_line + row}, column {column}: {fault}")
    last = np.flatnonzero(kept)[-1]
    if _TOTAL.fullmatch(label := cells.text_of(frame.iloc[last, 0])) and not _is_square(values):
        raise ValueError(f"line {first_line + last}, {label!r}, is no sample; remove it.")
    return Table(np.require(values if kept.all() else values[kept], requirements="W"), layout.names)


def _not_blank(frame: DataFrame, rows: Array) -> Array:
    """Those of the rows that hold anything. Even choosing no rows is slow in a wide frame."""
    return rows[frame.iloc[rows].notna().any(axis=1).to_numpy()] if len(rows) else rows


def _is_square(values: Array) -> bool:
    return bool(len(values) == values.shape[1])


def _fault(text: str, decimal: str) -> str:
    if cells.is_missing(text):
        return f"the value is missing{f' ({text!r})' if text else ''}; fill it, or remove the row."
    if cells.is_word(text):
        return f"{text[:40]!r} is text in a column of numbers; correct it, or remove the row."
    if "inf" in text.lower() or math.isinf(cells.number_in(text, decimal)):
        return f"{text[:40]!r} is not finite; correct it, or remove the row."
    return (
        f"{text[:40]!r} is not a plain number; write it like -1234{decimal}5, with no unit or "
        "thousands separator."
    )


def _too_long(line: int, layout: Layout) -> ValueError:
    return ValueError(
        f"line {line} has more cells than the table's {layout.width} columns; look there for a "
        "stray separator, or for commas inside numbers."
    )
