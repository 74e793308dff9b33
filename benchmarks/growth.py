"""Time against d on the full degree-4 relaxation of sparse PCA, for sosprog and each peer."""

from .flagship import SEED, TOOLKITS, prepare_solve, run_toolkit
from .harness import IMAGES, measure, table
from .solvers import prepare_baseline

SIZES = (3, 4, 5, 6, 8, 12, 16, 20, 30, 40, 50)
LIMIT = 20.0  # seconds; a program's curve ends at the first size that takes longer


def curve(timed):
    """Pairs of d and seconds."""
    points = []
    for d in SIZES:
        found = timed(d, min(d // 2 + 1, 5))
        if not found.finished:
            break
        points.append((d, found.seconds))
    return points


def draw(curves):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for name, points in curves.items():
        axes.loglog(
            *zip(*points, strict=True), "o-", label=name, lw=3 if name == "sosprog" else 1.5
        )
    axes.set_xticks(SIZES, SIZES)
    axes.set_xticks([], minor=True)
    axes.set(xlabel="coordinates d", ylabel="seconds, build plus solve")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(IMAGES / "growth.png", dpi=110)


def run(context):
    if not (context.inputs and context.peers):
        return
    spiked = context.baseline("instances").spiked

    def timed(prepare, *first):
        return lambda d, k: measure(prepare, *first, spiked(d, k, SEED)[0], k, limit=LIMIT)

    curves = {"sosprog": curve(timed(prepare_solve))}
    curves["SCS, reduced by hand"] = curve(timed(prepare_baseline, context))
    for name, label in TOOLKITS.items():
        curves[label] = curve(lambda d, k, name=name: run_toolkit(context, name, d, k, LIMIT))
    curves = {name: points for name, points in curves.items() if points}
    row = table(f"The largest d within {LIMIT:.0f} s", "program", "d", "time")
    for name, points in curves.items():
        row(name, points[-1][0], f"{points[-1][1]:.3g} s")
    draw(curves)
