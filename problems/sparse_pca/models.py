"""Random instances with a planted spike."""

import numpy as np

from .data import Array, check_sparsity


def spiked_wishart(n: int, d: int, k: int, beta: float, seed: int = 0) -> tuple[Array, Array]:
    """Model 1.1 without an adversary: samples Y = √β·u·v₀ᵀ + W, and the flat k-sparse v₀."""
    check_sparsity(d, k)
    generator = np.random.default_rng(seed)
    planted = np.zeros(d)
    planted[generator.choice(d, k, replace=False)] = generator.choice([-1, 1], k) / np.sqrt(k)
    signal = np.sqrt(beta) * np.outer(generator.standard_normal(n), planted)
    return signal + generator.standard_normal((n, d)), planted
