"""Reading users' files, and writing our own."""

from .errors import FileFormatError
from .problem import Problem
from .reading import read_problem
from .sdpa import write_sdpa
from .tables import Table, read_table
from .text import format_problem, parse_problem

__all__ = [
    "FileFormatError",
    "Problem",
    "Table",
    "format_problem",
    "parse_problem",
    "read_problem",
    "read_table",
    "write_sdpa",
]
