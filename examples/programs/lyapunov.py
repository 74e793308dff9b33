"""A Lyapunov function for the Moore-Greitzer model of a jet engine's compressor.

No quadratic shows that the origin attracts every state, and a quartic does.
"""

import numpy as np
from scipy.integrate import solve_ivp

import sosprog as sos

x = sos.variables("x", 2)
field = sos.array([-x[1] - 1.5 * x[0] ** 2 - 0.5 * x[0] ** 3, 3 * x[0] - x[1]])

solutions = {}
for degree in 2, 4:
    program = sos.Program()
    V = program.polynomial(x, degree, "V", min_degree=2)
    program.require(V >= x @ x)
    program.require(V.diff(x) @ field <= -(x @ x))
    solutions[degree] = program.solve()
    print(f"degree {degree}: {solutions[degree].status}")

lyapunov = solutions[4]["V"]
print("V =", lyapunov)

path = solve_ivp(lambda _, state: field(x=state), (0, 6), [3, -4], rtol=1e-6).y.T
along_path = lyapunov(x=path)
print("V falls along a simulated path:", bool((np.diff(along_path) < 0).all()))
