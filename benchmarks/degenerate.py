"""Large relaxations that are degenerate or not tight, against CVXPY with SCS.

Both sides build and solve. A matrix problem is written by hand for CVXPY; a polynomial one is our
export, whose building is not timed. SCS gets the loosest of its tolerances 1e-5, 1e-6 and 1e-7 at
which its answer meets ours: a value and constraints that are right to 1e-5.
"""

import numpy as np

import sosprog as sos

from .harness import measure, table

SEED = 734  # no solver was tuned on this seed
TOLERANCE = 1e-5
LIMIT = 20


def random_graph(size, density, rng):
    return np.nonzero(np.triu(rng.random((size, size)) < density, 1))


# A matrix problem is a cost C, and the constraints on Z ⪰ 0 under which ⟨C, Z⟩ is minimised.


def k_means(rng, size=150):
    """Peng and Wei's relaxation, on three clouds that overlap."""
    points = rng.standard_normal((size, 4)) + 3 * np.eye(4)[np.arange(size) % 3]
    distances = ((points[:, None] - points) ** 2).sum(-1)
    return distances / 2, lambda Z: [Z >= 0, Z @ np.ones(size) == 1, Z.trace() == 3]


def schrijver_theta(rng, size=150):
    edges = random_graph(size, 0.2, rng)
    return -np.ones((size, size)), lambda Z: [Z >= 0, Z[edges] == 0, Z.trace() == 1]


def max_three_cut(rng, size=120):
    """Frieze and Jerrum's relaxation."""
    weights, diagonal = np.zeros((size, size)), np.diag_indices(size)
    weights[random_graph(size, 0.3, rng)] = 1
    return weights + weights.T, lambda Z: [Z >= -0.5, Z[diagonal] == 1]


def communities(rng, size=120):
    """Amini and Levina's relaxation for four equal communities, below the threshold of recovery."""
    labels, diagonal = np.arange(size) % 4, np.diag_indices(size)
    edges = np.triu(rng.random((size, size)) < np.where(labels[:, None] == labels, 0.3, 0.1), 1)
    return -1.0 * (edges + edges.T), lambda Z: [
        Z >= 0,
        Z[diagonal] == 1,
        Z @ np.ones(size) == size / 4,
    ]


def as_program(cost, constraints, **options):
    program = sos.Program()
    Z = program.matrix(len(cost), psd=True)
    for constraint in constraints(Z):
        program.require(constraint)
    solution = program.minimize((cost * Z).sum(), **options)
    return solution.status == "optimal", solution.value


def as_system(cost, constraints, **options):
    z = sos.variables("z", len(cost))
    *linear, last = constraints(sos.outer(z, z))
    system = sos.System(*(constraint.in_expectation() for constraint in linear), last)
    return solved(system, z @ cost @ z, 2, **options)


def matrix_in_cvxpy(cost, constraints):
    import cvxpy

    Z = cvxpy.Variable(cost.shape, PSD=True)
    return cvxpy.Problem(cvxpy.Minimize(cvxpy.sum(cvxpy.multiply(cost, Z))), constraints(Z))


# A polynomial problem is a system, an objective to minimise, and a degree.


def assignment(rng, size=10):
    """The doubly nonnegative relaxation of a quadratic assignment problem."""
    flows, lengths = (np.triu(rng.integers(0, 10, (size, size)), 1) for _ in range(2))
    X = sos.variables("X", (size, size))
    x, others = X.ravel(), ~np.eye(size, dtype=bool)
    system = sos.System(
        X**2 == X,
        X.sum(axis=0) == 1,
        X.sum(axis=1) == 1,
        (X[:, :, None] * X[:, None, :])[:, others] == 0,
        (X[:, None, :] * X[None, :, :])[others] == 0,
        sos.outer(x, x)[np.triu_indices(size**2, 1)] >= 0,
    )
    return system, x @ np.kron(flows + flows.T, lengths + lengths.T) @ x, 2


