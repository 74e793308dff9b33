"""Maximise γ with p - γ a sum of squares, for a dense quartic p, in other toolkits.

    python peer_programs.py {drake,sumofsquares} VARIABLES {build,solve}

Prints the value and the seconds. Run it with a Python that has those toolkits. Each is handed the
polynomial as a table of terms, its fastest way in; imports are not timed.
"""

import itertools
import sys
import time

import numpy as np


def quartic(n):
    """Each term's four factors, where 0 stands for 1, and its coefficient."""
    factors = np.array(list(itertools.combinations_with_replacement(range(n + 1), 4)))
    coefficients = np.random.default_rng(0).uniform(-1, 1, len(factors))
    coefficients[(factors[:, 0] == factors[:, 1]) & (factors[:, 2] == factors[:, 3])] += n
    return factors, coefficients


def drake():
    from pydrake.solvers import MathematicalProgram, ScsSolver, SolverOptions
    from pydrake.symbolic import Expression, Monomial, MonomialBasis, Polynomial, Variables

    def work(exponents, coefficients, solves):
        program = MathematicalProgram()
        x = program.NewIndeterminates(exponents.shape[1], "x")
        bound = program.NewContinuousVariables(1)[0]
        terms = zip(exponents, coefficients, strict=True)
        p = Polynomial({Monomial(x, powers): Expression(value) for powers, value in terms})
        program.AddSosConstraint(p - bound, MonomialBasis(Variables(x), 2))
        program.AddLinearCost(-bound)
        if not solves:
            return np.nan
        options = SolverOptions()
        for name in "eps_abs", "eps_rel":
            options.SetOption(ScsSolver.id(), name, 1e-5)
        return -ScsSolver().Solve(program, None, options).get_optimal_cost()

    return work


def sumofsquares():
    import sympy
    from SumOfSquares import SOSProblem

    def work(exponents, coefficients, solves):
        x, bound = sympy.symbols(f"x:{exponents.shape[1]}"), sympy.Symbol("bound")
        terms = dict(zip(map(tuple, exponents.tolist()), coefficients.tolist(), strict=True))
        problem = SOSProblem()
        problem.add_sos_constraint(sympy.Poly.from_dict(terms, *x).as_expr() - bound, list(x))
        problem.set_objective("max", problem.sym_to_var(bound))
        return problem.solve(solver="cvxopt").value if solves else np.nan

    return work


if __name__ == "__main__":
    work = {"drake": drake, "sumofsquares": sumofsquares}[sys.argv[1]]()
    factors, coefficients = quartic(int(sys.argv[2]))
    exponents = (factors[:, :, None] == np.arange(1, factors.max() + 1)).sum(axis=1)
    start = time.perf_counter()
    value = work(exponents, coefficients, sys.argv[3] == "solve")
    print(value, time.perf_counter() - start)
