"""A shallow dip in a curved valley, under a penalty whose terms cancel, is not overlooked.

Each polynomial is a sum of nonnegative parts that all vanish at `point`, so its minimum is 0.
"""

from fractions import Fraction

import numpy as np
import pytest

import sosprog as sos
from sosprog.local import LocalProblem, lowest_point
from sosprog.system import Chart

x = sos.variables("x", 3)
TOLERANCE = Fraction(1, 10**5)


def plateau(t):
    """Level at t = 0, where it is 1, and zero at t = 1."""
    return (t - 1) ** 2 * (3 * t**2 + 2 * t + 1)


def two_dips(t):
    """A local minimum of about 1/20 near t = 0, and zero at t = 1."""
    return (t - 1) ** 2 * (t**2 + Fraction(1, 20))


def valley(point, weight, depth, floor, partner):
    """The polynomial, and the curve x[0]·partner(x) = constant along which it is low."""
    point = [Fraction(c) for c in point]
    curve = x[0] * partner(x) - point[0] * partner(point)
    along = floor(x[1] / point[1]) + (x[2] / point[2] - 1) ** 2
    return Fraction(weight) * curve**2 + Fraction(depth) * along, curve


def shifted(v):
    return v[1] + 1


def summed(v):
    return v[1] + v[2]


def test_the_best_bound_does_not_stop_on_a_plateau():
    polynomial, curve = valley((-1, -10, "-0.003"), 1000, "0.001", plateau, shifted)
    program = sos.Program()
    bound = program.scalar()
    program.require(polynomial >= bound, given=[curve >= 0, x[1] <= 0], degree=4)
    solution = program.maximize(bound)
    assert solution.status == "optimal"
    assert abs(Fraction(solution[bound])) <= TOLERANCE


@pytest.mark.parametrize(
    ("point", "weight", "depth", "floor", "is_one_sided"),
    [
        (("0.001", 2, -300), 25 * 10**7, "0.001", two_dips, False),
        ((-1, 20, "-0.03"), "2.5", "0.01", plateau, True),  # retries move far from the origin
    ],
)
def test_a_margin_that_the_dip_breaks_is_not_feasible(point, weight, depth, floor, is_one_sided):
    polynomial, curve = valley(point, weight, depth, floor, summed)
    given = [curve >= 0, x[1] >= 0] if is_one_sided else [x[1] >= -Fraction(1, 10**11)]
    program = sos.Program()
    slope = program.scalar()
    program.require(polynomial >= Fraction(depth) / 2 + slope * x[0] ** 2, given, degree=4)
    program.require(slope >= 0)
    assert not program.solve().is_feasible


@pytest.mark.parametrize("floor", [plateau, two_dips])
@pytest.mark.parametrize("exponents", [(0, 0, 0), (-6, 8, 3), (-20, 10, 20)])
def test_local_search_finds_the_dip_in_any_units(floor, exponents):
    polynomial, _ = valley((2, 30, -5), 1000, "0.001", floor, summed)
    chart = Chart(np.zeros(4), 2.0 ** np.array([0, *exponents]))
    found = lowest_point(LocalProblem.of(sos.System(), polynomial, chart, x.space))
    assert 0 <= found.cost <= TOLERANCE


def test_fitted_units_leave_an_equation_s_constant_alone():
    curve = x[0] * summed(x) + 202
    t, u = -x[1] / 100, -x[2]
    program = sos.Program()
    bound = program.scalar()
    polynomial = curve**2 / 10**5 + 1000 * ((t - u) ** 2 + (u - 1) ** 2)
    tight = program.require(polynomial >= bound, given=curve == 0, degree=4)
    (claim,) = program.build(maximize=bound)._formulation.claims
    assert claim.chart.scale[0] == 1
    solution = program.maximize(bound)
    assert solution.value == pytest.approx(0, abs=1e-5)
    assert solution.expectation(tight)(x[1:]) == pytest.approx([-100, -1], rel=1e-3)
