"""The low-rank solver: large tight relaxations, ones that are not tight, and the cost of a step."""

import numpy as np

import sosprog as sos

from .flagship import prepare_solve
from .harness import measure, table, timed

FIRST_SEED = 101  # the solver was tuned on seeds below 10


def prepare_baseline(context, covariance, k):
    baseline = context.baseline("full_scs")
    return lambda: baseline.solve(covariance, k)[0]


def flagship(context):
    spiked = context.baseline("instances").spiked
    title = "Sparse PCA at full degree 4, k=5, build plus solve"
    row = table(title, "d", "seed", "time", "memory", "bound", "SCS by hand", "its value", "ratio")
    for seed in range(FIRST_SEED, FIRST_SEED + (5 if context.long else 3)):
        covariance = spiked(20, 5, seed)[0]
        ours = measure(prepare_solve, covariance, 5, repeats=3)
        limit = 600 if context.long else 60 * ours.seconds
        theirs = measure(prepare_baseline, context, covariance, 5, limit=limit)
        row(20, seed, *described(ours), theirs, shown(theirs), theirs.ratio_to(ours))


def shown(found):
    return f"{found.value:.7g}" if found.finished else "stopped"


def described(found):
    return found, f"{found.megabytes:,.0f} MB", shown(found)


def prepare(solver, problem, *arguments):
    """`problem(*arguments)` makes the data, and gives a function from options to a result."""
    import scipy.linalg  # noqa: F401  (imports are not timed)
    import scs  # noqa: F401

    solve = problem(*arguments)

    def work():
        result = solve(solver=solver)
        assert result.status == "feasible" or (result.status == "optimal" and result.proved)
        return result.bound if result.status == "optimal" else 0.0

    return work


def binary_quadratic(folder, q, number):
    square, linear = (
        np.loadtxt(folder / f"bqp_{part}_{q}_{number}.txt", delimiter=",") for part in "Qe"
    )
    x = sos.variables("x", q)
    return lambda **options: sos.System(x**2 == 1).minimize(
        x @ square @ x + linear @ x, degree=4, **options
    )


def binary_programs(context):
    title = "Binary quadratic programs at degree 4"
    row = table(title, "q", "instance", "time", "memory", "bound", "SCS", "ratio")
    for q in 30, 60:
        for number in 1, 2, 3:
            job = binary_quadratic, context.data("pop/bqp"), q, number
            ours, against = measure(prepare, "auto", *job), ("", "")
            if q == 30 and (context.long or number == 1):
                theirs = measure(prepare, "scs", *job, limit=210 * ours.seconds)
                against = theirs, theirs.ratio_to(ours)
            row(q, number, *described(ours), *against)


def form_on_sphere(n, order):
    tensor = np.random.default_rng(FIRST_SEED).standard_normal((n,) * order)
    x = sos.variables("x", n)

    def solve(**options):
        form = tensor
        for _ in range(order):
            form = form @ x
        return sos.System(x @ x == 1).maximize(form, degree=4, **options)

    return solve


def quartic_on_sphere(n):
    x = sos.variables("x", n)
    basis = sos.monomial_basis(x, 4)
    coefficients = np.random.default_rng(FIRST_SEED).standard_normal(len(basis))
    return lambda **options: sos.System(x @ x == 1).minimize(
        coefficients @ basis, degree=4, **options
    )


def sphere(context):
    row = table("On the sphere, 40 variables, degree 4", "objective", "time", "memory", "bound")
    row("random quartic polynomial", *described(measure(prepare, "auto", quartic_on_sphere, 40)))
    if context.long:
        row(
            "null 4-tensor (not tight)", *described(measure(prepare, "auto", form_on_sphere, 40, 4))
        )


def complete_cut(n):
    x = sos.variables("x", n)
    return lambda **options: sos.System(x**2 == 1).maximize(
        (n * n - x.sum() ** 2) / 4, degree=4, **options
    )


def knapsack(n):
    x = sos.variables("x", n)
    return lambda **options: sos.System(x**2 == x, 2 * x.sum() == n).solve(degree=4, **options)


def theta(n):
    i, j = np.nonzero(np.triu(np.random.default_rng(FIRST_SEED).random((n, n)) < 0.5, 1))
    x = sos.variables("x", n)
    return lambda **options: sos.System(x**2 == x, x[i] * x[j] == 0).maximize(
        x.sum(), degree=2, **options
    )


def not_tight():
    title = "Relaxations that are not tight"
    row = table(title, "problem", "auto", "bound", "SCS", "its bound", "ratio")
    for label, *job in [
        ("max-cut of K₁₁ at degree 4", complete_cut, 11),
        ("max-cut of K₂₁ at degree 4", complete_cut, 21),
        ("knapsack with 11 items at degree 4 (feasible)", knapsack, 11),
        ("knapsack with 21 items at degree 4 (feasible)", knapsack, 21),
        ("theta of G(100, ½)", theta, 100),
        ("null 3-tensor, n=20", form_on_sphere, 20, 3),
        ("null 4-tensor, n=20", form_on_sphere, 20, 4),
    ]:
        ours = measure(prepare, "auto", *job, repeats=3)
        theirs = measure(prepare, "scs", *job, limit=10 * ours.seconds + 0.5)
        row(label, ours, shown(ours), theirs, shown(theirs), theirs.ratio_to(ours))


def least_seconds(work):
    return min(timed(work).seconds for _ in range(7))


def step_seconds(program, rank):
    """One gradient, and its products Y·Yᵀ and (S/σ + R)·Y alone, on all cores."""
    from sosprog.numerics import parallel_map
    from sosprog.sdp.backends.lowrank.lagrangian import Lagrangian

    flat = program.least_dual().astype(np.float32)
    factors = [np.full((1, stack.side, rank), 0.01, np.float32) for stack in program.stacks]
    operator = program.double.mapped(lambda part: part.single())
    point = np.concatenate(factors, axis=None)

    def products(share):
        for at, panel in (panel for part in share for panel in part.panels):
            panel.square(factors[at], flat)
            panel.times(flat, factors[at])

    with parallel_map(len(operator.shares)) as each:
        lagrangian = Lagrangian(program, operator, flat, 1.0, factors, each)
        whole = least_seconds(lambda: lagrangian.gradient(point))
        return whole, least_seconds(lambda: each(products, operator.shares))


def one_step():
    from sosprog.problems.sparse_pca import system_a
    from sosprog.sdp.backends.lowrank.scaled import ScaledProgram

    row = table("One gradient on system A", "d", "rank", "time", "its matrix products", "ratio")
    for d in 20, 40:
        system, _, v = system_a(d, 5)
        matrix = np.random.default_rng(FIRST_SEED).standard_normal((d, d))
        program = ScaledProgram(system.relax(maximize=v @ matrix @ v, degree=4).sdp)
        for rank in 8, 32, 128:
            whole, part = step_seconds(program, rank)
            row(d, rank, f"{1e3 * whole:.2f} ms", f"{1e3 * part:.2f} ms", f"{whole / part:.1f}x")


def run(context):
    if context.inputs:
        flagship(context)
        binary_programs(context)
    sphere(context)
    not_tight()
    one_step()
