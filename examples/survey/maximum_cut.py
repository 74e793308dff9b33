"""Goemans and Williamson's bound on a random graph, and degree 4 closing its gap."""

from sosprog.problems import max_cut

graph = max_cut.null(n=20)
found = {degree: max_cut.solve(graph, degree) for degree in (2, 4)}
for degree, solution in found.items():
    print(f"degree {degree}: {solution}")
