"""Complete a projector of rank 2 from 60% of its entries, in three ways."""

import numpy as np

from sosprog.problems import matrix_completion

observed, projector = matrix_completion.planted(n=24, r=2, fraction=0.6)
completions = {
    "Theorem 2.2": matrix_completion.complete(observed, r=2).mean,
    "nuclear norm": matrix_completion.complete_by_nuclear_norm(observed).mean,
    "spectral": matrix_completion.spectral_completion(observed, r=2),
}
errors = {name: np.linalg.norm(matrix - projector) for name, matrix in completions.items()}
for name, error in errors.items():
    print(f"{name}: error {error:.1e}")
