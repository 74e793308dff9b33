"""A new system from scratch: the largest independent set of the Petersen graph."""

import numpy as np

import sosprog as sos

ring = np.arange(5)
i = np.concatenate([ring, ring, 5 + ring])
j = np.concatenate([(ring + 1) % 5, 5 + ring, 5 + (ring + 2) % 5])

x = sos.variables("x", 10)
independent = sos.System(boolean=x**2 == x, no_edge=x[i] * x[j] == 0)

bounds = {degree: independent.maximize(x.sum(), degree=degree).bound for degree in (2, 4)}
print("proved upper bounds by degree:", bounds)

# The optimal sets are symmetric, so Ẽ[x] blends them. A slight preference picks one out.
preference = 1 + np.random.default_rng(0).uniform(0, 0.01, 10)
E = independent.maximize(preference @ x, degree=4).expectation
chosen = np.flatnonzero(E(x) > 0.5)
print("an independent set of that size:", chosen)
