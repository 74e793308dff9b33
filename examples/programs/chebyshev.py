"""The best uniform approximation of tⁿ on [-1, 1] by a polynomial of lower degree.

The error is the Chebyshev polynomial Tₙ divided by 2ⁿ⁻¹.
"""

import sosprog as sos

n = 7
t = sos.variables("t")

program = sos.Program()
p = program.polynomial(t, n - 1)
error = program.scalar()
program.require(t**n - p <= error, given=t**2 <= 1)
program.require(t**n - p >= -error, given=t**2 <= 1)
solution = program.minimize(error)

chebyshev = solution[t**n - p] / solution[error]
print(f"least error {solution.value:.8f}, and 2^(1 - n) = {2.0 ** (1 - n):.8f}")
print(f"T{n} =", chebyshev)
