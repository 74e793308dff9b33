"""The sum-of-squares facts that the sparse PCA paper relies on, proved at small sizes.

They are Facts 3.6 to 3.8 and the Hölder step of Lemma 5.5 in d'Orsi, Kothari, Novikov and Steurer,
"Sparse PCA: Algorithms, Adversarial Perturbations and Certificates".
"""

import numpy as np

import sosprog as sos
from sosprog.problems import sparse_pca

x, y = sos.variables("x", 3), sos.variables("y", 3)

# Fact 3.6, Cauchy-Schwarz. The proof that comes out is Lagrange's identity.
cauchy_schwarz = sos.prove((x @ y) ** 2 <= (x @ x) * (y @ y), degree=4).exact()
print(cauchy_schwarz)

# Fact 3.7: degree 2 proves the spectral bound, and nothing below it. This matrix has norm 4.
A = np.array([[2, 1, 1], [1, 2, 1], [1, 1, 2]])
spectral = sos.prove(x @ A @ x <= 4 * (x @ x), degree=2).exact()
too_strong = sos.prove(x @ A @ x <= 3.999 * (x @ x), degree=2)
print(spectral, too_strong, sep="\n")

# Fact 3.8, Cauchy-Schwarz for pseudo-distributions, on one that no real distribution matches.
b = sos.variables("b", 5)
E = sos.System(b**2 == b, 2 * b.sum() == 5).solve(degree=4).expectation
basis = sos.monomial_basis(b, 2)
f, g = np.random.default_rng(0).standard_normal((2, 200, len(basis))) @ basis
largest_ratio = (E(f * g) / np.sqrt(E(f * f) * E(g * g))).max()
print(f"largest E[fg] / sqrt(E[f²] E[g²]) over 200 random pairs: {largest_ratio:.3f}")

# Lemma 5.5's Hölder step at t = 2, where the variable a[i] stands for <W_i, u>².
d, k = 3, 2
system, s, _ = sparse_pca.system_a(d, k)
a = sos.variables("a", d)
holder = sos.prove((s @ a) ** 2 <= k * (a @ a), given=system, degree=4).exact()
print(f"Hölder's step is proved exactly: {holder.verify()}")
