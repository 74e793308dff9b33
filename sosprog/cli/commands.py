"""The subcommands that work on any problem: `solve`."""

from __future__ import annotations

import argparse
from typing import Any

from ..files import read_problem
from ..solve import Interrupted, Result


def add_commands(commands: Any) -> None:
    """Add these subcommands to the `sosprog` command."""
    parser = commands.add_parser("solve", help="bound the polynomial problem in a file")
    parser.add_argument("file", metavar="FILE", help="sosprog's text format, or POEMA JSON")
    parser.add_argument("--degree", type=int, metavar="N", help="the largest moment degree, 2t")
    parser.set_defaults(run=_solve)


def _solve(options: argparse.Namespace) -> None:
    def show(result: Result) -> None:
        print(result)

    try:
        show(read_problem(options.file).solve(degree=options.degree))
    except Interrupted as interrupt:
        show(interrupt.partial)
        raise
