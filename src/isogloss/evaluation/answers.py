"""Has trained models answer for their test clips, and for each test speaker as a whole."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from isogloss.base.arrays import Array
from isogloss.base.sphere import distances_km, paired_km, to_positions, to_vectors
from isogloss.base.threads import parallel
from isogloss.corpus.corpus import COORDINATES, POSITION, is_known
from isogloss.corpus.groups import voices
from isogloss.models.labels import LabelHead
from isogloss.models.material import Material
from isogloss.models.places import PlaceHead
from isogloss.models.pooling import Pooling
from isogloss.models.reader import Reader
from isogloss.models.speech import Speech

CLIPS, BATCH = 32, 256  # pooled at once; given a region at once
MOST_PROBABILITY_COLUMNS = 30

type Readers = Mapping[str, Reader]
type Columns = dict[str, Any]


def answer(
    material: Material, pooling: Pooling, models: Sequence[Readers], tests: Sequence[Array]
) -> list[pd.DataFrame]:
    """A table for each model, with a row for each of its test clips and test speakers.

    A clip is pooled once, however many models test it. They must test whole speakers, or be one.
    """
    table = material.table
    readable = np.array([not entry.inspection.error for entry in material.entries])
    rows = np.flatnonzero(np.any(tests, axis=0) & readable)
    by_voice = pd.Series(rows).groupby(voices(table, list(models[0]))[rows]).indices.values()

    def score(own: Array) -> dict[int, list[Columns]]:
        found: dict[int, list[Columns]] = {m: [] for m, test in enumerate(tests) if test[own[0]]}
        for facts, heard in _hear(material, pooling, own):
            for model, batches in found.items():
                read = {target: reader.read(heard) for target, reader in models[model].items()}
                batches.append({**facts, "read": read})
        return found

    batches: list[list[Columns]] = [[] for _ in models]
    for found in material.map(score, (rows[at] for at in by_voice)):
        for model, scored in found.items():
            batches[model] += scored
    return [_read(table, *pair) for pair in zip(models, batches, strict=True)]


def _hear(
    material: Material, pooling: Pooling, rows: Array
) -> Iterator[tuple[Columns, list[Speech]]]:
    """One speaker's clips in batches, with the whole speaker at the end of the last."""
    whole = Speech(pooling)
    for start in range(0, len(rows), CLIPS):
        batch = list(rows[start : start + CLIPS])
        heard, levels = [Speech(pooling) for _ in batch], ["clip"] * len(batch)
        for row, speech in zip(batch, heard, strict=True):
            for window in map(pooling.totals, material.heard([row])):
                speech.add(window)
                whole.add(window)
        if start + CLIPS >= len(rows):
            batch, heard, levels = [*batch, rows[0]], [*heard, whole], [*levels, "speaker"]
        yield (
            {"row": batch, "level": levels, "seconds": [speech.seconds for speech in heard]},
            heard,
        )


def _read(table: pd.DataFrame, readers: Readers, batches: list[Columns]) -> pd.DataFrame:
    if not batches:
        return pd.DataFrame({"row": np.zeros(0, int)})
    columns = {
        key: np.concatenate([b[key] for b in batches]) for key in ("row", "level", "seconds")
    }
    truth, seconds = table.iloc[columns["row"]], columns["seconds"]
    for target, reader in readers.items():
        scores, probabilities = np.concatenate([batch["read"][target] for batch in batches], axis=1)
        if isinstance(reader.head, LabelHead):
            columns |= _labels(target, reader.head, probabilities)
        else:
            columns |= _places(
                reader.head, scores, probabilities, seconds, to_vectors(truth[POSITION])
            )
    return pd.DataFrame(columns)


def _labels(target: str, head: LabelHead, probabilities: Array) -> Columns:
    columns = {
        f"{target}_predicted": np.array(head.classes, object)[probabilities.argmax(axis=1)],
        f"{target}_confidence": probabilities.max(axis=1),
    }
    if len(head.classes) <= MOST_PROBABILITY_COLUMNS:
        columns |= {
            f"{target}_p_{name}": p for name, p in zip(head.classes, probabilities.T, strict=True)
        }
    return columns


def _places(
    head: PlaceHead, scores: Array, probabilities: Array, seconds: Array, truth: Array
) -> Columns:
    points = head.points(scores, probabilities)
    parts = (slice(start, start + BATCH) for start in range(0, len(scores), BATCH))
    head.surface  # noqa: B018  (built once, before the threads need it)
    regions = list(parallel(lambda part: head.regions(probabilities[part], seconds[part]), parts))
    edges, areas = np.concatenate(regions, axis=1)
    latitude, longitude = to_positions(points).T
    inside = head.surface.density_at(probabilities, truth) >= edges * (1 - 1e-4)
    return {
        "latitude_predicted": latitude,
        "longitude_predicted": longitude,
        "error_km": paired_km(points, truth),
        "centre_km": paired_km(head.centre, truth),
        "in_region": np.where(np.isnan(truth[:, 0]), np.nan, inside),
        "region_km2": areas,
        "nearest_site": np.array(head.names, object)[
            distances_km(points, head.vectors).argmin(axis=1)
        ],
    }


def derive_labels(answers: pd.DataFrame, training: pd.DataFrame, targets: Sequence[str]) -> None:
    """Add each label as it follows from the predicted place, and from the predicted site."""
    sources = {COORDINATES: "nearest_site", "site": "site_predicted"}
    for source, column in sources.items():
        for target in (t for t in targets if column in answers and t not in (source, COORDINATES)):
            speakers = training[is_known(training, target)].drop_duplicates(
                ["speaker", "site", target]
            )
            pairs = pd.DataFrame({"at": speakers["site"], "label": speakers[target]})
            commonest = pairs.value_counts().reset_index().drop_duplicates("at").set_index("at")
            answers[f"{target}_from_{source}"] = answers[column].map(commonest["label"]).fillna("")
