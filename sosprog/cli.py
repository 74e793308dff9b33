"""The `sosprog` command. Each problem file adds its own subcommands."""

import argparse
import importlib
import os
import pkgutil
import sys
from collections.abc import Sequence

from . import __version__
from .sdp import SolverUnavailableError

_USAGE_ERROR = 2
_INTERRUPTED = 130


def build_parser() -> argparse.ArgumentParser:
    """The parser, with a subcommand from each problem that defines `add_commands`.

    A subcommand sets the default `run`, a function of the parsed arguments.
    """
    parser = argparse.ArgumentParser(
        prog="sosprog", description="Sum-of-squares relaxations with proved bounds."
    )
    parser.add_argument("--version", action="version", version=f"sosprog {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    problems = importlib.import_module("sosprog.problems")
    for found in pkgutil.iter_modules(problems.__path__, "sosprog.problems."):
        if add_commands := getattr(importlib.import_module(found.name), "add_commands", None):
            add_commands(commands)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    try:
        options = build_parser().parse_args(arguments)
        options.run(options)
    except KeyboardInterrupt:
        sys.stdout.flush()
        print("sosprog: interrupted", file=sys.stderr, flush=True)
        os._exit(_INTERRUPTED)  # a solver may still be running in its thread
    except (ValueError, OverflowError, OSError, MemoryError, SolverUnavailableError) as error:
        print(f"sosprog: error: {error}", file=sys.stderr)
        return _USAGE_ERROR
    return 0
