"""Run the suites: each module here that has a `run(context)`."""

import argparse
import importlib
import pkgutil
from pathlib import Path

from .harness import Context


def main():
    found = pkgutil.iter_modules([str(Path(__file__).parent)])
    names = [module.name for module in found if module.name != "__main__"]
    modules = {name: importlib.import_module(f"benchmarks.{name}") for name in names}
    suites = {name: module for name, module in modules.items() if hasattr(module, "run")}
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"default: all of {', '.join(suites)}")
    parser.add_argument("--inputs", type=Path, help="the folder that holds data/ and baselines/")
    parser.add_argument("--peers", type=Path, help="a Python that has the other toolkits")
    parser.add_argument("--release", type=Path, help="a checkout of an earlier release")
    parser.add_argument("--long", action="store_true", help="add the rows that take minutes")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(suites):
        parser.error(f"no suite is named {unknown.pop()}")
    for name in options.suites or suites:
        suites[name].run(Context(options.inputs, options.peers, options.release, options.long))


if __name__ == "__main__":
    main()
