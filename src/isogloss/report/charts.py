"""Charts of scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter
from scipy.cluster import hierarchy

from isogloss.base.arrays import Array
from isogloss.evaluation.scores import LEVELS, Scores
from isogloss.recipe.settings import Epoch
from isogloss.report.drawing import BLUE, GREY, MOST_IN_LEGEND, ORANGE, legend, look, short

MOST_NUMBERED, MOST_NAMED = 14, 150
MOST_LEAVES, MOST_DOTS = 30, 1500
CURVE_AXES = {
    "speakers": "Training speakers",
    "seconds": "Seconds of speech, at most",
    "noise": "Signal-to-noise ratio in dB (white noise)",
}


def confusion_size(classes: int) -> tuple[float, float]:
    side = 2.2 + 0.33 * classes if classes <= MOST_NUMBERED else 2.5 + 0.16 * classes
    side = side if classes <= MOST_NAMED else 6
    return side + 0.6, side


def confusion(axes: Any, scores: Scores) -> None:
    counts, names = np.array(scores["confusion"]), [short(name) for name in scores["classes"]]
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none")
    axes.set(xlabel="Predicted", ylabel="True", xticks=[], yticks=[])
    numbered = len(names) <= MOST_NUMBERED
    if len(names) <= MOST_NAMED:
        size = 10
        axes.set_yticks(range(len(names)), names, fontsize=size)
        axes.set_xticks(
            range(len(names)),
            names,
            fontsize=size,
            rotation=35 if numbered else 90,
            ha="right",
            va="top" if numbered else "center",
            rotation_mode="anchor",
        )
    if not numbered:
        axes.figure.colorbar(image, shrink=0.4, format=PercentFormatter(1))
        return
    for (row, column), share in np.ndenumerate(shares):
        if share >= 0.005:
            ink = "white" if share > 0.55 else "#222222"
            axes.text(
                column,
                row,
                f"{share:.0%}",
                ha="center",
                va="center",
                color=ink,
                fontsize=10,
            )


def attention(axes: Any, tokens: Sequence[str], weights: Array) -> None:
    names = [short(token, 12) for token in tokens]
    axes.figure.colorbar(
        axes.imshow(weights, cmap="Blues", vmin=0, interpolation="none"), shrink=0.5
    )
    axes.set_xticks(range(len(names)), names, fontsize=10, rotation=90)
    axes.set_yticks(range(len(names)), names, fontsize=10)
    axes.set(xlabel="Attended to", ylabel="Token")


def calibration(axes: Any, levels: Scores) -> None:
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle="--")
    handles = []
    for number, level in enumerate(LEVELS):
        bins = pd.DataFrame(levels[level]["calibration"])
        handles.append(
            axes.scatter(
                bins["confidence"],
                bins["accuracy"],
                s=12 + 220 * bins["share"],
                alpha=0.8,
                linewidths=0,
                clip_on=False,
                **look(number),
            )
        )
    _percent_axes(axes, "Confidence", "Share that is right")
    axes.set(xlim=(0, 1.03), ylim=(0, 1.03))
    legend(axes, handles, [f"{level}s, ECE {levels[level]['ece']:.3f}" for level in LEVELS])


def answered(axes: Any, scores: Scores) -> None:
    points = pd.DataFrame(scores["answered"]).drop_duplicates("share")
    axes.plot(points["share"], points["accuracy"], **look(0))
    last = np.inf
    for point in points.itertuples():
        if last - point.share > 0.09:  # room for a label
            axes.annotate(
                f"{point.min_confidence:g}",
                (point.share, point.accuracy),
                (4, 5),
                textcoords="offset points",
                fontsize=10,
            )
            last = point.share
    axes.margins(0.08, 0.12)
    _percent_axes(axes, "Share of clips answered", "Accuracy of those answers")


def distances(axes: Any, speakers: pd.DataFrame) -> None:
    shares = np.linspace(0, 1, 200)
    lines = [
        axes.plot(speakers[column].quantile(shares), shares, color=colour, linestyle=line)[0]
        for column, colour, line in (("error_km", BLUE, "-"), ("centre_km", GREY, "--"))
    ]
    axes.set(
        xlabel="Error in km", ylabel="Speakers within that error", xlim=(0, None), ylim=(0, 1.02)
    )
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    legend(axes, lines, ["The model", "Always the centre"])


def curve(axes: Any, name: str, points: Scores) -> None:
    x, y = np.array(points["x"]), np.array(points["y"])
    (measured,) = axes.plot(x, y, linestyle="none" if "A" in points else "-", **look(0))
    if "A" in points:
        reach = np.linspace(x.min(), 2 * x.max(), 100)
        (fitted,) = axes.plot(reach, points["A"] - points["B"] / reach, color=ORANGE)
        formula = f"{points['A']:.3g} {'−' if points['B'] >= 0 else '+'} {abs(points['B']):.3g}/N"
        legend(axes, [measured, fitted], ["Measured", formula])
    if name == "seconds":
        axes.set_xscale("log")
        axes.set_xticks(x, [f"{value:g}" for value in x])
        axes.xaxis.set_minor_locator(NullLocator())
    accuracy, level = points["measure"] == "accuracy", "speaker" if name == "seconds" else "clip"
    axes.set(
        xlabel=CURVE_AXES[name],
        ylabel=f"Accuracy for {level}s" if accuracy else f"Mean error in km, for {level}s",
    )
    if accuracy:
        axes.yaxis.set_major_formatter(PercentFormatter(1))


def losses(axes: Any, runs: Sequence[Sequence[Epoch]]) -> None:
    for epochs in runs:
        x, alpha = np.arange(len(epochs)) + 1, max(len(runs) ** -0.4, 0.2)
        lines = [
            axes.plot(x, [getattr(e, side) for e in epochs], alpha=alpha, markersize=3, **look(n))[
                0
            ]
            for n, side in enumerate(("training", "held_out"))
        ]
    axes.set(xlabel="Epoch", ylabel="Loss")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    legend(axes, lines, ["Training", "Held-out speakers"])


def scatter(axes: Any, points: Array, labels: Sequence[str]) -> None:
    names, given = pd.Series(labels).replace("", None).value_counts().index, np.array(labels)
    named = list(names if len(names) <= MOST_IN_LEGEND else names[: MOST_IN_LEGEND - 1])
    size, rest = float(np.clip(400 / np.sqrt(len(points)), 8, 40)), ~np.isin(given, named)
    handles = [
        axes.scatter(*points[given == name].T, s=size, linewidths=0, zorder=2, **look(n))
        for n, name in enumerate(named)
    ]
    if rest.any():
        handles.append(axes.scatter(*points[rest].T, s=0.6 * size, color="#bbbbbb", linewidths=0))
    legend(axes, handles, [*named, "others"][: len(handles)])
    axes.set_axis_off()


def dendrogram_size(leaves: int) -> tuple[float, float]:
    return 4, 1 + 0.17 * min(leaves, MOST_LEAVES)


def dendrogram(axes: Any, tree: Array, names: Sequence[str], clusters: Array) -> None:
    """Where there are many leaves, each stands for a branch, and is named by one of its sites."""
    nodes = hierarchy.to_tree(tree, rd=True)[1]

    def colour(node: int) -> str:
        own = set(clusters[nodes[node].pre_order()].tolist())
        return str(look(own.pop())["color"]) if len(own) == 1 else GREY

    def name(node: int) -> str:
        first, *rest = nodes[node].pre_order()
        return f"{clusters[first] + 1}: {short(names[first], 16)}" + f" +{len(rest)}" * bool(rest)

    hierarchy.dendrogram(
        tree,
        MOST_LEAVES,
        "lastp",
        orientation="right",
        link_color_func=colour,
        leaf_label_func=name,
        leaf_font_size=10,
        ax=axes,
    )
    axes.set_xlabel("Ward's distance")
    axes.spines["left"].set_visible(False)


def against_km(axes: Any, pairs: pd.DataFrame) -> None:
    shown = pairs.sample(min(len(pairs), MOST_DOTS), random_state=0)
    axes.plot(shown["km"], shown["distance"], ".", color=BLUE, alpha=0.3, markersize=3)
    bands = pd.qcut(pairs["km"].rank(method="first"), min(len(pairs) // 20 + 1, 25))
    means = pairs.groupby(bands).mean()
    axes.plot(means["km"], means["distance"], color=ORANGE, linewidth=2)
    axes.set(xlabel="Kilometres", ylabel="Distance")


def _percent_axes(axes: Any, x: str, y: str) -> None:
    axes.set(xlabel=x, ylabel=y)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
