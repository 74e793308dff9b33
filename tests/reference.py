"""Slow, plain versions of what sosprog does, sharing no code with it."""

import itertools

import cvxpy
import numpy as np
import sympy


def plain_relaxation(objective, equalities, inequalities, symbols, degree):
    """The value of the unreduced moment relaxation of a minimisation, from SymPy expressions."""

    def exponents(limit):
        every = itertools.product(range(limit + 1), repeat=len(symbols))
        return [np.array(e) for e in every if sum(e) <= limit]

    index = {tuple(e): at for at, e in enumerate(exponents(degree))}
    y = cvxpy.Variable(len(index))

    def moments(polynomial, shifts):
        matrix = np.zeros((len(shifts), len(index)))
        for monomial, coefficient in polynomial.terms():
            for row, shift in enumerate(shifts):
                matrix[row, index[tuple(shift + monomial)]] += float(coefficient)
        return matrix @ y

    constraints = [y[0] == 1]
    for h in (sympy.Poly(h, *symbols) for h in equalities):
        constraints.append(moments(h, exponents(degree - h.total_degree())) == 0)
    for g in (sympy.Poly(g, *symbols) for g in [1, *inequalities]):
        basis = exponents((degree - g.total_degree()) // 2)
        entries = moments(g, [a + b for a in basis for b in basis])
        constraints.append(cvxpy.reshape(entries, (len(basis),) * 2, order="C") >> 0)
    cost = moments(sympy.Poly(objective, *symbols), exponents(0))[0]
    return cvxpy.Problem(cvxpy.Minimize(cost), constraints).solve("SCS", eps=1e-7)


def sparse_eigenvalue(matrix, k):
    """The largest eigenvalue of any k×k principal submatrix."""
    supports = np.array(list(itertools.combinations(range(len(matrix)), k)))
    return np.linalg.eigvalsh(matrix[supports[:, :, None], supports[:, None]])[:, -1].max()


def random_expression(generator, symbols, degree, terms=5):
    """A SymPy polynomial with small integer coefficients."""
    factors = [1, *symbols]
    return sympy.Add(
        *(
            int(generator.integers(-4, 5)) * sympy.Mul(*generator.choice(factors, degree))
            for _ in range(terms)
        )
    )


def noise_covariance(d, seed, n=12):
    """A sample covariance with no spike, on which relaxations are at their weakest."""
    samples = np.random.default_rng(seed).standard_normal((n, d))
    return samples.T @ samples / n
