"""Clique and max-cut on public graphs, and max-cut on G1 against CVXPY with SCS."""

import math

import numpy as np

from .harness import measure, table

# Lovász's theta, and the value of the Goemans–Williamson SDP, as listed with the data.
DEGREE_2 = {
    "johnson8-2-4.clq": 4.0,
    "MANN_a9.clq": 17.47503,
    "hamming6-4.clq": 5.33333,
    "johnson8-4-4.clq": 14.0,
    "C125.9.clq": 37.80529,
    "keller4.clq": 14.01224,
    "brock200_2.clq": 14.22721,
    "san200_0.7_1.clq": 30.0,
    "g05_60.0": 550.04542,
    "g05_60.1": 543.11393,
    "g05_60.2": 543.17666,
    "g05_80.0": 950.92086,
    "g05_100.4": 1468.79895,
    "pm1s_80.0": 90.28745,
    "pm1d_80.0": 269.97309,
    "G1.txt": 12083.1977,
    "G11.txt": 629.1648,
}
OPTIMA = {"MANN_a9.clq": 16, "g05_60.0": 536}
TARGET = 10  # times faster than CVXPY with SCS


def prepare_graph(path, degree, time_limit=None):
    from sosprog.problems import clique, graphs, max_cut

    cliques = path.suffix == ".clq"
    graph = (graphs.read_dimacs if cliques else graphs.read_edge_list)(path)

    def work():
        found = (clique if cliques else max_cut).solve(graph, degree, time_limit=time_limit)
        return found.value, found.bound if found.proved else math.inf

    return work


def prepare_cvxpy(path):
    import cvxpy

    from sosprog.problems.graphs import read_edge_list

    weights = read_edge_list(path)
    laplacian = np.diag(weights.sum(axis=1)) - weights

    def work():
        gram = cvxpy.Variable(weights.shape, PSD=True)
        goal = cvxpy.Maximize(cvxpy.sum(cvxpy.multiply(laplacian, gram)) / 4)
        return cvxpy.Problem(goal, [cvxpy.diag(gram) == 1]).solve(solver="SCS")

    return work


def degree_2(context):
    columns = "graph", "rounded", "proved bound", "listed", "relative excess", "time"
    row = table("Degree 2 on public graphs", *columns)
    for name, listed in DEGREE_2.items():
        found = measure(prepare_graph, context.data(f"graphs/{name}"), 2)
        value, bound = found.value or (math.nan, math.inf)
        row(name, f"{value:g}", f"{bound:.5f}", listed, f"{bound / listed - 1:.0e}", found)


def degree_4(context):
    row = table("Degree 4", "graph", "optimum", "rounded", "proved bound", "gap closed", "time")
    for name, optimum in OPTIMA.items():
        limit = 500 if context.long else 50
        found = measure(prepare_graph, context.data(f"graphs/{name}"), 4, limit)
        value, bound = found.value or (math.nan, math.inf)
        row(
            name, optimum, f"{value:g}", f"{bound:.4f}", "yes" if bound < value + 1 else "no", found
        )


def against_cvxpy(context):
    row = table("Max-cut on G1 at degree 2", "program", "time", "value", "ratio")
    path = context.data("graphs/G1.txt")
    ours = measure(prepare_graph, path, 2, repeats=3)
    row("sosprog, with a proved bound and a rounded cut", ours, f"{ours.value[1]:.3f}", "")
    limit = 3600 if context.long else max(30, 1.5 * TARGET * ours.seconds)
    theirs = measure(prepare_cvxpy, path, limit=limit)
    value = f"{theirs.value:.3f}" if theirs.finished else "stopped"
    row("CVXPY with SCS, at its defaults", theirs, value, theirs.ratio_to(ours))


def run(context):
    if context.inputs:
        degree_2(context)
        against_cvxpy(context)
        degree_4(context)
