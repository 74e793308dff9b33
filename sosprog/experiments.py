"""Sweeps: seeded trials over a grid of parameters, in parallel, resumable from a log."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import itertools
import json
import math
import numbers
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from .progress import Progress, ProgressOption

Row: TypeAlias = dict[str, Any]
Grid: TypeAlias = Mapping[str, Any] | Sequence[Mapping[str, Any]]

MAX_TRIALS = 1_000_000

_FORMAT = "sosprog sweep 1"
_RESERVED = {"trial", "seed"}
_BAR_WIDTH = 24


@dataclass(frozen=True, repr=False)
class Sweep:
    """The results of a sweep, in the grid's order; `pandas.DataFrame(sweep.rows)` is a table.

    Each row has the parameters, `trial`, `seed`, and what the trial returned.
    """

    rows: list[Row]

    def summary(self, value: str, by: str | Sequence[str]) -> list[Row]:
        """For each group of rows: `count`, the quartiles `low` and `high`, and `middle`, the
        mean of the middle half."""
        names = [by] if isinstance(by, str) else list(by)
        groups: dict[str, list[Row]] = {}
        for row in self.rows:
            if missing := {value, *names} - row.keys():
                raise ValueError(f"A row has no {missing.pop()!r}, only {', '.join(row)}.")
            groups.setdefault(_json([row[name] for name in names]), []).append(row)
        return [
            {name: rows[0][name] for name in names} | _middle_half([row[value] for row in rows])
            for rows in groups.values()
        ]

    def __repr__(self) -> str:
        return f"Sweep ({len(self.rows)} rows: {', '.join(self.rows[0] if self.rows else [])})"


def sweep(
    trial: Callable[..., Any],
    grid: Grid,
    *,
    trials: int = 1,
    seed: int = 0,
    path: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
) -> Sweep:
    """Call `trial(seed=..., **parameters)` `trials` times at each point of a grid.

    `grid` maps names to lists, and stands for all their combinations; a list of such grids
    stands for their union. `trial` returns a number, a dict or a list of dicts of plain data.
    Its seed depends on `seed`, the parameters and the trial's index alone.

    Each result is appended to the log at `path` as it finishes, and trials found there are not
    run again. `n_jobs` and the back end are joblib's, so `joblib.parallel_config` applies.
    """
    import joblib

    tasks = _tasks(grid, trials, seed)
    header = {"format": _FORMAT, "trial": _name(trial), "seed": seed}
    with _log(path, header) as (done, append), Progress(progress) as display:
        waiting = [task for key, task in tasks.items() if key not in done]
        # Batches would hold finished results back from the log.
        parallel = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
        count = len(tasks) - len(waiting)
        display.report(_bar(count, len(tasks)))
        for line in parallel(joblib.delayed(_run)(trial, task) for task in waiting):
            append(line)
            count += 1
            display.report(_bar(count, len(tasks)))
    return Sweep([row for key in tasks for row in done[key]])


def _tasks(grid: Grid, trials: int, seed: int) -> dict[str, Row]:
    if not isinstance(trials, numbers.Integral) or trials < 1:
        raise ValueError(f"trials must be a positive whole number, not {trials!r}.")
    if not isinstance(seed, numbers.Integral):
        raise ValueError(f"seed must be a whole number, not {seed!r}.")
    grids = [_axes(part) for part in ([grid] if isinstance(grid, Mapping) else grid)]
    total = trials * sum(math.prod(map(len, axes.values())) for axes in grids)
    if total > MAX_TRIALS:
        raise ValueError(f"The sweep has {total:,} trials, past the limit of {MAX_TRIALS:,}.")
    tasks = {}
    for axes in grids:
        for *values, index in itertools.product(*axes.values(), range(trials)):
            task: Row = {"parameters": dict(zip(axes, values, strict=True)), "trial": index}
            key = _key(task)
            # 32 bits, since that is the most that every seeded library takes.
            digest = hashlib.blake2b(f"{seed} {key}".encode(), digest_size=4).digest()
            tasks[key] = task | {"seed": int.from_bytes(digest)}
    return tasks


def _axes(grid: Mapping[str, Any]) -> dict[str, list[Any]]:
    if not isinstance(grid, Mapping):
        raise TypeError(f"A grid is a dict from names to lists of values, not {grid!r}.")
    if taken := _RESERVED & grid.keys():
        raise ValueError(f"The sweep sets {taken.pop()!r} itself; rename that parameter.")
    axes = {}
    for name, values in grid.items():
        single = isinstance(values, str | Mapping) or not isinstance(values, Iterable)
        axes[name] = [values] if single else list(values)
        if not axes[name]:
            raise ValueError(f"The parameter {name!r} has no values.")
    return axes


def _run(trial: Callable[..., Any], task: Row) -> str:
    """One trial, as a line of the log."""
    try:
        result = trial(seed=task["seed"], **task["parameters"])
        parts = result if isinstance(result, list) else [result]
        results = [dict(part) if isinstance(part, Mapping) else {"value": part} for part in parts]
        if taken := (_RESERVED | task["parameters"].keys()) & set().union(*results):
            raise ValueError(f"The result {taken.pop()!r} would hide a parameter; rename it.")
        return _json(task | {"results": results})
    except Exception as error:
        error.add_note(f"In trial {task['trial']}: seed={task['seed']}, {task['parameters']}.")
        raise


@contextlib.contextmanager
def _log(
    path: str | os.PathLike[str] | None, header: Row
) -> Iterator[tuple[dict[str, list[Row]], Callable[[str], None]]]:
    """The rows of each finished trial by its key, and the function that adds one."""
    done: dict[str, list[Row]] = {}

    def remember(line: str | bytes) -> None:
        record = json.loads(line)
        done.setdefault(_key(record), _rows(record))

    if path is None:
        yield done, remember
        return
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a+b") as file:

        def write(line: str) -> None:
            file.write(line.encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())

        def append(line: str) -> None:
            write(line)
            remember(line)

        file.seek(0)
        first = file.readline()
        if first:
            _check_header(first, header, path)
        else:
            write(_json(header))
        for number, line in enumerate(file.readlines(), 2):
            if not line.endswith(b"\n"):  # a kill cut it short
                file.truncate(file.tell() - len(line))
            elif line.strip():
                try:
                    remember(line)
                except (ValueError, KeyError, TypeError):
                    raise ValueError(
                        f"Line {number} of {path} is damaged; delete it to run that trial again."
                    ) from None
        yield done, append


def _check_header(line: bytes, header: Row, path: str | os.PathLike[str]) -> None:
    try:
        found = json.loads(line)
    except ValueError:
        found = None
    if not isinstance(found, dict) or found.get("format") != _FORMAT or line[-1:] != b"\n":
        raise ValueError(f"{path} exists and is not a sweep's log; choose another path.")
    if found != header:
        raise ValueError(
            f"{path} holds the results of {found.get('trial')!r} with seed {found.get('seed')!r}, "
            f"not of {header['trial']!r} with seed {header['seed']}; choose another path."
        )


def _name(trial: Callable[..., Any]) -> str:
    """What tells one experiment from another, and stays the same from run to run."""
    if isinstance(trial, functools.partial):
        import joblib

        return f"{_name(trial.func)} with {joblib.hash((trial.args, trial.keywords))}"
    return str(getattr(trial, "__qualname__", type(trial).__qualname__))


def _key(task: Row) -> str:
    as_logged = json.loads(_json([task["parameters"], task["trial"]]))
    return json.dumps(as_logged, sort_keys=True)


def _json(value: Any) -> str:
    def plain(item: Any) -> Any:
        if isinstance(item, np.generic | np.ndarray):
            return item.tolist()
        raise TypeError(
            "A sweep's parameters and results must be numbers, strings, None, or lists and dicts "
            f"of them, not {type(item).__name__}."
        )

    return json.dumps(value, default=plain)


def _rows(record: Row) -> list[Row]:
    shared = record["parameters"] | {"trial": record["trial"], "seed": record["seed"]}
    return [shared | result for result in record["results"]]


def _middle_half(values: list[float]) -> Row:
    ordered, quarter = np.sort(np.array(values, dtype=float)), len(values) // 4
    low, high = np.quantile(ordered, [0.25, 0.75]).tolist()
    middle = math.nan if math.isnan(low) else ordered[quarter : len(values) - quarter].mean()
    return {"count": len(values), "low": low, "middle": float(middle), "high": high}


def _bar(count: int, total: int) -> str:
    filled = _BAR_WIDTH * count // max(total, 1)
    return f"[{'#' * filled:.<{_BAR_WIDTH}}] {count} of {total} trials"
