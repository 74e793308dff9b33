"""What a single cell of a table holds."""

import math
import numbers
import re
import unicodedata
from typing import Any

_MISSING = {"", "-", "--", ".", "?", "na", "n/a", "#n/a", "nan", "<na>", "null", "none", "missing"}
_NUMBER = {
    ".": re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"),
    ",": re.compile(r"[+-]?(\d+(,\d+)?|,\d+)([eE][+-]?\d+)?"),
}
_DRESSED_NUMBER = re.compile(r"[-+($€£¥<>~ ]*\d[\d.,' ]*([eE][+-]?\d+)?[-)%$€£°]*( \D+)?|[+-]?inf")
_DATE = re.compile(r"\d\d?\.\d\d?\.\d{2,4}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+")


def text_of(cell: Any) -> str:
    """A cell as trimmed text; '' for an empty one."""
    return "" if isinstance(cell, float) and math.isnan(cell) else str(cell).strip()


def number_in(cell: Any, decimal: str = ".") -> float:
    """A cell's number, or NaN if it holds anything else."""
    if isinstance(cell, numbers.Real) and not isinstance(cell, bool):
        return float(cell)
    text = _plain(str(cell))
    return float(text.replace(",", ".")) if _NUMBER[decimal].fullmatch(text) else math.nan


def is_number(text: str) -> bool:
    """Whether this is a number with either decimal mark."""
    text = _plain(text)
    return bool(_NUMBER["."].fullmatch(text) or _NUMBER[","].fullmatch(text))


def is_missing(text: str) -> bool:
    """Whether this is empty, or one of the usual ways to write 'no value'."""
    return text.lower() in _MISSING


def is_word(text: str) -> bool:
    """Whether this is a name or a label, rather than a number, however it is dressed up."""
    if is_missing(text) or is_number(text):
        return False
    return bool(_DATE.fullmatch(text)) or not _DRESSED_NUMBER.fullmatch(_plain(text).lower())


def has_decimal_comma(text: str) -> bool:
    """Whether this is a number such as 12,5."""
    return "," in text and is_number(text)


def may_group_thousands(text: str) -> bool:
    """Whether this is a number such as 1,234."""
    return bool(_GROUPED.fullmatch(text))


def _plain(text: str) -> str:
    if not text.isascii():
        # Only widths are undone: the full NFKC form would turn 10² into 102.
        narrow = (unicodedata.normalize("NFKC", c) if _is_spacing(c) else c for c in text)
        text = "".join(narrow).replace("−", "-")
    return text.strip()


def _is_spacing(character: str) -> bool:
    return unicodedata.decomposition(character).startswith(("<wide>", "<noBreak>"))
