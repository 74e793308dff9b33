"""Reading users' files, and writing our own."""

from .errors import FileFormatError
from .tables import Table, read_table

__all__ = ["FileFormatError", "Table", "read_table"]
