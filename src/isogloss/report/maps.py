"""Maps of errors and of dialect areas."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import silhouette_score

from isogloss.base.arrays import Array, spread_over
from isogloss.base.sphere import distances_km, to_vectors
from isogloss.corpus.corpus import POSITION
from isogloss.heads.places import Place, PlaceHead
from isogloss.report.basemap import Basemap
from isogloss.report.drawing import BLUE, GREY, ORANGE, legend, look

MOST_SPEAKERS = 1500
MOST_AREAS = 7
GRID = 70
BLUES = ("#c6dbef", "#9ecae1", "#6baed6", "#4292c6", "#2171b5", "#08458c")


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


def place(axes: Any, head: PlaceHead, answer: Place) -> None:
    """One answer's probability map, with its region."""
    basemap, surface = Basemap(axes, head.positions), head.surface
    (west, _), density = basemap.xy(np.array([0, surface.longitudes.mean()])), head.map_of(answer)
    x, y = surface.longitudes - surface.longitudes.mean() + west, surface.latitudes
    heights = np.log(density / answer.region.edge_density + 1e-30)
    levels = np.linspace(0, max(heights.max(), 1e-3) * 1.001, 7)
    for turned in (x + turn for turn in ((-360, 0, 360) if np.ptp(x) > 180 else (0,))):
        axes.contourf(turned, y, heights, levels, colors=BLUES, alpha=0.6, zorder=1)
        axes.contour(turned, y, heights, [0], colors=BLUE, linewidths=1.2, zorder=2)
    size = _dot_size(len(head.sites)) / 2
    sites = axes.scatter(
        *basemap.xy(head.positions).T, s=size, color="#333333", linewidths=0, zorder=3
    )
    at = basemap.xy(np.array([answer.latitude, answer.longitude]))
    best = axes.scatter(*at, s=170, marker="*", color=ORANGE, edgecolors="white", zorder=4)
    region = Line2D([], [], color=BLUE)
    legend(axes, [best, region, sites], ["Best guess", "90% region", "Training sites"])


def isogloss(axes: Any, sites: pd.DataFrame, marks: str) -> None:
    """How a sound leans at each site, smoothed, with the line where it changes sides."""
    positions, leanings = sites[POSITION].to_numpy(), sites["leaning"].to_numpy()
    basemap, vectors = Basemap(axes, positions), to_vectors(positions)
    x, y = (np.linspace(low, high, GRID) for low, high in (axes.get_xlim(), axes.get_ylim()))
    between = np.sort(distances_km(vectors[spread_over(len(vectors), 500)], vectors), axis=1)
    width = max(float(np.median(between[:, round(np.sqrt(len(sites)) / 1.5)])), 1e-3)
    km = distances_km(
        to_vectors(np.stack(np.meshgrid(y, x, indexing="ij"), -1).reshape(-1, 2)), vectors
    )
    # A site counts for more with more frames, up to a point. Nothing is drawn far from all sites.
    weights = (
        np.exp(-np.minimum(np.square(km / width) / 2, 50))
        * (sites["frames"] / (sites["frames"] + 5)).to_numpy()
    )
    field = np.ma.masked_where(km.min(axis=1) > width, weights @ leanings / weights.sum(axis=1))
    reach = max(float(np.quantile(np.abs(leanings), 0.9)), 1e-12)
    colours = {"cmap": "PuOr", "vmin": -reach, "vmax": reach}
    axes.contourf(
        x,
        y,
        field.reshape(GRID, -1),
        np.linspace(-reach, reach, 13),
        alpha=0.5,
        extend="both",
        zorder=1,
        **colours,
    )
    if field.min() < 0 < field.max():
        axes.contour(x, y, field.reshape(GRID, -1), [0], colors="#111111", linewidths=1.6, zorder=2)
    size = _dot_size(len(sites))
    axes.scatter(
        *basemap.xy(positions).T,
        c=leanings,
        s=size,
        edgecolors="#333333",
        linewidths=0.3,
        zorder=3,
        **colours,
    )
    keys = [
        Line2D([], [], color=colour, marker="o", linestyle="") for colour in ("#542788", "#c46b0b")
    ]
    names = [f"As in {marks}", "Otherwise"] if marks else ["One way", "The other"]
    legend(axes, [*keys, Line2D([], [], color="#111111")], [*names, "Isogloss"])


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
