"""Draw recovery against signal strength for docs/problems.md: python -m benchmarks.gallery."""

import argparse

import numpy as np

from sosprog.experiments import sweep
from sosprog.problems import clique, matrix_completion, tensor_completion, tensor_pca

from .harness import IMAGES

TRIALS = 20
STYLES = [("#2166ac", "o"), ("#1b7837", "s"), ("#b2182b", "^")]


def clique_trial(signal, seed):
    graph, hidden = clique.planted(100, signal, seed)
    found = clique.solve(graph, search=False, tolerance=1e-3)
    likeliest = np.argsort(-found.result.expectation(clique.system(graph)[1]))[:signal]
    guesses = {
        "degree 2, rounded to a clique": found.point,
        "degree 2, the k largest of Ẽx": likeliest,
        "spectral": clique.spectral_clique(graph, signal),
    }
    return {name: np.isin(hidden, guess).mean() for name, guess in guesses.items()}


def tensor_pca_trial(signal, seed):
    tensor, spike = tensor_pca.planted(12, 1 / signal, seed)
    found = tensor_pca.solve(tensor, search=False, tolerance=1e-3)
    guesses = {"degree 4": found.point, "spectral": tensor_pca.unfolding(tensor)}
    return {name: abs(guess @ spike) for name, guess in guesses.items()}


def matrix_trial(signal, seed):
    observed, truth = matrix_completion.planted(30, 2, signal, seed)
    guesses = {
        "Theorem 2.2's system, degree 2": matrix_completion.complete(observed, 2, tolerance=1e-3),
        "nuclear norm": matrix_completion.complete_by_nuclear_norm(observed, tolerance=1e-3),
    }
    means = {name: guess.mean for name, guess in guesses.items()}
    return errors(truth, **means, spectral=matrix_completion.spectral_completion(observed, 2))


def tensor_trial(signal, seed):
    observed, truth = tensor_completion.planted(10, 2, signal, seed)
    found = {"degree 4": tensor_completion.complete(observed, 2, tolerance=1e-3).mean}
    return errors(truth, **found, spectral=tensor_completion.spectral_completion(observed, 2))


def errors(truth, **guesses):
    scale = np.linalg.norm(truth)
    return {name: np.linalg.norm(guess - truth) / scale for name, guess in guesses.items()}


FRACTIONS = [0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 0.7]
SEEN = "fraction of entries seen", "relative error"
# For each picture, its panels: the trial, its signal strengths, the title and the axes' labels.
PICTURES = {
    "clique": [
        (clique_trial, range(6, 22, 2), "Planted clique, n = 100", "clique size k", "share found")
    ],
    "tensor-pca": [
        (tensor_pca_trial, range(6, 33, 3), "Tensor PCA, n = 12", "1/σ", "correlation with ±v")
    ],
    "completion": [
        (matrix_trial, FRACTIONS, "Matrix of rank 2, n = 30", *SEEN),
        (tensor_trial, FRACTIONS, "3-tensor of rank 2, n = 10", *SEEN),
    ],
}


def draw(ax, trial, signals, title, across, up):
    results = sweep(trial, {"signal": list(signals)}, trials=TRIALS)
    *methods, baseline = (key for key in results.rows[0] if key not in ("signal", "trial", "seed"))
    for method, (color, marker) in [*zip(methods, STYLES, strict=False), (baseline, STYLES[-1])]:
        summary = results.summary(method, by="signal")
        low, middle, high = ([row[key] for row in summary] for key in ("low", "middle", "high"))
        ax.plot(signals, middle, color=color, marker=marker, markersize=4, label=method)
        ax.fill_between(signals, low, high, color=color, alpha=0.12, linewidth=0)
    ax.set_title(title, loc="left", fontsize=11)
    ax.set(xlabel=across, ylabel=up, ylim=(-0.03, None))
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, fontsize=9)


def main():
    from matplotlib.figure import Figure

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PICTURES, help="draw one picture")
    only = parser.parse_args().only
    IMAGES.mkdir(exist_ok=True)
    for name in [only] if only else PICTURES:
        panels = PICTURES[name]
        figure = Figure(figsize=(2 + 4 * len(panels), 3.6), layout="constrained")
        for ax, panel in zip(
            figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
        ):
            draw(ax, *panel)
        figure.savefig(IMAGES / f"recovery-{name}.png", dpi=110)


if __name__ == "__main__":
    main()