def binary_quadratic(rng, size=80):
    """Shor's relaxation with McCormick's inequalities."""
    x, form = sos.variables("x", size), rng.integers(-50, 51, (size, size))
    pairs = np.triu_indices(size, 1)
    products = (sos.outer(a, b)[pairs] >= 0 for a in (x, 1 - x) for b in (x, 1 - x))
    return sos.System(x**2 == x, *products), x @ form @ x, 2


def tensor_norm(rng, size=18):
    """The quartic form of a random tensor, on the sphere."""
    x = sos.variables("x", size)
    pairs = sos.outer(x, x).ravel()
    return sos.System(x @ x == 1), pairs @ rng.standard_normal((size**2, size**2)) @ pairs, 4


def sparse_correlation(rng, size=5):
    """Canonical correlation with two features on each side, from features that are all alike."""
    data = rng.standard_normal((200, 3)) @ rng.standard_normal((3, 2 * size))
    C = np.corrcoef((data + 0.5 * rng.standard_normal(data.shape)).T)
    a, b, s, t = (sos.variables(name, size) for name in "abst")
    system = sos.System(
        *(s**2 == s, s * a == a, s.sum() == 2, a @ C[:size, :size] @ a == 1),
        *(t**2 == t, t * b == b, t.sum() == 2, b @ C[size:, size:] @ b == 1),
    )
    return system, -(a @ C[:size, size:] @ b), 4


def robust_mean(rng, size=6):
    """Kothari and Steurer's system, with one outlier. Only feasibility is asked."""
    samples = rng.standard_normal((size, 2))
    spread = 1.3 * np.linalg.eigvalsh(np.cov(samples[1:].T, bias=True))[-1]
    samples[0] = 5
    w, X = sos.variables("w", size), sos.variables("X", (size, 2))
    centred = X - X.mean(axis=0)
    system = sos.System(
        w**2 == w,
        w.sum() == size - 1,
        w[:, None] * (X - samples) == 0,
        centred.T @ centred / size << spread * np.eye(2),
    )
    return system, None, 4


def solved(system, objective, degree, **options):
    if objective is None:
        return system.solve(degree=degree, **options).status == "feasible", 0.0
    result = system.minimize(objective, degree=degree, **options)
    return result.status == "optimal" and result.proved, result.bound


CASES = (
    (k_means, as_system),
    (k_means, as_program),
    (schrijver_theta, as_program),
    (max_three_cut, as_system),
    (communities, as_program),
    (assignment, solved),
    (binary_quadratic, solved),
    (tensor_norm, solved),
    (sparse_correlation, solved),
    (robust_mean, solved),
)


def ours(problem, solve, seed):
    import scipy.linalg
    import scipy.sparse.linalg  # noqa: F401  (imports are not timed)

    return lambda: solve(*problem(np.random.default_rng(seed)), time_limit=LIMIT)


def rival(problem, solve, seed, accuracy):
    import cvxpy  # noqa: F401

    data, exported = problem(np.random.default_rng(seed)), None
    if solve is solved:
        exported = data[0].relax(minimize=data[1], degree=data[2]).to_cvxpy().problem

    def work():
        model = exported or matrix_in_cvxpy(*data)
        model.solve("SCS", eps_abs=accuracy, eps_rel=accuracy, time_limit_secs=LIMIT)
        return model.value, max(np.max(c.violation()) for c in model.constraints)

    return work


def run(context):
    columns = "problem", "ours", "value", "CVXPY with SCS", "its tolerance", "SCS / ours"
    row = table("Degenerate relaxations", *columns)
    for problem, solve in CASES:
        own = measure(ours, problem, solve, SEED)
        is_decided, value = own.value
        for accuracy in 1e-5, 1e-6, 1e-7:
            other = measure(rival, problem, solve, SEED, accuracy, limit=LIMIT)
            if not other.finished:
                break
            miss, violation = abs(other.value[0] - value) / max(abs(value), 1), other.value[1]
            if max(miss / 2, violation) <= TOLERANCE:  # either value may be off by the tolerance
                break
        name = problem.__name__ + {as_system: ", system", as_program: ", program"}.get(solve, "")
        described = f"{own}{'' if is_decided else ' (undecided)'}"
        row(name, described, f"{value:.7g}", other, f"{accuracy:g}", other.ratio_to(own))
