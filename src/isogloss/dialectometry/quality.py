"""How far an atlas can be trusted: its items, its geography, other causes, and its informants."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from isogloss.audio.inspection import Inspection
from isogloss.base.arrays import Array, spread_over
from isogloss.base.sphere import distances_km, to_vectors
from isogloss.corpus.corpus import POSITION
from isogloss.dialectometry.distances import NEIGHBOURS, Distances
from isogloss.dialectometry.items import ItemDistances
from isogloss.dialectometry.scaling import filled

SAMPLE_PAIRS, SAMPLE_SPEAKERS, DEALS = 20_000, 400, 199
SHARED = 0.8  # of the pairs within a site agree on a column that belongs to the site
NEAREST = 8
OUTLYING = 3.5  # deviations from the median, which are judged by the middle half
FEWEST_COMPARED, MOST_COMPARED = 10, 5000
# Each with its name, its unit, and the least gap that matters.
CONDITIONS = {
    "loudness_db": ("loudness", "dB", 10),
    "noise_floor_db": ("noise floor", "dB", 10),
    "bandwidth_hz": ("bandwidth", "Hz", 1500),
}


def cronbachs_alpha(items: ItemDistances) -> float:
    """Standardised: from the mean correlation between the items' distances."""
    values = items.values[:, spread_over(items.values.shape[1], SAMPLE_PAIRS)].astype(np.float32)
    known = (~np.isnan(values)).astype(np.float32)
    values = np.nan_to_num(values - items.means[:, None])
    squares = np.square(values) @ known.T
    usable = (squares * squares.T > 0) & ~np.eye(len(values), dtype=bool)
    if not usable.any():
        return float("nan")
    mean = ((values @ values.T)[usable] / np.sqrt(squares * squares.T)[usable]).mean()
    count = usable.any(axis=1).sum()
    return float(count * mean / (1 + (count - 1) * mean)) if mean > 0 else 0.0


def local_incoherence(between: Array, km: Array) -> float:
    """How much further a site's most alike sites lie than its nearest (Nerbonne and Kleiweg)."""
    weights = 2 ** (-0.5 * np.arange(1, min(NEAREST, len(km) - 1) + 1))
    alike, near = (
        np.take_along_axis(km, np.argsort(by - np.eye(len(km)), axis=1)[:, 1 : len(weights) + 1], 1)
        @ weights
        for by in (filled(between), km)
    )
    return float(np.mean(alike[near > 0] / near[near > 0] - 1)) if near.any() else float("nan")


def _people(distances: Distances, columns: Sequence[str] = ()) -> pd.DataFrame:
    """What is known of each speaker, from any of their rows."""
    table = distances.table[
        [
            "speaker",
            *(c for c in {"site", *POSITION, *columns} - {"speaker"} if c in distances.table),
        ]
    ]
    return table.replace("", None).groupby("speaker").first().loc[distances.speakers.index]


def _km(people: pd.DataFrame) -> Array:
    vectors = to_vectors(people.reindex(columns=POSITION).to_numpy(float))
    return distances_km(vectors, vectors)


def other_causes(distances: Distances, columns: Sequence[str]) -> pd.DataFrame:
    """The share of the variance in speakers' distances that each column explains beyond place."""
    people, rows = _people(distances, columns).assign(speaker=distances.speakers.index), []
    for column in columns:
        chosen = np.flatnonzero(people[column].notna())
        chosen = chosen[spread_over(len(chosen), SAMPLE_SPEAKERS)]
        a, b = np.triu_indices(len(chosen), 1)
        between = filled(distances.between_speakers[chosen[a], chosen[b]]).astype(float)
        rows.append((column, len(chosen), *_regression(between, people.iloc[chosen], column)))
    return pd.DataFrame(rows, columns=["column", "speakers", "place", "alone", "beyond_place", "p"])


