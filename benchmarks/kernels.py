"""Large dense relaxations at degree 4, against the release that `--release` names.

Both versions build, solve and prove. Loading Numba is part of the time, as it is for users.
"""

import math
import statistics
import sys

import numpy as np

from .harness import measure, table

SEEDS = 201, 202, 203  # no solver was tuned on these


def sparse_pca(sos, d, seed):
    """System A with k=5, on the covariance of 40 samples with a spike of strength 1.5."""
    rng, spike = np.random.default_rng(seed), np.zeros(d)
    spike[rng.choice(d, 5, replace=False)] = rng.choice([-1, 1], 5) / np.sqrt(5)
    samples = np.sqrt(1.5) * np.outer(rng.standard_normal(40), spike)
    samples += rng.standard_normal((40, d))
    s, v = sos.variables("s", d), sos.variables("v", d)
    system = sos.System(s**2 == s, s * v == v, s.sum() == 5, v @ v == 1)
    return system.maximize(v @ (samples.T @ samples / 40) @ v, degree=4)


def binary_program(sos, q, seed):
    """A quadratic with standard normal coefficients, over signs."""
    rng, x = np.random.default_rng(seed), sos.variables("x", q)
    objective = x @ rng.standard_normal((q, q)) @ x + rng.standard_normal(q) @ x
    return sos.System(x**2 == 1).minimize(objective, degree=4)


def prepare(release, problem, size, seed):
    if release is not None:
        sys.path.insert(0, str(release))
    import scipy.linalg  # noqa: F401  (imports are not timed)

    import sosprog as sos

    def work():
        result = problem(sos, size, seed)
        assert (result.status, result.proved) == ("optimal", True)
        return result.bound

    return work


def against_release(release):
    columns = "problem", "size", "times", "memory", "the release's", "its memory", "ratios", "mean"
    row = table("Against the release", *columns)
    for problem, sizes in (sparse_pca, (20, 30, 40, 50)), (binary_program, (30, 45, 60)):
        for size in sizes:
            repeats = 3 if size == sizes[0] else 1
            pairs = [
                [
                    measure(prepare, root, problem, size, s, repeats=repeats)
                    for root in (None, release)
                ]
                for s in SEEDS
            ]
            assert all(math.isclose(a.value, b.value, rel_tol=2e-5) for a, b in pairs)
            cells = []
            for runs in zip(*pairs, strict=True):
                cells += [", ".join(map(str, runs)), f"{max(r.megabytes for r in runs):,.0f} MB"]
            mean = statistics.geometric_mean(old.seconds / new.seconds for new, old in pairs)
            ratios = ", ".join(old.ratio_to(new) for new, old in pairs)
            row(problem.__name__, size, *cells, ratios, f"{mean:.2f}x")


def largest():
    row = table("Size 100", "problem", "time", "memory", "bound")
    for problem, limit in (sparse_pca, 1200), (binary_program, 330):
        found = measure(prepare, None, problem, 100, SEEDS[0], limit=limit)
        row(problem.__name__, found, f"{found.megabytes:,.0f} MB", found.value)


def run(context):
    if context.release:
        against_release(context.release)
    if context.long:
        largest()
