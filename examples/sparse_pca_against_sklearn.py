"""scikit-learn's SparsePCA and CertifiedSparsePCA at equal sparsity, on the breast cancer data."""

import time

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.decomposition import SparsePCA
from sklearn.preprocessing import scale

from sosprog.problems.sparse_pca import CertifiedSparsePCA


def fit(model, samples):
    """The share of variance explained, with none counted twice, and the seconds taken."""
    start = time.perf_counter()
    model.fit(samples)
    seconds = time.perf_counter() - start
    added = np.diag(np.linalg.qr(samples @ model.components_.T)[1]) ** 2
    return added.sum() / (samples**2).sum(), seconds


def compare(samples, n_components, alpha):
    """SparsePCA has a penalty rather than a sparsity, so it goes first and its counts are used."""
    theirs = SparsePCA(n_components, alpha=alpha, random_state=0)
    their_share, their_seconds = fit(theirs, samples)
    counts = np.count_nonzero(theirs.components_, axis=1).tolist()
    ours = CertifiedSparsePCA(n_components, counts, time_limit=10)
    share, seconds = fit(ours, samples)
    print(
        f"{counts!s:14}{their_share:7.1%} in {their_seconds:5.2f} s   "
        f"{share:7.1%} in {seconds:5.2f} s, gaps up to {ours.gaps_.max():.0e}"
    )
    return their_share, share


if __name__ == "__main__":
    cancer = scale(load_breast_cancer().data)
    print(f"{'nonzeros':16}{'SparsePCA':21}CertifiedSparsePCA")
    for n_components, alpha in (1, 20), (1, 17), (1, 14), (3, 18), (3, 14), (3, 10):
        compare(cancer, n_components, alpha)
