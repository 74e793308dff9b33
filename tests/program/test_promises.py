"""No answer is false: each is judged in exact arithmetic against a planted zero or optimum."""

from fractions import Fraction

import numpy as np
import pytest

import sosprog as sos

x, b = sos.variables("x", 2), sos.variables("b", 5)
TOLERANCE = Fraction(1, 10**5)


def planted(seed):
    """A polynomial whose least value on a set is 0, with roots and boxes from 1e-6 to 1e9."""
    generator = np.random.default_rng(seed)

    def size(low=-6, high=9):
        return int(generator.integers(1, 10)) * Fraction(10) ** int(generator.integers(low, high))

    root, other, u, v = size(), size(), x[0], x[1]
    loose = [x**2 <= (max(root, other) * (1 + size(0, 3))) ** 2] * int(generator.integers(2))
    weights = generator.permutation(5) + 1
    return [
        ((u**2 - root**2) ** 2 + (u - root) ** 2, loose),
        ((u - root) ** 2 + size() * (v - other) ** 2, loose),
        ((v - u**2) ** 2 + (1 - u / size(-2, 3)) ** 2, []),
        ((u * v - root * other) ** 2 + (u - root) ** 2, loose),
        (size() * (b.sum() - 2) ** 2 * 100 + (b @ weights - 3) * Fraction(1, 10**5), [b**2 == b]),
        (size(0) * (b.sum() - 2) ** 2 * 9 + b @ weights - 3, [b**2 == b]),
        (size() * (u - root) * (1 + v**2), [u >= root]),
        ((u**2 - root**2) ** 2 + size() * (v - other) ** 2, [u**2 == root**2]),
    ][seed % 8]


