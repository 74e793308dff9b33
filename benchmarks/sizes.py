"""With --long: the largest size that each survey problem solves in a minute of CPU on one thread.

The search ends at a size that takes over a third of a minute, just below one that fails, or when a
row has used its CPU time.
"""

import functools
import math
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np

from .harness import measure, table

MINUTE = 60
ROW_SECONDS = 50  # once a row has solved a size and used this much, it tries no other


def clique(n, degree):
    from sosprog.problems import clique

    graph = clique.null(n)
    return lambda: clique.solve(graph, degree).result.status == "optimal"


def max_cut(n, degree):
    from sosprog.problems import max_cut

    graph = max_cut.null(n)
    return lambda: max_cut.solve(graph, degree).result.status == "optimal"


def tensor_pca(n):
    from sosprog.problems import tensor_pca

    tensor, spike = tensor_pca.planted(n, 0.3 / n)
    return lambda: (found := tensor_pca.solve(tensor)).optimal and abs(found.point @ spike) > 0.9


def matrix_completion(n):
    from sosprog.problems import matrix_completion

    observed, truth = matrix_completion.planted(n, 2, 0.3)
    return lambda: near(matrix_completion.complete(observed, 2).mean, truth)


def nuclear_norm(n):
    from sosprog.problems import matrix_completion

    observed, truth = matrix_completion.planted(n, 2, 0.3)
    return lambda: near(matrix_completion.complete_by_nuclear_norm(observed).mean, truth)


def tensor_completion(n):
    from sosprog.problems import tensor_completion

    observed, truth = tensor_completion.planted(n, 2, 0.3)
    return lambda: near(tensor_completion.complete(observed, 2).mean, truth)


def tensor_completion_as_stated(n):
    from sosprog.problems import tensor_completion

    observed, truth = tensor_completion.planted(n, 2, 0.7)
    return lambda: near(tensor_completion.complete_as_stated(observed, 2).mean, truth)


def decomposition(n):
    from sosprog.problems import tensor_decomposition

    r = 3 * n // 2
    tensor, _ = tensor_decomposition.planted(n, r, incoherent=True)
    return lambda: tensor_decomposition.decompose(tensor, r).error < 1e-4


def lifting_as_stated(n):
    from sosprog.problems import tensor_decomposition, tensors

    columns = tensors.orthonormal_columns(n, 2)
    tensor, lifted = tensors.power_sum(columns, 3), tensors.power_sum(columns, 6)
    return lambda: near(tensor_decomposition.lift_as_stated(tensor, 2).mean, lifted)


def clustering(n):
    from sosprog.problems import clustering

    points, labels = clustering.planted(n, 4, 4, 8)
    return lambda: clustering.error(clustering.cluster(points, 4).matrix, labels) < 0.1


def clustering_as_stated(n):
    from sosprog.problems import clustering

    points, labels = clustering.planted(n, 1, 2, 8)
    solve = functools.partial(clustering.cluster_as_stated, points, np.bincount(labels), 1.5)
    return lambda: clustering.error(solve().mean, labels) < 0.1


