"""Upper bounds on sparse eigenvalues that need no solver."""

import numpy as np

from .data import Array


def cheap_bound(covariance: Array, k: int) -> float:
    """The top eigenvalue, or Gershgorin's bound on all k×k submatrices, whichever is less."""
    variances = np.diag(covariance)
    others = np.sort(np.abs(covariance - np.diag(variances)), axis=1)[:, ::-1]
    bound = min(
        (variances + others[:, : k - 1].sum(axis=1)).max(), np.linalg.eigvalsh(covariance)[-1]
    )
    return float(bound + 1e-14 * len(covariance) * np.abs(covariance).sum(axis=1).max())
