"""Plots speed against ratio, for the means of the lossy fields."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from results import PICKS, Results, Score, in_order, mean
from tables import MEASURES, bound_text, copy_speed

MARKERS = "oosX^vDP"


def write(results: Results, path: Path) -> None:
    figure = Figure(figsize=(9, 4.4), layout="constrained")
    for idx in (1, 2):
        draw(figure.add_subplot(1, 2, idx), results, idx)
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=4, frameon=False)
    bounds = ", ".join(bound_text(rel) for rel in sorted(results.bounds()))
    figure.suptitle(
        f"{' and '.join(sorted(results.devices))}. Means at bounds of {bounds}, from the left.\n"
        "Filled marks are each codec's smallest settings, and hollow ones its fastest.",
        fontsize="medium",
    )
    # These keep an SVG small, and the same from one run to the next.
    matplotlib.rc("svg", fonttype="none", hashsalt="warpfuse")
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def draw(axes: Axes, results: Results, idx: int) -> None:
    """One panel, of the measure at `idx`."""
    for name, pick in PICKS.items():
        means = [mean(results.rows("field", rel, pick))[0] for rel in sorted(results.bounds())]
        is_main = name == "smallest"
        for codec_idx, codec in enumerate(
            in_order(c for case in results.cases.values() for c in case)
        ):
            scores: list[Score] = [score for row in means if (score := row.get(codec))]
            if scores:
                axes.plot(
                    [score.ratio for score in scores],
                    [score[idx] for score in scores],
                    color=f"C{(codec_idx - 1) % 10}",
                    marker=MARKERS[codec_idx % len(MARKERS)],
                    fillstyle="full" if is_main else "none",
                    linestyle="-" if is_main else ":",
                    label=codec if is_main else None,
                )
    if copy := copy_speed(results):
        low, high = axes.get_xlim()
        ratios = [max(1, low + (high - low) * step / 50) for step in range(51)]
        limits = [copy / (1 + 1 / ratio) for ratio in ratios]
        axes.plot(ratios, limits, color="gray", linestyle="--", label="memory limit")
    axes.set(title=MEASURES[idx].capitalize(), xlabel="Ratio", ylabel="GB/s")
    axes.set_ylim(0, 1.02 * copy if copy else None)
    axes.grid(alpha=0.25)
