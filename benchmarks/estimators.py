"""SVD-t against one pass over the data, and the basic SDP against CVXPY with SCS."""

import numpy as np

from .harness import measure, table

TOLERANCE = 1e-4  # SCS's default in CVXPY is 1e-5, which takes it longer


def wide_instance(d):
    from sosprog.problems.sparse_pca import spiked_wishart

    k = d // 100
    return *spiked_wishart(100, d, k, beta=k / 5, seed=1), k


def prepare_pass(d):
    samples, _, _ = wide_instance(d)
    return lambda: (samples @ samples.T).shape


def prepare_method(d, method):
    from sosprog.problems.sparse_pca import solve

    samples, planted, k = wide_instance(d)
    return lambda: abs(solve(samples=samples, k=k, method=method).vector @ planted)


def wide_data():
    columns = "d", "method", "time", "over `Y @ Y.T`", "peak memory over Y's", "correlation"
    row = table("Wide data, n=100", *columns)
    for d, methods in (10**5, ["svd-6"]), (10**6, ["svd-6", "svd-2", "diagonal-thresholding"]):
        floor = measure(prepare_pass, d, repeats=3)
        row(f"{d:,}", "`Y @ Y.T`", floor, "", f"{floor.megabytes / (8e-4 * d):.2f}x", "")
        for method in methods:
            ours = measure(prepare_method, d, method, repeats=3)
            memory = f"{ours.megabytes / (8e-4 * d):.2f}x"
            row("", method, ours, ours.ratio_to(floor), memory, f"{ours.value:.2f}")


def prepare_ours(covariance, k):
    from sosprog.problems.sparse_pca import solve_basic_sdp

    def work():
        solution = solve_basic_sdp(covariance, k, tolerance=TOLERANCE)
        assert solution.bound <= solution.value * (1 + TOLERANCE)
        return solution.bound

    return work


def prepare_cvxpy(covariance, k):
    import cvxpy

    def work():
        x = cvxpy.Variable(covariance.shape, PSD=True)
        variance = cvxpy.Maximize(cvxpy.sum(cvxpy.multiply(covariance, x)))
        constraints = [cvxpy.trace(x) == 1, cvxpy.sum(cvxpy.abs(x)) <= k]
        return cvxpy.Problem(variance, constraints).solve("SCS", eps=TOLERANCE)

    return work


def basic_sdp(context):
    from sosprog.problems.sparse_pca import spiked_wishart

    columns = "n, k, β", "sosprog", "proved bound", "CVXPY with SCS", "its value", "ratio"
    row = table(f"The basic SDP at d=200, to {TOLERANCE:g}", *columns)
    for n, k, beta in (200, 10, 3), (100, 10, 1), (200, 30, 3), (200, 5, 0), (200, 30, 0):
        covariance = np.cov(spiked_wishart(n, 200, k, beta, seed=1)[0], rowvar=False)
        ours = measure(prepare_ours, covariance, k, repeats=3)
        theirs = measure(prepare_cvxpy, covariance, k, limit=600 if context.long else 20)
        value = f"{theirs.value:.5f}" if theirs.finished else "stopped"
        row(f"{n}, {k}, {beta}", ours, f"{ours.value:.5f}", theirs, value, theirs.ratio_to(ours))


def run(context):
    wide_data()
    basic_sdp(context)
