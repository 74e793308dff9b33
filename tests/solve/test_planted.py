"""No claim about a planted optimum is false, at any scale."""

import operator
from fractions import Fraction

import pytest
from solve.planted import Planted, ask_program, outcome, planted

import sosprog as sos


@pytest.mark.parametrize("first", range(0, 60, 20))
def test_claims_hold_in_exact_arithmetic_and_most_are_answered(first):
    said = {seed: outcome(seed)[1] for seed in range(first, first + 20)}
    assert not {seed: text for seed, text in said.items() if text.startswith("wrong")}
    assert sum(text == "undecided" for text in said.values()) <= 4


@pytest.mark.parametrize("seed", [1402, 1695, 12750, 19302])
def test_a_minimum_at_a_tiny_scale_and_terms_that_rounding_hides(seed):
    assert not outcome(seed)[1].startswith("wrong")


@pytest.mark.parametrize("seed", [17434, 18250, 20076, 20173])
def test_a_program_ignores_terms_that_an_equality_makes_constant(seed):
    assert ask_program(planted(seed)) == "right"


@pytest.mark.parametrize("seed", [20005, 20064, 20067, 20102])
def test_a_program_with_a_huge_coefficient_on_a_boolean_variable(seed):
    assert ask_program(planted(seed)).startswith("right")


@pytest.mark.parametrize("relation", [None, operator.ge, operator.le])
def test_a_program_sees_a_minimum_beside_tiny_terms(relation):
    x, point = sos.variables("x", 3), [Fraction(1, 10**4), Fraction(2, 10**5), Fraction(1, 10**5)]
    product, t, u = x[0] * x[1] - point[0] * point[1], x[1] / point[1], x[2] / point[2]
    given = [relation(product, 0)] if relation else []
    objective = product**2 / 10**6 + ((t * u - 1) ** 2 + (t - u) ** 2) / 100 + 3
    problem = Planted(x, given, objective, 4, point, Fraction(3))
    assert ask_program(problem).startswith("right")
