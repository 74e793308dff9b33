"""Reading users' files."""

from .tables import Table, read_table

__all__ = ["Table", "read_table"]
