"""What users do with a result: sample, round, reweight, draw and report; sweeps; the estimator.

Each call is timed beside a floor or a rival in the same process. A floor is the bare NumPy or
Matplotlib call on arrays that are already there. Every repeat starts from a fresh copy of the
result, so that nothing is cached.
"""

import functools
import io
import pickle
import statistics
import tempfile
from pathlib import Path

import numpy as np

import sosprog as sos

from .answers import load_libraries
from .harness import measure, table, timed
from .sparse_degree_two import max_cut

SEED = 402
SAMPLES = 1000
WEIGHTS = 20
ENOUGH_SECONDS = 0.5  # a call that takes longer is not repeated


def median_seconds(call, prepare=lambda: ()):
    """The median of three times of `call(*prepare())`, or one time if that is long."""
    seconds = [timed(functools.partial(call, *prepare())).seconds]
    while len(seconds) < 3 and seconds[0] < ENOUGH_SECONDS:
        seconds.append(timed(functools.partial(call, *prepare())).seconds)
    return statistics.median(seconds)


def signs(n, rng):
    x = sos.variables("x", n)
    return sos.System(x**2 == 1), x @ rng.standard_normal((n, n)) @ x + rng.standard_normal(n) @ x


# The label, the problem, the number of variables and the degree.
RESULTS = [
    ("8 signs, degree 4", signs, 8, 4),
    ("50 signs, degree 4", signs, 50, 4),
    ("1,000 signs, degree 2", signs, 1000, 2),
    ("sparse max-cut, 20,000", max_cut, 20_000, 2),
]


def rounding_calls(E, x):
    """By name, a call on a result and its floor."""
    rng, n = np.random.default_rng(0), x.size
    if is_factored := hasattr(E.functional, "vectors"):
        matrix = E.functional.vectors[1:]
    else:
        matrix = E(sos.outer(x, x))

    def gaussian():
        if is_factored:
            return rng.standard_normal((SAMPLES, matrix.shape[1])) @ matrix.T
        return rng.multivariate_normal(np.zeros(n), matrix, SAMPLES, "ignore", method="eigh")

    def top():
        return np.linalg.svd(matrix, False) if is_factored else np.linalg.eigh(matrix)

    calls = {
        "`sample_gaussian`": (lambda r: sos.sample_gaussian(r.expectation, x, SAMPLES), gaussian),
        "`sample_hyperplane`": (
            lambda r: sos.sample_hyperplane(r.expectation, x, SAMPLES),
            lambda: np.sign(gaussian()),
        ),
        "`top_eigenvector`": (lambda r: sos.top_eigenvector(r.expectation, x), top),
    }
    if E.degree >= 4:
        forms, fourth = rng.standard_normal((WEIGHTS, n)), E.moment_tensor(x, 4).reshape(n * n, -1)
        calls[f"{WEIGHTS} times `reweight` and `top_eigenvector`"] = (
            lambda r: [sos.top_eigenvector(r.expectation.reweight(g @ x), x) for g in forms],
            lambda: [np.linalg.eigh((fourth @ np.kron(g, g)).reshape(n, n)) for g in forms],
        )
        likely = np.where(E(x[0]) < 0, -1, 1)
        calls["`condition` and `sample_hyperplane`"] = (
            lambda r: sos.sample_hyperplane(r.expectation.condition(x[0], likely), x, SAMPLES),
            lambda: np.sign(gaussian()),
        )
    return calls


def drawn(draw):
    """Draw on a new figure, and save that as a PNG. Returns the axes."""
    from matplotlib.figure import Figure

    figure = Figure(layout="constrained")
    draw(ax := figure.add_subplot())
    figure.savefig(io.BytesIO(), format="png")
    return ax


def picture_calls(result, x):
    """By name, a call on a result, and Matplotlib alone on the data that it shows."""
    from sosprog import plot

    def beside_floor(draw):
        shown = drawn(lambda ax: draw(result, ax))

        def bare(ax):
            for image in shown.images:
                ax.figure.colorbar(ax.imshow(image.get_array()))
            for line in () if shown.images else shown.lines:
                ax.plot(*line.get_data(), ".-")

        return lambda r: drawn(lambda ax: draw(r, ax)), lambda: drawn(bare)

    pictures = {
        "`plot.moment_matrix`": lambda r, ax: plot.moment_matrix(r.expectation, ax=ax),
        "`plot.spectrum`": lambda r, ax: plot.spectrum(r.expectation, ax=ax),
        "`plot.second_moments`": lambda r, ax: plot.second_moments(r.expectation, x, ax=ax),
        "`plot.convergence`": lambda r, ax: plot.convergence(r, ax=ax),
    }
    return {name: beside_floor(draw) for name, draw in pictures.items()}


