"""Optimal power flow on a small made-up grid: a ring of four buses, with a feeder of two more.

Voltages are e + i·f, and the power that a bus injects is quadratic in its own voltage and its
neighbours'. That makes the problem sparse. All quantities are per unit.
"""

import numpy as np

import sosprog as sos

impedances = {
    (0, 1): 0.02 + 0.10j,
    (1, 2): 0.04 + 0.15j,
    (2, 3): 0.03 + 0.12j,
    (0, 3): 0.05 + 0.20j,
    (2, 4): 0.03 + 0.08j,
    (4, 5): 0.04 + 0.10j,
}
demand = np.array([0, 0.6 + 0.2j, 0.5 + 0.1j, 0.4 + 0.2j, 0.3 + 0.1j, 0.1])
generators, loads = [0, 5], [1, 2, 3, 4]
prices, capacities = np.array([1.0, 1.1]), np.array([2.0, 1.0])

admittance = np.zeros((6, 6), dtype=complex)
for ends, impedance in impedances.items():
    admittance[np.ix_(ends, ends)] += np.array([[1, -1], [-1, 1]]) / impedance
G, B = admittance.real, admittance.imag

e, f = sos.variables("e", 6), sos.variables("f", 6)
current_real, current_imaginary = G @ e - B @ f, B @ e + G @ f
active = e * current_real + f * current_imaginary + demand.real
reactive = f * current_real - e * current_imaginary + demand.imag

grid = sos.System(
    active[loads] == 0,
    reactive[loads] == 0,
    active[generators] >= 0,
    active[generators] <= capacities,
    reactive[generators] >= -0.5,
    reactive[generators] <= 0.8,
    e**2 + f**2 >= 0.95**2,
    e**2 + f**2 <= 1.05**2,
    f[0] == 0,  # the reference angle
)
result = grid.minimize(prices @ active[generators], degree=2, sparsity="correlative")
print(result.relaxation)
print(result)

voltages = (result.points(e) + 1j * result.points(f))[-1]
print("voltage magnitudes:", abs(voltages).round(4))
print("generation:", result.points(active[generators])[-1].round(4))
