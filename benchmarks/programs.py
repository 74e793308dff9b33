"""Sparse chains, building a program against other toolkits, and solving again."""

import subprocess
from pathlib import Path

import numpy as np

from .harness import Measurement, measure, table
from .peer_programs import quartic

CHAIN_LENGTHS = (200, 600, 2000)


def rosenbrock(x):
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def broyden_tridiagonal(x):
    padded = np.concatenate([[0], x, [0]])
    return (((3 - 2 * x) * x - padded[:-2] - 2 * padded[2:] + 1) ** 2).sum()


def import_solvers():
    """Imports are not timed, for any toolkit."""
    import clarabel  # noqa: F401
    import scipy.optimize
    import scipy.sparse.csgraph  # noqa: F401
    import scs  # noqa: F401


def prepare_chain(function, n, sparsity):
    import sosprog as sos

    import_solvers()

    def work():
        x = sos.variables("x", n)
        result = sos.System().minimize(function(x), degree=4, sparsity=sparsity)
        return str(result.status), f"{result.bound:.1e}", len(result.points(x))

    return work


def chains(context):
    columns = "function", "sparsity", "variables", "status", "bound", "points", "time"
    row = table(
        "Chains at degree 4, with optimizers; each minimum is 0",
        *columns,
        "per variable",
        "peak memory",
    )
    for function in rosenbrock, broyden_tridiagonal:
        for sparsity in ("correlative", "both", "term")[: 3 if context.long else 2]:
            for n in CHAIN_LENGTHS:
                found = measure(prepare_chain, function, n, sparsity, limit=60)
                rate, memory = f"{1000 * found.seconds / n:.1f} ms", f"{found.megabytes:.0f} MB"
                outcome = found.value or ("stopped", "", "")
                row(function.__name__, sparsity, f"{n:,}", *outcome, found, rate, memory)


def prepare_program(n, solves):
    import sosprog as sos

    import_solvers()
    factors, coefficients = quartic(n)

    def work():
        padded = np.concatenate([[1], sos.variables("x", n)])
        program = sos.Program()
        bound = program.scalar()
        program.require(coefficients @ padded[factors].prod(axis=1) >= bound)
        built = program.build(maximize=bound)
        return built.solve().value if solves else built.sdp.size

    return work


def run_peer(context, name, n, task, limit):
    command = [context.peers, Path(__file__).with_name("peer_programs.py"), name, str(n), task]
    try:
        # The script times itself; the allowance is for its imports.
        words = subprocess.check_output(command, text=True, timeout=limit + 3).split()
    except subprocess.TimeoutExpired:
        return Measurement(limit, finished=False)
    return Measurement(float(words[-1]), value=float(words[-2]))


def programs(context):
    title = "The greatest lower bound of a dense quartic, as a program"
    row = table(title, "task", "variables", "toolkit", "time", "value", "ratio")
    for task, n in ("build", 10), ("build", 20), ("solve", 10):
        ours = measure(prepare_program, n, task == "solve", repeats=3)
        found = {"sosprog": ours}
        for name in ("drake", "sumofsquares") if context.peers else ():
            limit = 600 if context.long else min(max(300 * ours.seconds, 5), 20)
            found[name] = run_peer(context, name, n, task, limit)
        for name, timed in found.items():
            value = f"{timed.value:.5f}" if timed.finished and task == "solve" else ""
            row(task, n, name, timed, value, "" if timed is ours else timed.ratio_to(ours))


def sparse_pca_case(generator, d):
    from sosprog.problems.sparse_pca import system_a

    system, _, v = system_a(d, 4)
    samples = generator.standard_normal((40, d)) + np.outer(
        generator.standard_normal(40), np.arange(d) < 4
    )
    covariance = samples.T @ samples / 40
    return system, lambda change: -v @ (covariance * change((d, d))) @ v, 4


def quartic_case(generator, n):
    import sosprog as sos

    x = sos.variables("x", n)
    basis = sos.monomial_basis(x, 4)
    coefficients = generator.standard_normal(len(basis))
    return sos.System(x @ x <= 1), lambda change: (coefficients * change(len(basis))) @ basis, 4


def cut_case(generator, n):
    import sosprog as sos

    x, weights = sos.variables("x", n), generator.standard_normal((n, n))
    return sos.System(x**2 == 1), lambda change: x @ (weights * change((n, n))) @ x, 2


def prepare_solve(case, size, change):
    """The first solve, building included; or a second, with coefficients moved by `change`."""
    import_solvers()
    generator = np.random.default_rng(0)
    system, objective, degree = case(generator, size)
    original = objective(np.ones)
    changed = objective(lambda shape: generator.uniform(1 - change, 1 + change, shape))

    def first():
        relaxation = system.relax(minimize=original, degree=degree)
        return relaxation, relaxation.solve()

    def checked(result):
        assert result.status == "optimal"
        return result.solver

    if not change:
        return lambda: checked(first()[1])
    relaxation = first()[0]
    return lambda: checked(relaxation.with_objective(minimize=changed).solve())


def solving_again(context):
    row = table("Solving again", "problem", "change", "first", "again", "ratio")
    cases = {
        "sparse PCA, d={}, degree 4": (sparse_pca_case, 16, 28),
        "quartic on a ball, {} variables": (quartic_case, 14, 30),
        "±1 quadratic, {} variables, degree 2": (cut_case, 300, 1000),
    }
    for label, (case, *sizes) in cases.items():
        for size in sizes:
            first = measure(prepare_solve, case, size, 0, limit=60, repeats=3)
            for change in 0.01, 0.001:
                # A repeat would start solved.
                again = measure(prepare_solve, case, size, change, limit=60)
                row(label.format(size), f"{change:.1%}", first, again, first.ratio_to(again))


def run(context):
    chains(context)
    programs(context)
    solving_again(context)
