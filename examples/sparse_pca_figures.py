"""Figures 2 and 3 of d'Orsi, Kothari, Novikov and Steurer, and every method under attack.

    python examples/sparse_pca_figures.py FOLDER

The trials are logged in FOLDER beside the pictures, so a run that is stopped goes on from there.
"""

import argparse
import math
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import sosprog as sos
from sosprog.problems import sparse_pca
from sosprog.problems.sparse_pca import adversaries

STYLES = {  # label, colour, marker
    "auto": ("sum of squares (auto)", "#000000", "o"),
    "basic-sdp": ("basic SDP", "#aaaaaa", "x"),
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
OPTIONS = {
    "svd-4": {"noise": 1},
    "svd-6": {"noise": 1},
    "auto": {"gap": 1e-2, "time_limit": 1, "rule_out": False},
    "basic-sdp": {"tolerance": 1e-3},
}


def partly_matched(instance, share):
    change = share * adversaries.moment_matching(instance, 2).perturbation
    return adversaries.Attack(instance.samples + change, instance.planted, change)


WIDE, TALL = (40, 200, 4, 4.0), (300, 60, 5, 2.5)  # n, d, k, β
SHARES, LENGTHS = [0, 0.2, 0.4, 0.6, 0.8, 1], [0, 2, 4, 6, 8, 10, 12]
ATTACKS = {  # sizes, adversary, what its strength is, strengths
    "whitening (C.1)": (WIDE, adversaries.whitening, "share of the noise removed", SHARES),
    "inflation (C.2)": (TALL, adversaries.inflation, "b", LENGTHS),
    "one dense spike (C.8)": (TALL, adversaries.dense_spikes, "b", LENGTHS),
    "two moments matched (6.6)": (WIDE, partly_matched, "share of E applied", SHARES),
    "decoy (§2.1)": (TALL, adversaries.decoy, "b", LENGTHS),
    "three dense spikes (C.8)": (TALL, partial(adversaries.dense_spikes, r=3), "b", LENGTHS),
}


def correlations(seen, methods):
    """One row for each method: |⟨v̂, v₀⟩|, where v̂ keeps k coordinates."""
    k, rows = np.count_nonzero(seen.planted), []
    for method in methods:
        options = OPTIONS.get(method, {})
        found = sparse_pca.solve(samples=seen.samples, k=k, method=method, center=False, **options)
        rows.append({"method": method, "correlation": abs(found.vector @ seen.planted)})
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
    return correlations(adversaries.moment_matching(instance, s, seed) if s else instance, FAST)


def attack_trial(seed, panel, strengths):
    """One instance, attacked at every strength."""
    sizes, adversary, *_ = ATTACKS[panel]
    instance = sparse_pca.wishart_instance(*sizes, seed, factor="sphere")
    return [
        row | {"strength": strength}
        for strength in strengths
        for row in correlations(adversary(instance, strength), STYLES)
    ]


def draw(sweep, x, labels, columns, scale):
    """Appendix I: the band holds the middle half of the trials, and the line is their mean."""
    rows = math.ceil(len(labels) / columns)
    figure = Figure(figsize=(3.4 * columns + 0.6, 2.7 * rows + 0.5), layout="constrained")
    points = sweep.summary("correlation", ["panel", "method", x])
    for at, (panel, label) in enumerate(labels.items()):
        axes = figure.add_subplot(rows, columns, at + 1, xscale=scale, ylim=(-0.06, 1.06))
        axes.set(title=panel, xlabel=label, ylabel="" if at % columns else "|⟨v̂, v₀⟩|")
        for method, (name, colour, marker) in STYLES.items():
            if own := [p for p in points if (p["panel"], p["method"]) == (panel, method)]:
                xs, low, middle, high = (
                    [p[key] for p in own] for key in (x, "low", "middle", "high")
                )
                axes.fill_between(xs, low, high, color=colour, alpha=0.12, linewidth=0)
                size = 9 if method in ("auto", "basic-sdp") else 4  # so that they show when tied
                axes.plot(xs, middle, color=colour, marker=marker, markersize=size, label=name)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def paper_figures(folder, dimensions=DIMENSIONS, trials=16):
    grid = [{"panel": panel, "d": sizes} for panel, sizes in dimensions.items()]
    sweep = sos.sweep(paper_trial, grid, trials=trials, path=folder / "paper-figures.jsonl")
    figure = draw(sweep, "d", dict.fromkeys(dimensions, "d"), 2, "log")
    figure.savefig(folder / "paper-figures.png", dpi=100)
    return sweep


def adversary_figure(folder, attacks=ATTACKS, trials=16):
    grid = [{"panel": panel, "strengths": [values]} for panel, (*_, values) in attacks.items()]
    sweep = sos.sweep(attack_trial, grid, trials=trials, path=folder / "adversaries.jsonl")
    labels = {panel: label for panel, (*_, label, _) in attacks.items()}
    draw(sweep, "strength", labels, 3, "linear").savefig(folder / "adversaries.png", dpi=100)
    return sweep


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    paper_figures(folder)
    adversary_figure(folder)