def compressed_sensing(n):
    from sosprog.problems import compressed_sensing

    matrix, y, x = compressed_sensing.planted(2 * n // 3, n, 3)
    return lambda: near(compressed_sensing.recover(matrix, y, 3).mean, x)


def xor(n):
    from sosprog.problems import xor

    instance = xor.null(n, 2 * n**2)
    return lambda: xor.refute(instance, 0.9).status == "infeasible"


def knapsack(n):
    from sosprog.problems import knapsack

    return lambda: knapsack.refute(n, 1.5).status == "infeasible"


def pseudocalibration(n):
    from sosprog.problems import clique, pseudocalibration

    graph = clique.null(n)
    return lambda: pseudocalibration.diagnose(graph, 0.5).least_eigenvalue > 0


def near(found, truth):
    return np.linalg.norm(found - truth) < 0.01 * np.linalg.norm(truth)


# The label, the problem, the first n, and the power of n that the time grows by.
ROWS = [
    ("clique in G(n, ½), degree 2", functools.partial(clique, degree=2), 669, 3),
    ("clique in G(n, ½), degree 4", functools.partial(clique, degree=4), 54, 6),
    ("max-cut of G(n, ½), degree 2", functools.partial(max_cut, degree=2), 2300, 3),
    ("max-cut of G(n, ½), degree 4", functools.partial(max_cut, degree=4), 38, 6),
    ("tensor PCA, σ = 0.3/n, degree 4", tensor_pca, 72, 6),
    ("matrix completion, r = 2, 30% seen, degree 2", matrix_completion, 2000, 3),
    ("the same by the nuclear norm", nuclear_norm, 850, 3),
    ("tensor completion, r = 2, 30% seen, degree 4", tensor_completion, 80, 6),
    ("the same as stated, 70% seen, degree 6", tensor_completion_as_stated, 12, 9),
    ("decomposition, r = 3n/2, incoherent, degree 6", decomposition, 25, 9),
    ("lifting as stated, r = 2, orthonormal, degree 12", lifting_as_stated, 3, 18),
    ("clustering, d = k = 4, separation 8, order 4", clustering, 520, 3),
    ("the same as stated, d = 1, k = 2, order 2", clustering_as_stated, 20, 6),
    ("compressed sensing, m = 2n/3, k = 3, degree 4", compressed_sensing, 33, 6),
    ("4-XOR refuted, m = 2n², ε = 0.9, degree 4", xor, 121, 6),
    ("knapsack refuted, r = 1.5, degree 6", knapsack, 75_000, 1.2),
    ("pseudocalibration, D = 2, degree 2", pseudocalibration, 110, 4),
]


def prepare(problem, n):
    import sosprog as sos

    solved = problem(n)

    def work():
        signal.setitimer(signal.ITIMER_PROF, MINUTE)  # ends the process after that much CPU time
        start = time.process_time()
        try:
            failure = None if solved() else "is not solved"
        except sos.TooLargeError:
            failure = "is refused as too large"
        except Exception as error:  # or the process's end would pass for the timer's
            failure = f"raises {type(error).__name__}"
        return time.process_time() - start, failure

    return work


def attempt(problem, n):
    """The CPU seconds and megabytes of a size, and why it failed, if it did."""
    try:
        found = measure(prepare, problem, n, limit=100 * MINUTE)
    except EOFError:
        return MINUTE, None, "takes over a minute"
    return found.value[0], found.megabytes, found.value[1]


def climb(problem, n, power):
    """The largest size solved, its time and memory, and the least size that failed."""
    low, high, best, note, spent = 0, math.inf, ("none", "", ""), "", 0.0
    while low < n < high and high > low * 2 ** (1 / power):
        seconds, megabytes, failure = attempt(problem, n)
        spent += seconds
        if failure:
            high, note = n, f"{n} {failure}"
            n = (low + high) // 2 if low else int(n * 0.4 ** (1 / power))
            if low and spent > ROW_SECONDS:
                break
            continue
        low, best = n, (n, f"{seconds:.0f} s", f"{megabytes:,.0f} MB")
        if seconds > MINUTE / 3 or spent > ROW_SECONDS:
            break
        aim = max(n + 1, round(n * min(0.55 * MINUTE / seconds, 8) ** (1 / power)))
        n = aim if aim < high else (low + high) // 2
    return *best, note


@mock.patch.dict(os.environ, OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")  # for the children
def report(rows):
    row = table("Largest size in a minute", "problem", "n", "CPU time", "memory", "limit")
    with ThreadPoolExecutor(2) as pool:  # each attempt has a process of its own
        for cells in pool.map(lambda entry: (entry[0], *climb(*entry[1:])), rows):
            row(*cells)


def run(context):
    if context.long:
        report(ROWS)
