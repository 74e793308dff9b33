"""A one-line progress display, and waiting on native code without losing Ctrl-C."""

from __future__ import annotations

import contextlib
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import TypeAlias, TypeVar

ProgressOption: TypeAlias = bool | Callable[[str], None] | None
T = TypeVar("T")

_QUIET_SECONDS = 1.0  # shorter work shows nothing
_TICK_SECONDS = 0.05
_REDRAW_SECONDS = 0.25


class Progress:
    """Shows what a long call is doing on standard error, and erases it at the end.

    With `None` it appears on a terminal or in a notebook, after a second. `True` shows it at once
    and anywhere, `False` never, and a function receives each new line instead.
    """

    def __init__(self, option: ProgressOption = None) -> None:
        self._listener = option if callable(option) else None
        self._rewritable = bool(sys.stderr and sys.stderr.isatty()) or "ipykernel" in sys.modules
        self._visible = option is True or (option is None and self._rewritable)
        self._started = time.monotonic()
        self._next_draw = self._started + (0 if option is True else _QUIET_SECONDS)
        self._text = self._note = ""
        self._width = 0

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        if self._width:
            print("\r" + " " * self._width, end="\r", file=sys.stderr, flush=True)

    def report(self, text: str) -> None:
        """Replace the line's text."""
        self._text, self._note = text, ""
        if self._listener:
            self._listener(text)
        elif self._visible and not self._rewritable:
            print(self._line(), file=sys.stderr, flush=True)
        self.tick()

    def annotate(self, note: str) -> None:
        """Add to the line, from any thread, until the next report."""
        self._note = f" ({note})"

    def tick(self) -> None:
        """Advance the line's clock."""
        if self._visible and self._rewritable and time.monotonic() >= self._next_draw:
            line = self._line()[: shutil.get_terminal_size().columns - 1]
            print("\r" + line.ljust(self._width), end="", file=sys.stderr, flush=True)
            self._width = len(line)
            self._next_draw = time.monotonic() + _REDRAW_SECONDS

    def _line(self) -> str:
        return f"[{time.monotonic() - self._started:.0f} s] {self._text}{self._note}"

    def wait_for(self, work: Callable[[], T], deadline: float = float("inf")) -> T:
        """Run `work` in a thread, so that the clock, Ctrl-C and the deadline stay live.

        On Ctrl-C, or with `TimeoutError` at the `time.monotonic` deadline, the thread is left to
        finish by itself.
        """
        results: list[T] = []
        errors: list[BaseException] = []
        finished = threading.Event()

        def run() -> None:
            try:
                results.append(work())
            except BaseException as error:
                errors.append(error)
            finished.set()

        threading.Thread(target=run, name="sosprog", daemon=True).start()
        while not finished.wait(_TICK_SECONDS):
            _reclaim_interrupts()
            self.tick()
            if time.monotonic() > deadline:
                raise TimeoutError
        if errors:
            raise errors[0]
        return results[0]


def _reclaim_interrupts() -> None:
    """Put Python's Ctrl-C handler back: SCS installs its own, and checks it only now and then."""
    handler = signal.getsignal(signal.SIGINT)
    if handler is not None:
        with contextlib.suppress(ValueError):  # only the main thread may
            signal.signal(signal.SIGINT, handler)
