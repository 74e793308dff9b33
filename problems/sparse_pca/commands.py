"""The `sparse-pca` and `demo` subcommands."""

import argparse
import json
from typing import Any

import sosprog as sos

from .data import sample_covariance
from .estimate import Estimate
from .methods import METHODS, solve
from .models import spiked_wishart


def add_commands(commands: Any) -> None:
    """Add this problem's subcommands to the `sosprog` command."""
    parser = commands.add_parser(
        "sparse-pca",
        help="the leading sparse principal component of a table, with a proved bound",
        description="Find the unit vector with at most K nonzero entries of greatest variance.",
    )
    parser.add_argument("file", metavar="FILE", help="a table with one sample in each row")
    parser.add_argument("-k", type=int, required=True, help="the number of nonzero entries")
    parser.add_argument("--covariance", action="store_true", help="FILE is the covariance itself")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--method", choices=METHODS, default="auto", help="default: auto")
    parser.add_argument("--solver", default="auto", help="default: auto")
    parser.add_argument(
        "--time-limit", type=float, metavar="SECONDS", help="default: 60 for auto, else none"
    )
    parser.set_defaults(run=_sparse_pca)

    parser = commands.add_parser("demo", help="plant a sparse spike, and recover it with a proof")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.set_defaults(run=_demo)


def _sparse_pca(options: argparse.Namespace) -> None:
    values, names = sos.read_table(options.file)
    covariance = values if options.covariance else sample_covariance(values)
    limit = {} if options.time_limit is None else {"time_limit": options.time_limit}

    def show(estimate: Estimate) -> None:
        print(_as_json(estimate) if options.json else _as_text(estimate, names))

    try:
        show(solve(covariance, options.k, options.method, solver=options.solver, **limit))
    except sos.Interrupted as interrupt:
        show(interrupt.partial)
        raise


def _demo(options: argparse.Namespace) -> None:
    n, d, k, beta = 120, 40, 5, 2.0
    samples, planted = spiked_wishart(n, d, k, beta, seed=options.seed)
    print(f"A spike of strength {beta:g} on {k} of {d} coordinates, seen in {n} samples.\n")
    estimate = solve(sample_covariance(samples), k)
    print(f"planted      {planted.nonzero()[0].tolist()}")
    print(f"correlation  {abs(planted @ estimate.vector):.4f}")
    print(_as_text(estimate, None))


def _as_json(estimate: Estimate) -> str:
    arrays = {"support": estimate.support.tolist(), "vector": estimate.vector.tolist()}
    numbers = {key: getattr(estimate, key) for key in ("value", "bound", "gap", "proved")}
    return json.dumps(arrays | numbers)


def _as_text(estimate: Estimate, names: list[str] | None) -> str:
    support = estimate.support.tolist()
    # repr keeps control characters in a header from reaching the terminal.
    labels = [repr(names[i])[1:-1] if names else f"column {i}" for i in support]
    width = max(map(len, labels))
    lines = [
        f"support      {support}",
        f"value        {estimate.value:.8g}",
        f"bound        {estimate.bound:.8g} ({'proved' if estimate.proved else 'not proved'})",
        f"gap          {estimate.gap:.1e}",
        "",
        *(
            f"{label:{width}}  {estimate.vector[i]: .6f}"
            for i, label in zip(support, labels, strict=True)
        ),
    ]
    return "\n".join(lines)
