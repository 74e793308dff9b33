"""Degree 2 with sparse data: against a mixing method by hand, and against the dense relaxation.

Each time covers writing the polynomials, solving and proving. The mixing method is sparse_cut.py
in the folder of `--inputs`. It needs Numba, and its time leaves out compiling.
"""

import numpy as np
import scipy.sparse

import sosprog as sos

from .harness import measure, table

SEED = 401  # the solver was tuned on seeds below 10
DENSE_LIMIT = 20.0


def random_edges(n, degree, rng):
    i, j = rng.integers(0, n, (2, degree * n // 2))
    return i[i != j], j[i != j]


def graph(n, rng):
    i, j = random_edges(n, 5, rng)
    half = scipy.sparse.coo_array((np.ones(len(i)), (i, j)), (n, n))
    return (half + half.T).tocsr()


def max_cut(n, rng):
    weights, x = graph(n, rng), sos.variables("x", n)
    return sos.System(x**2 == 1), (weights.sum() - x @ weights @ x) / 4


def torus(n, rng):
    """Max-cut on a toroidal grid of 100 rows, with weights ±1."""
    x, weights = sos.variables("x", (100, n // 100)), rng.choice([-1, 1], (2, 100, n // 100))
    cuts = (weights[axis] * (1 - x * np.roll(x, 1, axis)) / 2 for axis in (0, 1))
    return sos.System(x**2 == 1), sum(cuts).sum()


def block_model(n, rng):
    """Bisection, where a vertex has 4 neighbours on its own side and 1 across, on average."""
    (i, j), x = random_edges(n, 8, rng), sos.variables("x", n)
    is_kept = (i % 2 == j % 2) | (rng.random(len(i)) < 1 / 4)
    return sos.System(x**2 == 1, x.sum() == 0), x[i[is_kept]] @ x[j[is_kept]]


def completion(n, rng):
    """Least nuclear norm, for a square matrix of rank 3 with 40 entries seen in each row."""
    side = n // 2
    left, right = rng.standard_normal((2, side, 3))
    i, j = np.divmod(rng.choice(side**2, 40 * side, replace=False), side)
    u, v = sos.variables("u", side), sos.variables("v", side)
    return sos.System(u[i] * v[j] == (left[i] * right[j]).sum(axis=1)), -(u @ u + v @ v) / 2


def theta(n, rng):
    (i, j), x = random_edges(n, 5, rng), sos.variables("x", n)
    return sos.System(x**2 == x, x[i] * x[j] == 0), x.sum()


def synchronisation(n, rng):
    """Angles from noisy differences, 10 for each."""
    angles, (i, j) = rng.uniform(0, 2 * np.pi, n // 2), random_edges(n // 2, 10, rng)
    seen = angles[i] - angles[j] + rng.standard_normal(len(i)) / 2
    c, s = sos.variables("c", n // 2), sos.variables("s", n // 2)
    fit = np.cos(seen) @ (c[i] * c[j] + s[i] * s[j]) + np.sin(seen) @ (s[i] * c[j] - c[i] * s[j])
    return sos.System(c**2 + s**2 == 1), fit


def prepare(problem, n, seed, solver="auto"):
    import scipy.linalg  # noqa: F401  (imports are not timed)

    def work():
        system, objective = problem(n, np.random.default_rng(seed))
        result = system.maximize(objective, degree=2, solver=solver)
        return result.status == "optimal" and result.proved, result.bound

    return work


def prepare_by_hand(context, n, seed):
    baseline = context.baseline("sparse_cut")
    baseline.bound(graph(10, np.random.default_rng(seed)))

    def work():
        try:
            return True, baseline.bound(graph(n, np.random.default_rng(seed)))
        except np.linalg.LinAlgError:
            return False, np.nan

    return work


def described(found):
    return f"{found}{' (not proved)' if found.finished and not found.value[0] else ''}"


def run(context):
    if context.inputs is not None:
        columns = "seed", "sosprog", "bound", "mixing method", "bound", "its time / ours"
        row = table("Max-cut on 5,000 vertices of mean degree 5", *columns)
        for seed in range(SEED, SEED + 3):
            ours = measure(prepare, max_cut, 5000, seed, repeats=3)
            theirs = measure(prepare_by_hand, context, 5000, seed, repeats=3)
            bounds = (f"{found.value[1]:.2f}" for found in (ours, theirs))
            row(
                seed,
                described(ours),
                next(bounds),
                described(theirs),
                *bounds,
                theirs.ratio_to(ours),
            )

    row = table("Against the dense relaxation", "problem", "variables", "factor", "dense", "ratio")
    for problem in max_cut, block_model, completion, theta, synchronisation:
        if context.long or problem in (block_model, completion):
            ours = measure(prepare, problem, 2000, SEED)
            dense = measure(prepare, problem, 2000, SEED, "lowrank", limit=DENSE_LIMIT)
            row(problem.__name__, "2,000", described(ours), described(dense), dense.ratio_to(ours))

    row = table("Large sparse problems", "problem", "variables", "time", "peak memory")
    for problem in max_cut, torus, block_model, completion, theta, synchronisation:
        for n in (5000, 20_000)[: 1 + (context.long or problem is not theta)]:
            ours = measure(prepare, problem, n, SEED, limit=120)
            row(problem.__name__, f"{n:,}", described(ours), f"{ours.megabytes:,.0f} MB")