def _regression(between: Array, people: pd.DataFrame, column: str) -> tuple[float, ...]:
    """On matrices. Its test deals the column out afresh, among whole sites if they share it."""
    numbers = pd.to_numeric(people[column].str.replace(",", "."), errors="coerce").to_numpy(float)
    is_number = np.isfinite(numbers).all()
    values = numbers if is_number else pd.factorize(people[column])[0]
    a, b = np.triu_indices(len(people), 1)

    def gaps_in(values: Array) -> Array:
        gaps = np.abs(values[a] - values[b]) if is_number else values[a] != values[b]
        return np.asarray(gaps - gaps.mean())

    if len(people) < 3 or not gaps_in(values).any() or not np.ptp(between):
        return (np.nan,) * 4
    sites = pd.factorize(people.get("site", people["speaker"]).fillna(people["speaker"]))[0]
    km, between = _km(people)[a, b], between - between.mean()
    place = np.column_stack(
        [np.ones(len(a)), sites[a] != sites[b], np.isnan(km), np.log1p(np.nan_to_num(km))]
    )
    axes, sizes, _ = np.linalg.svd(place, full_matrices=False)
    axes = axes[:, sizes > 1e-8 * sizes[0]]
    rest, total = between - axes @ (axes.T @ between), between @ between

    def beyond_place(gaps: Array) -> float:
        gaps = gaps - axes @ (axes.T @ gaps)
        return float(max(gaps @ rest, 0) ** 2 / (gaps @ gaps + 1e-6) / total)

    rng, gaps = np.random.default_rng(0), gaps_in(values)
    of_site = values[np.unique(sites, return_index=True)[1]]
    fellows = sites[a] == sites[b]
    is_shared = fellows.any() and (values[a] == values[b])[fellows].mean() >= SHARED
    deals = (
        rng.permutation(of_site)[sites] if is_shared else rng.permutation(values)
        for _ in range(DEALS)
    )
    share = beyond_place(gaps)
    p = (1 + sum(beyond_place(gaps_in(dealt)) >= share - 1e-12 for dealt in deals)) / (1 + DEALS)
    return 1 - rest @ rest / total, (between @ gaps) ** 2 / (gaps @ gaps) / total, share, p


def informants_to_check(distances: Distances, inspections: Sequence[Inspection]) -> pd.DataFrame:
    """`inspections` are by the index of the table, or none for transcriptions."""
    found = [*_unlike_neighbours(distances), *_odd_conditions(distances, inspections)]
    return pd.DataFrame(found, columns=["speaker", "reason"])


def _unlike_neighbours(distances: Distances) -> Iterator[tuple[str, str]]:
    if not FEWEST_COMPARED <= len(people := _people(distances)) <= MOST_COMPARED:
        return
    between, km = filled(distances.between_speakers), _km(people)
    is_placed = np.isfinite(km.diagonal()).mean() > 0.5
    nearness = np.nan_to_num(km, nan=1e9) if is_placed else between
    nearest = np.argsort(nearness + np.diag(np.full(len(km), np.inf)), axis=1)[:, :NEIGHBOURS]
    least = pd.Series(np.take_along_axis(between, nearest, 1).min(axis=1), people.index)
    least = least[np.isfinite(km.diagonal())] if is_placed else least
    is_odd = _deviations(least, 0.1 * between.std()) > OUTLYING - 0.5
    for speaker, distance in least[is_odd].sort_values(ascending=False).items():
        whom = (
            f"each of the {NEIGHBOURS} nearest speakers on the map"
            if is_placed
            else "every other speaker"
        )
        yield (
            str(speaker),
            f"At least {distance:.3f} from {whom}, where {least.median():.3f} is usual.",
        )


def _odd_conditions(
    distances: Distances, inspections: Sequence[Inspection]
) -> Iterator[tuple[str, str]]:
    table = distances.table
    for key, (name, unit, least) in CONDITIONS.items() if inspections else ():
        values = pd.Series(
            [getattr(inspections[row].conditions, key) for row in table.index], table.index
        )
        values = values.groupby(table["speaker"]).median()
        is_odd = (_deviations(values).abs() > OUTLYING) & ((values - values.median()).abs() > least)
        for speaker, value in values[is_odd & (len(values) >= FEWEST_COMPARED)].items():
            yield (
                str(speaker),
                f"The {name} is {value:,.0f} {unit}, where {values.median():,.0f} is usual.",
            )


def _deviations(values: pd.Series, least_spread: float = 0.0) -> pd.Series:
    spread = (values.quantile(0.75) - values.quantile(0.25)) / 1.349
    return (values - values.median()) / max(spread, least_spread, 1e-9)