def answers(seed):
    """Whether the best bound, and the claim of a positive minimum, were decided."""
    polynomial, given = planted(seed)
    program = sos.Program()
    bound = program.scalar()
    program.require(polynomial >= bound, given)
    best = program.maximize(bound)
    assert best.status in ("optimal", "feasible", "undecided", "infeasible")
    if best.is_feasible:
        assert Fraction(best.value) <= (0 if best.proved else TOLERANCE)

    program = sos.Program()
    program.require(polynomial >= [3 * TOLERANCE, Fraction(1, 10)][seed // 8 % 2], given)
    false = program.solve()
    assert not false.is_feasible
    return best, false


@pytest.mark.parametrize("seed", [*range(16), 251])
def test_no_value_passes_a_planted_minimum(seed):
    answers(seed)


@pytest.mark.parametrize(
    ("polynomial", "given", "least"),
    [
        ((x[1] - x[0] ** 2) ** 2 + (1 - x[0] / 100) ** 2, [], 0),
        ((x[0] ** 2 - 10**6) ** 2 + (x[0] - 1000) ** 2, [], 0),
        ((x[0] ** 2 - 10**8) ** 2 - 1, [x[0] ** 2 == 10**8], -1),
        (x @ x - 2 * x[0], [x**2 <= 10**16], -1),
    ],
)
def test_a_far_minimum_or_a_loose_box_costs_no_accuracy(polynomial, given, least):
    program = sos.Program()
    bound = program.scalar()
    program.require(polynomial >= bound, given)
    solution = program.maximize(bound)
    assert (solution.status, solution.value) == ("optimal", pytest.approx(least, abs=1e-5))
    program.require(bound >= least + Fraction(1, 10))
    assert not program.solve().is_feasible


@pytest.mark.parametrize("slope", [10**3, 10**6, 10**8])
def test_a_claim_that_fails_only_far_away_is_not_feasible(slope):
    program = sos.Program()
    program.require(1 + (x[0] - x[1]) ** 2 + x[0] / slope >= 0)
    assert not program.solve().is_feasible


@pytest.mark.parametrize("reach", [10**6, 10**10])
def test_no_lyapunov_function_for_a_field_that_escapes_along_a_line(reach):
    pull = (x[0] - x[1]) ** 3
    program = sos.Program()
    V = program.polynomial(x, 2, min_degree=2)
    program.require(V >= x @ x)
    program.require(V.diff(x) @ (sos.array([-pull, pull]) - x + x**3 / reach) <= -(x @ x) / 10**6)
    assert not program.solve().is_feasible


@pytest.mark.parametrize("size", [10**6, 10**9])
@pytest.mark.parametrize("as_matrix", [False, True])
def test_linear_constraints_hold_in_the_user_s_units(size, as_matrix):
    program = sos.Program()
    a = program.scalar()
    program.require(sos.array([[a - size, 1], [1, 1]]) >> 0 if as_matrix else a >= size + 1)
    assert program.minimize(a)[a] >= size + 1 - 1e-5 - 1e-12 * size
    program.require(a <= size)
    assert not program.solve().is_feasible


def test_a_proved_solution_satisfies_its_constraints_exactly():
    program = sos.Program()
    a, c = program.scalar(), program.scalar()
    program.require(x[0] ** 2 / 3 + a * x[0] + c >= 0)
    solution = program.maximize(a - c)
    assert (solution.status, solution.proved) == ("optimal", True)
    assert Fraction(solution[a]) ** 2 <= 4 * Fraction(solution[c]) / 3
    assert solution.value == pytest.approx(1 / 3)


def test_an_undecided_program_has_a_candidate_with_its_violations():
    """Floats cannot resolve the minimum, 3, beside this penalty."""
    program = sos.Program()
    bound = program.scalar("bound")
    cost = 10**10 * (b.sum() / 2 - 2) ** 2 + b @ [1, 2, 3, 4, 5] / 2
    below, high = program.require(cost >= bound, b**2 == 2 * b), program.require(bound >= 4)
    solution = program.solve()
    assert solution.status == "undecided"
    with pytest.raises(sos.NoSolutionError, match="candidate"):
        solution[bound]
    candidate = solution.candidate
    assert candidate["bound"] == candidate[bound]
    assert candidate.violation(high) == pytest.approx(max(4 - candidate[bound], 0))
    assert candidate.violations[below] <= max(candidate[bound] - 3, 0) + 1e-9
    assert max(candidate.violations.values()) > 0
    assert sos.Program().solve().candidate is None


def test_the_chosen_solver_is_called_at_any_tolerance():
    program = sos.Program()
    bound = program.scalar()
    program.require(x[0] ** 2 - 2 * x[0] >= bound)
    solution = program.maximize(bound, solver="scs", tolerance=1e-9)
    assert (solution.solver, solution.value) == ("scs", pytest.approx(-1, abs=1e-8))


def test_a_system_refuses_a_program_s_unknowns():
    g = sos.Program().matrix(1, "g", psd=True)[0, 0]
    for system, objective in (sos.System(x[0] ** 2 <= g), x[0]), (sos.System(x**2 <= 1), g):
        with pytest.raises(ValueError, match="'g' is an unknown of a Program"):
            system.minimize(objective)
    assert sos.System(x**2 <= 1).minimize(x[0] + g - g).bound == pytest.approx(-1, abs=1e-4)


@pytest.mark.parametrize("solver", ["scs", "clarabel"])
def test_an_identity_holds_to_rounding_whatever_the_solver(solver):
    program = sos.Program()
    p, q = program.polynomial(x[0], 3), program.polynomial(x[0], 3)
    program.require(p + q / 3 == x[0] ** 3 + 1)
    program.require(sos.array([p, -p]) <= 2, given=x[0] ** 2 <= 1)
    solution = program.maximize(p.substitute(x=[2, 0]), solver=solver)
    assert solution.value == pytest.approx(2 * 26, rel=1e-4)  # Chebyshev's polynomial at 2
    assert solution[p + q / 3](x=[1000, 0]) == pytest.approx(10**9 + 1, rel=1e-10)
