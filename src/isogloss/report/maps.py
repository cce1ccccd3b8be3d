"""Maps of an answer, of errors, and of a sound."""

import numpy as np
import pandas as pd
import shapely
from contourpy import contour_generator
from markupsafe import Markup

from isogloss.base.arrays import Array, spread_over
from isogloss.base.sphere import distances_km, to_vectors
from isogloss.base.wording import counted, percent
from isogloss.corpus.corpus import POSITION
from isogloss.evaluation.verdicts import kilometres
from isogloss.heads.places import Place, PlaceHead
from isogloss.heads.whereabouts import whereabouts
from isogloss.report.basemap import wrapped
from isogloss.report.drawing import BLUE, GREY, ORANGE
from isogloss.report.geojson import area_between, region
from isogloss.report.map import INK, Layer, dot, drawn, feature, line, point
from isogloss.report.tables import WORST, ranked_sites

MOST_SPEAKERS = 1500
GRID = 70
PURPLE, BROWN = "#542788", "#c46b0b"
STAR = {"r": 11, "fill": ORANGE, "stroke": "#ffffff", "stroke-width": 1.2}
NAMED_SITES = 3


def place(head: PlaceHead, answer: Place) -> Markup:
    """One answer's region, with a first view that holds its main parts."""
    density = head.map_of(answer).reshape(1, -1)
    mass = head.surface.mass_above(density, np.array([answer.region.edge_density]))
    (edge,), _ = head.surface.regions(density, 0.55 * mass)
    outer, inner = region(head, answer), region(head, answer, float(edge))
    sites = [
        point(
            (site.latitude, site.longitude),
            name=site.site,
            details=f"{percent(site.probability)} likely" if answer.sites else "a training site",
        )
        for site in answer.sites or head.sites
    ]
    named, at = NAMED_SITES * bool(answer.sites), (answer.latitude, answer.longitude)
    shaded = {"fill": BLUE, "fill-opacity": 0.16}
    layers = [
        Layer(
            "90% region", "area", shaded | {"stroke": BLUE, "stroke-width": 1.4}, [feature(outer)]
        ),
        Layer("Its likeliest part", "area", shaded | {"fill-opacity": 0.34}, [feature(inner)]),
        Layer("Training sites", "circle", dot(4 * len(sites), "#59636e"), sites[named:], "plain"),
        Layer("Nearest in sound" if named else "", "diamond", dot(30, INK), sites[:named], "bold"),
        Layer(
            "Best guess", "star", STAR, [point(at, name="Best guess", details=whereabouts(answer))]
        ),
    ]
    main = [part for part in outer.geoms if part.area > 0.2 * outer.area or part.intersects(inner)]
    corners = shapely.bounds(main).reshape(-1, 2)[:, ::-1]
    likeliest = [(site.latitude, site.longitude) for site in answer.sites[:1]]
    return drawn("Where the speaker may come from", layers, np.array([at, *likeliest, *corners]))


def errors(speakers: pd.DataFrame, caveat: str) -> Markup:
    sites, rows = ranked_sites(speakers), speakers.iloc[spread_over(len(speakers), MOST_SPEAKERS)]
    true, guessed = rows[POSITION].to_numpy(), rows[[f"{c}_predicted" for c in POSITION]].to_numpy()
    homes = [
        point(
            (site.latitude, site.longitude),
            name=site.Index,
            details=f"{counted(site.speakers, 'speaker')}, placed {kilometres(site.error_km)} off "
            "on average",
        )
        for site in sites.itertuples()
    ]
    guesses = [
        point(
            at,
            name=f"Guess for {row.speaker}",
            details=f"from {row.site}, placed near {row.nearest_site}, "
            f"{kilometres(row.error_km)} off",
        )
        for at, row in zip(guessed, rows.itertuples(), strict=True)
    ]
    worst = min(WORST, len(sites) // 4)
    is_worst, lines = (
        rows["site"].isin(sites.index[:worst]),
        np.array(list(map(line, true, guessed, strict=True))),
    )
    faint = {"stroke": GREY, "stroke-opacity": round(float(np.clip(50 / len(rows), 0.15, 0.6)), 2)}
    cross = {"r": dot(len(rows), INK)["r"] - 1, "stroke": "#59636e", "stroke-width": 1}
    layers = [
        Layer("", "line", faint, list(lines[~is_worst])),
        Layer("", "line", {"stroke": ORANGE, "stroke-opacity": 0.8}, list(lines[is_worst])),
        Layer("Predicted place", "cross", cross, guesses),
        Layer("True place", "circle", dot(len(homes), BLUE), homes[worst:], "plain"),
        Layer(
            "Sites placed worst" if worst else "", "diamond", dot(30, ORANGE), homes[:worst], "bold"
        ),
    ]
    return drawn("True and predicted places", layers, np.vstack([true, guessed]), caveat=caveat)


def isogloss(sites: pd.DataFrame, name: str, marks: str) -> Markup:
    """How a sound leans at each site, with the line where the smoothed leaning changes sides."""
    positions, leanings = sites[POSITION].to_numpy(), sites["leaning"].to_numpy()
    # A site counts for more with more frames, up to a point.
    x, y, field = _smoothed(
        positions, leanings, (sites["frames"] / (sites["frames"] + 5)).to_numpy()
    )
    sides = (f"As in {marks}", "Otherwise") if marks else ("One way", "The other")
    layers = [
        Layer(
            "",
            "area",
            {"fill": colour, "fill-opacity": 0.2},
            [feature(area_between(x, y, field, *ends))],
        )
        for colour, ends in ((PURPLE, (0, np.inf)), (BROWN, (-np.inf, 0)))
    ]
    lines = shapely.MultiLineString(
        list(contour_generator(x, y, field, line_type="Separate").lines(0))
    )
    layers.append(
        Layer(
            "Isogloss", "line", {"stroke": INK, "stroke-width": 2, "fill": "none"}, [feature(lines)]
        )
    )
    for side, colour, symbol, sign in zip(
        sides, (PURPLE, BROWN), ("circle", "triangle"), (1, -1), strict=True
    ):
        own = [
            point(
                (row.latitude, row.longitude),
                name=row.site,
                details=f"{side}, in {row.frames:.0f} frames",
            )
            for row in sites[sign * leanings >= 0].itertuples()
        ]
        layers.append(Layer(side, symbol, dot(len(sites), colour), own, "plain"))
    return drawn(f"How {name} is said", layers, positions)


def _smoothed(positions: Array, values: Array, weights: Array) -> tuple[Array, Array, Array]:
    """On a grid of longitudes and latitudes. It is masked far from all sites."""
    vectors, longitudes = to_vectors(positions), wrapped(positions[:, 1], positions)
    x, y = (
        np.linspace(-0.1, 1.1, GRID) * (np.ptp(a) + 0.1) + a.min() - 0.05
        for a in (longitudes, positions[:, 0])
    )
    between = np.sort(distances_km(vectors[spread_over(len(vectors), 500)], vectors), axis=1)
    width = max(float(np.median(between[:, round(np.sqrt(len(vectors)) / 1.5)])), 1e-3)
    grid = np.stack(np.meshgrid(y, x, indexing="ij"), -1).reshape(-1, 2)
    km = distances_km(to_vectors(grid), vectors)
    weights = np.exp(-np.minimum(np.square(km / width) / 2, 50)) * weights
    field = np.ma.masked_where(km.min(axis=1) > width, weights @ values / weights.sum(axis=1))
    return x, y, field.reshape(GRID, -1)
