"""Saying which file is at fault."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]


class FileFormatError(ValueError):
    """A file does not hold what it should. The message names the file, the place and the cause."""


@contextlib.contextmanager
def blaming(path: PathLike) -> Iterator[Path]:
    """Put a file's name before the complaints about its content."""
    try:
        yield Path(path)
    except MemoryError:
        raise
    except UnicodeDecodeError:
        raise FileFormatError(f"{path}: it is not UTF-8 text; save it again as UTF-8.") from None
    except (ValueError, OverflowError) as error:
        raise FileFormatError(f"{path}: {error}") from None
