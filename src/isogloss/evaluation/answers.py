"""Has trained models answer for their test clips, and for each test speaker as a whole."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from isogloss.base.arrays import Array
from isogloss.base.sphere import distances_km, paired_km, to_positions, to_vectors
from isogloss.base.threads import parallel
from isogloss.corpus.corpus import COORDINATES, POSITION, is_known
from isogloss.corpus.splits import voices
from isogloss.embedding.embedder import Embedder, Embedding
from isogloss.features.feature_set import FeatureSet
from isogloss.heads.head import Head, LabelHead
from isogloss.heads.places import PlaceHead

CLIPS, BATCH = 32, 256  # pooled at once; given a region at once
MOST_PROBABILITY_COLUMNS = 30

type Heads = Mapping[str, Head]
type Columns = dict[str, Any]


def answer(
    features: FeatureSet, embedder: Embedder, models: Sequence[Heads], tests: Sequence[Array]
) -> list[pd.DataFrame]:
    """A table for each model, with a row for each of its test clips and test speakers.

    A clip is pooled once, however many models test it. They must test whole speakers, or be one.
    """
    table = features.table
    readable = np.array([not entry.inspection.error for entry in features.entries])
    rows = np.flatnonzero(np.any(tests, axis=0) & readable)
    by_voice = pd.Series(rows).groupby(voices(table, list(models[0]))[rows]).indices.values()

    def score(own: Array) -> dict[int, list[Columns]]:
        found: dict[int, list[Columns]] = {m: [] for m, test in enumerate(tests) if test[own[0]]}
        for facts, embeddings in _embed(features, embedder, own):
            for model, batches in found.items():
                read = {target: head.read(embeddings) for target, head in models[model].items()}
                batches.append({**facts, "read": read})
        return found

    batches: list[list[Columns]] = [[] for _ in models]
    for found in features.map(score, (rows[at] for at in by_voice)):
        for model, scored in found.items():
            batches[model] += scored
    return [_read(table, *pair) for pair in zip(models, batches, strict=True)]


def _embed(
    features: FeatureSet, embedder: Embedder, rows: Array
) -> Iterator[tuple[Columns, list[Embedding]]]:
    """One speaker's clips in batches, with the whole speaker at the end of the last."""
    whole = Embedding(embedder)
    for start in range(0, len(rows), CLIPS):
        batch = list(rows[start : start + CLIPS])
        embeddings, levels = [Embedding(embedder) for _ in batch], ["clip"] * len(batch)
        for row, embedding in zip(batch, embeddings, strict=True):
            for window in map(embedder.stats, features.windows_of([row])):
                embedding.add(window)
                whole.add(window)
        if start + CLIPS >= len(rows):
            batch, embeddings, levels = (
                [*batch, rows[0]],
                [*embeddings, whole],
                [*levels, "speaker"],
            )
        yield (
            {
                "row": batch,
                "level": levels,
                "seconds": [embedding.seconds for embedding in embeddings],
            },
            embeddings,
        )


def _read(table: pd.DataFrame, heads: Heads, batches: list[Columns]) -> pd.DataFrame:
    if not batches:
        return pd.DataFrame({"row": np.zeros(0, int)})
    columns = {
        key: np.concatenate([b[key] for b in batches]) for key in ("row", "level", "seconds")
    }
    truth, seconds = table.iloc[columns["row"]], columns["seconds"]
    for target, head in heads.items():
        scores, probabilities = np.concatenate([batch["read"][target] for batch in batches], axis=1)
        if isinstance(head, LabelHead):
            columns |= _labels(target, head, probabilities)
        elif isinstance(head, PlaceHead):
            columns |= _places(head, scores, probabilities, seconds, to_vectors(truth[POSITION]))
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
