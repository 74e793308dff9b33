"""Timing a function in a fresh process, and printing tables."""

import importlib
import multiprocessing
import resource
import sys
import time
from dataclasses import dataclass
from pathlib import Path

IMAGES = Path(__file__).parent.parent / "docs" / "images"


@dataclass(frozen=True)
class Context:
    """What a suite's `run` receives. `inputs` has the folders `data` and `baselines`."""

    inputs: Path | None
    peers: Path | None
    release: Path | None
    long: bool

    def data(self, name):
        """A data file's path, or None without `--inputs`."""
        return self.inputs and self.inputs / "data" / name

    def baseline(self, name):
        """A baseline program as a module."""
        sys.path.append(str(self.inputs / "baselines"))
        return importlib.import_module(name)


@dataclass(frozen=True)
class Measurement:
    """One timed call. Where it did not finish, `seconds` is a lower bound."""

    seconds: float
    megabytes: float = float("nan")
    value: object = None
    finished: bool = True

    def __str__(self):
        return f"{'' if self.finished else '> '}{self.seconds:.3g} s"

    def ratio_to(self, ours):
        """How many times longer this took than `ours`."""
        return f"{'' if self.finished else '> '}{self.seconds / ours.seconds:,.1f}x"


def timed(work):
    """Time one call of `work` in this process."""
    start = time.perf_counter()
    value = work()
    return Measurement(time.perf_counter() - start, value=value)


def measure(prepare, *arguments, limit=600.0, repeats=1):
    """Time `prepare(*arguments)()` in a new process: the median, and the process's peak memory.

    `prepare` is a top-level function. It does the imports and makes the data, untimed.
    """
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_child, args=(sender, prepare, arguments, repeats))
    process.start()
    sender.close()
    receiver.recv()
    finished = receiver.poll(limit * repeats)
    found = receiver.recv() if finished else Measurement(limit, finished=False)
    process.kill()
    process.join()
    return found


def _child(sender, prepare, arguments, repeats):
    work = prepare(*arguments)
    sender.send("ready")
    median = sorted((timed(work) for _ in range(repeats)), key=lambda m: m.seconds)[repeats // 2]
    sender.send(Measurement(median.seconds, _peak_megabytes(), median.value))


def _peak_megabytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def table(title, *columns):
    """Start a Markdown table; the function returned prints one row."""

    def row(*cells):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)

    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))
    return row
