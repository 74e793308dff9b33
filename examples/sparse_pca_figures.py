"""Figures 2 and 3 of d'Orsi, Kothari, Novikov and Steurer, and every method under attack.

    python examples/sparse_pca_figures.py FOLDER

The trials are logged in FOLDER beside the pictures, so a run that is stopped goes on from there.
"""

import argparse
import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import sosprog as sos
from sosprog.problems import sparse_pca
from sosprog.problems.sparse_pca import adversaries

STYLES = {  # label, colour, marker
    "auto": ("sum of squares (auto)", "#000000", "o"),
    "basic-sdp": ("basic SDP", "#999999", "x"),
    "svd-2": ("SVD-2", "#0072b2", "v"),
    "svd-4": ("SVD-4", "#009e73", "s"),
    "svd-6": ("SVD-6", "#d55e00", "^"),
    "diagonal-thresholding": ("diagonal thresholding", "#cc79a7", "D"),
    "covariance-thresholding": ("covariance thresholding", "#e69f00", "P"),
    "low-degree": ("low-degree polynomial", "#56b4e9", "*"),
}
FAST = ["svd-2", "svd-4", "svd-6", "diagonal-thresholding"]

# In Figure 2 the spike has height λ on a share δ of the coordinates, and s moments are matched.
FIGURE_2 = {
    "2a: no adversary": {"n": 100, "density": 0.05, "height": 3.0, "s": None},
    "2b: two moments matched": {"n": 50, "density": 0.03, "height": 3.5, "s": 2},
    "2c: four moments matched": {"n": 30, "density": 0.0065, "height": 4.0, "s": 4},
}
DIMENSIONS = {
    "2a: no adversary": [500, 1000, 2000, 5000, 10_000, 20_000],
    "2b: two moments matched": [1200, 2500, 5000, 10_000, 30_000, 100_000],
    "2c: four moments matched": [6000, 12_000, 25_000, 50_000, 100_000, 200_000],
    "3: k ≤ √d, no adversary": [300, 1000, 3000, 10_000, 50_000, 250_000],
}
STRENGTHS = {
    "decoy (§2.1)": ("b", [0, 2, 3, 4, 5, 6, 8]),
    "whitening (C.1)": ("share of the noise removed", [0, 0.2, 0.4, 0.6, 0.8, 1]),
    "inflation (C.2)": ("b", [0, 1, 2, 3, 4, 5, 6]),
    "dense spikes (C.8)": ("b", [0, 1, 2, 3, 4, 5, 6]),
    "two moments matched (6.6)": ("share of E applied", [0, 0.2, 0.4, 0.6, 0.8, 1]),
}


def correlations(samples, planted, methods, **options):
    """One row for each method: |⟨v̂, v₀⟩|, where v̂ keeps k coordinates."""
    k, rows = np.count_nonzero(planted), []
    for method in methods:
        own = options.get(method, {})
        found = sparse_pca.solve(samples=samples, k=k, method=method, center=False, **own)
        rows.append({"method": method, "correlation": abs(found.vector @ planted)})
    return rows


def paper_trial(seed, panel, d):
    if panel in FIGURE_2:
        n, density, height, s = FIGURE_2[panel].values()
        k = round(density * d)
        beta = height**2 * k / n
    else:
        n, k, s = 50, 3, None
        beta = 4 * k * math.sqrt(math.log(d / k) / n)
    instance = sparse_pca.wishart_instance(n, d, k, beta, seed, factor="sphere")
    seen = adversaries.moment_matching(instance, s, seed) if s else instance
    known = {"noise": 1}
    return correlations(seen.samples, seen.planted, FAST, **{"svd-4": known, "svd-6": known})


def attack_trial(seed, panel, strength):
    instance = sparse_pca.wishart_instance(30, 200, 3, 6.0, seed, factor="sphere")
    attack = {
        "decoy (§2.1)": lambda: adversaries.decoy(instance, strength, seed),
        "whitening (C.1)": lambda: adversaries.whitening(instance, strength),
        "inflation (C.2)": lambda: adversaries.inflation(instance, strength),
        "dense spikes (C.8)": lambda: adversaries.dense_spikes(instance, strength, 3, seed),
        "two moments matched (6.6)": lambda: adversaries.moment_matching(instance, 2, seed),
    }[panel]()
    share = strength if panel == "two moments matched (6.6)" else 1
    options = {"auto": {"gap": 1e-2, "time_limit": 2}, "basic-sdp": {"tolerance": 1e-3}}
    samples = instance.samples + share * attack.perturbation
    return correlations(samples, instance.planted, STYLES, **options)


def draw(sweep, x, labels, columns, scale):
    """Appendix I: the band holds the middle half of the trials, and the line is their mean."""
    rows = math.ceil(len(labels) / columns)
    figure = Figure(figsize=(3.4 * columns + 0.6, 2.7 * rows + 0.5), layout="constrained")
    points = sweep.summary("correlation", ["panel", "method", x])
    for at, (panel, label) in enumerate(labels.items()):
        axes = figure.add_subplot(rows, columns, at + 1, xscale=scale, ylim=(-0.03, 1.03))
        axes.set(title=panel, xlabel=label, ylabel="" if at % columns else "|⟨v̂, v₀⟩|")
        for method, (name, colour, marker) in STYLES.items():
            if own := [p for p in points if (p["panel"], p["method"]) == (panel, method)]:
                xs, low, middle, high = (
                    [p[key] for p in own] for key in (x, "low", "middle", "high")
                )
                axes.fill_between(xs, low, high, color=colour, alpha=0.12, linewidth=0)
                axes.plot(xs, middle, color=colour, marker=marker, markersize=4, label=name)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def paper_figures(folder, dimensions=DIMENSIONS, trials=16):
    grid = [{"panel": panel, "d": sizes} for panel, sizes in dimensions.items()]
    sweep = sos.sweep(paper_trial, grid, trials=trials, path=folder / "paper-figures.jsonl")
    figure = draw(sweep, "d", dict.fromkeys(dimensions, "d"), 2, "log")
    figure.savefig(folder / "paper-figures.png", dpi=100)
    return sweep


def adversary_figure(folder, strengths=STRENGTHS, trials=8):
    grid = [{"panel": panel, "strength": values} for panel, (_, values) in strengths.items()]
    sweep = sos.sweep(attack_trial, grid, trials=trials, path=folder / "adversaries.jsonl")
    labels = {panel: label for panel, (label, _) in strengths.items()}
    draw(sweep, "strength", labels, 3, "linear").savefig(folder / "adversaries.png", dpi=100)
    return sweep


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    paper_figures(folder)
    adversary_figure(folder)
