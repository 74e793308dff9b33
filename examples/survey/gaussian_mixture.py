"""Cluster a mixture of Gaussians, and prove that one wide Gaussian has no such clusters."""

from sosprog.problems import clustering

points, labels = clustering.planted(n=30, d=3, k=3, separation=8)
found = clustering.cluster(points, k=3)
print(f"{found}, with error {clustering.error(found.matrix, labels):.1e}")

refutation = clustering.refute(clustering.null(n=30, d=3, k=3, separation=8), k=3, bound=2)
print("one Gaussian:", refutation.status)
