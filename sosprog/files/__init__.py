"""Reading users' files, and writing our own."""

from .errors import FileFormatError
from .problem import Problem
from .reading import read_problem
from .saved import load, load_certificate, save
from .sdpa import write_sdpa
from .tables import Table, read_table
from .text import format_problem, parse_problem
from .writing import require_writable

__all__ = [
    "FileFormatError",
    "Problem",
    "Table",
    "format_problem",
    "load",
    "load_certificate",
    "parse_problem",
    "read_problem",
    "read_table",
    "require_writable",
    "save",
    "write_sdpa",
]
