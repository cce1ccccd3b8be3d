"""Maps of errors and of dialect areas."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import silhouette_score

from isogloss.base.arrays import Array, spread_over
from isogloss.corpus.corpus import POSITION
from isogloss.report.basemap import Basemap
from isogloss.report.drawing import BLUE, GREY, ORANGE, legend, look

MOST_SPEAKERS = 1500
MOST_AREAS = 7


def errors(axes: Any, speakers: pd.DataFrame) -> None:
    rows = speakers.iloc[spread_over(len(speakers), MOST_SPEAKERS)]
    true, guessed = rows[POSITION].to_numpy(), rows[[f"{c}_predicted" for c in POSITION]].to_numpy()
    basemap = Basemap(axes, np.concatenate([true, guessed]))
    true, guessed = basemap.xy(true), basemap.xy(guessed)
    strength = float(np.clip(60 / len(rows), 0.15, 0.6))
    axes.add_collection(
        LineCollection(
            list(np.stack([true, guessed], axis=1)), colors=GREY, linewidths=0.6, alpha=strength
        )
    )
    size = _dot_size(len(rows))
    homes = axes.scatter(*np.unique(true, axis=0).T, s=size, color=BLUE, linewidths=0, zorder=3)
    guesses = axes.scatter(
        *guessed.T, s=0.7 * size, color=ORANGE, marker="x", linewidths=0.8, zorder=4
    )
    legend(axes, [homes, guesses], ["True place", "Predicted place"])


def classical_scaling(distances: Array) -> Array:
    """Multidimensional scaling: points whose squared distances are these, the main axis first."""
    centred = (
        distances - distances.mean(axis=0) - distances.mean(axis=1)[:, None] + distances.mean()
    )
    values, axes = np.linalg.eigh(-centred / 2)
    return np.asarray((axes * np.sqrt(np.maximum(values, 0)))[:, ::-1])


def areas(axes: Any, positions: Array, points: Array) -> None:
    """Ward's clusters of the sites, as many as have the best silhouette."""
    basemap, main = Basemap(axes, positions), points[:, :MOST_AREAS]
    tree = linkage(main, "ward")
    cuts = [
        fcluster(tree, count, "maxclust")
        for count in range(2, min(MOST_AREAS, len(points) - 1) + 1)
    ]
    clusters = max(cuts, key=lambda cut: silhouette_score(main, cut) if cut.max() > 1 else -1)
    handles = [
        axes.scatter(
            *basemap.xy(positions[clusters == n]).T,
            s=1.6 * _dot_size(len(points)),
            edgecolors="white",
            linewidths=0.4,
            zorder=3,
            **look(n - 1),
        )
        for n in np.unique(clusters)
    ]
    legend(axes, handles, [f"Area {n}" for n in np.unique(clusters)], MOST_AREAS)


def continuum(axes: Any, positions: Array, values: Array) -> None:
    xy, size = Basemap(axes, positions).xy(positions), 1.6 * _dot_size(len(values))
    axes.scatter(
        *xy.T, c=values, cmap="cividis", s=size, edgecolors="#333333", linewidths=0.3, zorder=3
    )


def _dot_size(count: int) -> float:
    return float(np.clip(300 / np.sqrt(count), 9, 45))