def prepare_result(problem, n, degree):
    from sosprog.report import write_report

    load_libraries()
    (system, objective), x = problem(n, np.random.default_rng(SEED)), sos.variables("x", n)

    def work():
        solve = timed(lambda: system.maximize(objective, degree=degree))
        result, saved = solve.value, pickle.dumps(solve.value)

        def fresh():
            copy = pickle.loads(saved)
            copy.expectation(1)
            return (copy,)

        calls = rounding_calls(result.expectation, x) | picture_calls(result, x)
        found = {
            name: (median_seconds(call, fresh), median_seconds(floor))
            for name, (call, floor) in calls.items()
        }
        with tempfile.TemporaryDirectory() as folder:
            report = functools.partial(write_report, path=Path(folder) / "report.html")
            found["`write_report`, against the solve"] = (
                median_seconds(report, fresh),
                solve.seconds,
            )
        return found

    return work


def empty_trial(seed, n):
    return n


def solving_trial(seed, n):
    system, objective = signs(n, np.random.default_rng(seed))
    return system.maximize(objective, degree=2).bound


def sweep_seconds(trial, trials, n_jobs):
    """A sweep, the bare loop, and the sweep again from its log."""
    import joblib

    sizes = range(10, 20)
    sos.sweep(trial, {"n": sizes}, n_jobs=n_jobs)  # starts the workers

    def bare():
        tasks = ((seed, n) for n in sizes for seed in range(trials))
        if n_jobs == 1:
            return [trial(*task) for task in tasks]
        return joblib.Parallel(n_jobs)(joblib.delayed(trial)(*task) for task in tasks)

    with tempfile.TemporaryDirectory() as folder:
        options = {"trials": trials, "path": Path(folder) / "log", "n_jobs": n_jobs}
        sweep = functools.partial(sos.sweep, trial, {"n": sizes}, **options)
        return timed(sweep).seconds, timed(bare).seconds, timed(sweep).seconds


def prepare_estimator(samples, features):
    """Three planted components of five features. The rival's penalty finds the same supports."""
    from sklearn.decomposition import SparsePCA

    from sosprog.problems.sparse_pca import CertifiedSparsePCA

    rng = np.random.default_rng(SEED)
    X = rng.standard_normal((samples, features))
    X[:, :15] += np.repeat(rng.standard_normal((samples, 3)) * [1.5, 1.3, 1.1], 5, axis=1)
    models = CertifiedSparsePCA(3, k=5), SparsePCA(3, alpha=0.4 * samples**0.5, random_state=0)

    def work():
        fits = [median_seconds(functools.partial(model.fit, X)) for model in models]
        transforms = [median_seconds(functools.partial(model.transform, X)) for model in models]
        ours, theirs = ({tuple(np.flatnonzero(row)) for row in m.components_} for m in models)
        return fits, transforms, ours == theirs and models[0].proved_.all()

    return work


def beside(ours, other):
    return f"{ours:.2g} s ({ours / other:,.1f}x)"


def run(context):
    columns = [measure(prepare_result, *case).value for _, *case in RESULTS]
    title = "Calls on a result, with the multiple of the floor's time"
    row = table(title, "call", *(label for label, *_ in RESULTS))
    for name in columns[0]:
        row(name, *(beside(*found[name]) if name in found else "" for found in columns))

    row = table("Sweeps with a log", "trials", "workers", "sweep (x a bare loop)", "resuming it")
    for trial, trials in (empty_trial, 10), (empty_trial, 5000), (solving_trial, 10):
        for n_jobs in (1, 2):
            ours, bare, resumed = sweep_seconds(trial, trials, n_jobs)
            row(f"{10 * trials:,} {trial.__name__}", n_jobs, beside(ours, bare), f"{resumed:.2g} s")

    columns = "samples", "features", "fit", "transform", "same supports, proved"
    row = table("The estimator, with the multiple of SparsePCA's time", *columns)
    for shape in (200, 20), (100_000, 100), (5000, 1000), (500, 5000):
        fits, transforms, is_same = measure(prepare_estimator, *shape).value
        row(*shape, beside(*fits), beside(*transforms), is_same)
