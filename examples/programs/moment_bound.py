"""How likely can X >= 2 be, given some moments of X?

Any polynomial above the event's indicator bounds its probability by that polynomial's mean.
From the mean and variance alone, the best bound is Cantelli's 1 / (1 + 2²). The constraints'
duals are the two parts of the worst distribution.
"""

import numpy as np

import sosprog as sos

t = sos.variables("t")
normal_moments = np.array([1, 0, 1, 0, 3])

bounds = {}
for degree in 4, 2:
    program = sos.Program()
    coefficients = program.scalar(shape=degree + 1)
    p = coefficients @ sos.monomial_basis(t, degree)
    elsewhere = program.require(p >= 0)
    event = program.require(p >= 1, given=t >= 2)
    solution = program.minimize(coefficients @ normal_moments[: degree + 1])
    bounds[degree] = solution.value
    print(f"from {degree} moments: P(X >= 2) <= {solution.value:.6f}")

worst = [(solution.dual(part), solution.expectation(part)(t)) for part in (elsewhere, event)]
for weight, place in worst:
    print(f"Cantelli's bound is met with weight {weight:.4f} at {place:.4f}")
