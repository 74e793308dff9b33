"""Complete a 3-tensor of rank 2. The variance tells whether enough entries were seen."""

import numpy as np

from sosprog.problems import tensor_completion

for fraction in (0.1, 0.5):
    observed, tensor = tensor_completion.planted(n=10, r=2, fraction=fraction)
    found = tensor_completion.complete(observed, r=2)
    error = np.linalg.norm(found.mean - tensor)
    print(f"{fraction:.0%} seen: variance {found.variance:.1e}, true error {error:.1e}")
