"""Find a planted clique, and prove that a random graph has none as large."""

from sosprog.problems import clique

graph, hidden = clique.planted(n=50, k=14)
found = clique.solve(graph)
print(found, found.point, sep="\n")
print("the spectral bound is", clique.spectral_bound(graph))

refutation = clique.refute(clique.null(50), k=14)
print("without the clique:", refutation.status)
print("the certificate holds:", refutation.certificate.verify())
