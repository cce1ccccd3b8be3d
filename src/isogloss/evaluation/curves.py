"""How the score changes with more speakers, more speech and more noise."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from isogloss.audio.clip import Clip
from isogloss.audio.transforms import Noise
from isogloss.base.arrays import Array, spread_over
from isogloss.base.errors import InputError
from isogloss.base.names import as_list
from isogloss.base.wording import listing
from isogloss.corpus.corpus import COORDINATES, is_known
from isogloss.corpus.splits import Split, shuffled_groups, strata_of
from isogloss.evaluation.answers import answer
from isogloss.features.feature_set import FeatureSet
from isogloss.model.fit_result import FitResult

CURVES = ("speakers", "seconds", "noise")
SPEAKER_SHARES = (0.1, 0.2, 0.35, 0.5, 0.75, 1.0)
SECONDS = (0.5, 1, 2, 4, 8, 16, 32)
SNRS_DB = (0, 5, 10, 15, 20)
SAMPLE = 500  # test clips that are made noisy, or test speakers who are cut short

type Point = tuple[
    str, float, Array, list[Clip]
]  # the curve, the place on it, rows and their clips


def choose_curves(names: str | Sequence[str], has_audio: bool) -> list[str]:
    names = as_list(names)
    if unknown := set(names) - {*CURVES, "all"}:
        raise InputError(f"There is no curve '{listing(unknown)}'. Use {listing(CURVES)} or all.")
    possible = CURVES if has_audio else CURVES[:1]
    if impossible := set(names) - {*possible, "all"}:
        raise InputError(f"The curve '{listing(impossible)}' needs audio. Use `--curve speakers`.")
    return [name for name in possible if name in names or "all" in names]


class Curves:
    def __init__(
        self,
        names: Sequence[str],
        features: FeatureSet,
        tested: Array,
        targets: Sequence[str],
        seed: int,
    ) -> None:
        self._names, self._seed, table = names, seed, features.table
        self._speakers, self._strata = pd.factorize(table["speaker"])[0], strata_of(table, targets)
        self._usable = features.usable & np.all([is_known(table, name) for name in targets], axis=0)
        self._sizes: dict[float, list[int]] = {}
        self._shares: dict[Split, float] = {}
        self._points: list[pd.DataFrame] = []

        rows = np.flatnonzero(tested & features.usable)
        points = [
            *(_noisy(features, rows, seed) if "noise" in names else ()),
            *(_shortened(features, rows) if "seconds" in names else ()),
        ]
        self._altered = [
            (curve, x, own, features.of_other_clips(table.iloc[own], clips))
            for curve, x, own, clips in points
        ]

    def smaller_splits(self, split: Split) -> list[Split]:
        """The split with only a share of each label's training speakers, for each share."""
        if "speakers" not in self._names:
            return []
        rows, rng = split.train & self._usable, np.random.default_rng([self._seed, split.fold])
        members = shuffled_groups(self._speakers[rows], self._strata[rows], rng)
        # Each label's first speaker comes early, and the rest follow in proportion.
        turns = np.concatenate([(np.arange(len(m)) + rng.random()) / len(m) for m in members])
        order = np.concatenate(members)[np.argsort(turns)]
        self._shares = {}
        for share in SPEAKER_SHARES:
            chosen = order[: max(round(share * len(order)), 6)]
            self._sizes.setdefault(share, []).append(len(chosen))
            self._shares[replace(split, train=rows & np.isin(self._speakers, chosen))] = share
        return list(self._shares)

    def add(self, split: Split, result: FitResult, answers: pd.DataFrame, *, is_full: bool) -> None:
        """Keep a smaller split's answers, or have a full split's model hear the altered clips."""
        if not is_full:
            self._points.append(answers.assign(curve="speakers", x=self._shares[split]))
            return
        for curve, x, rows, features in self._altered:
            (part,) = answer(features, result.embedder, [result.heads], [split.test[rows]])
            self._points.append(part.assign(row=rows[part["row"]], curve=curve, x=x))

    @property
    def points(self) -> pd.DataFrame:
        return pd.concat(self._points, ignore_index=True)

    def summarise(self, points: pd.DataFrame, target: str) -> dict[str, Any]:
        """Accuracy, or mean error: of speakers over seconds, and else of clips."""
        level = np.where(points["curve"] == "seconds", "speaker", "clip")
        points = points[(points["level"] == level) & is_known(points, target)]
        if target == COORDINATES:
            measure, values = "mean_km", points["error_km"]
        else:
            measure, values = "accuracy", points[target] == points[f"{target}_predicted"]
        means = values.groupby([points["curve"], points["x"]]).mean()
        curves: dict[str, Any] = {
            name: {"measure": measure, "x": means[name].index.tolist(), "y": means[name].tolist()}
            for name in self._names
        }
        if "speakers" in curves:
            curve = curves["speakers"]
            sizes = (float(np.mean(self._sizes[share])) for share in curve["x"])
            distinct = dict(zip(sizes, curve["y"], strict=True))  # a tiny corpus repeats sizes
            curve["x"], curve["y"] = list(distinct), list(distinct.values())
            if len(distinct) > 2:
                # Weighted by N, or the smallest and least sure point would settle the limit.
                x = np.array(curve["x"])
                curve["B"], curve["A"] = np.polyfit(-1 / x, curve["y"], 1, w=x).tolist()
        return curves


def _noisy(features: FeatureSet, rows: Array, seed: int) -> Iterator[Point]:
    rows = rows[spread_over(len(rows), SAMPLE)]
    clips = [features.entries[row].clip for row in rows]
    for snr in SNRS_DB:
        yield (
            "noise",
            snr,
            rows,
            [replace(c, transforms=(*c.transforms, Noise(snr, seed))) for c in clips],
        )


def _shortened(features: FeatureSet, rows: Array) -> Iterator[Point]:
    """The first seconds of each speaker, from as many clips as that takes."""
    speakers = pd.factorize(features.table["speaker"].to_numpy()[rows])[0]
    sampled = np.isin(speakers, spread_over(speakers.max() + 1, SAMPLE))
    rows, speakers = rows[sampled], speakers[sampled]
    lengths = pd.Series([features.entries[row].inspection.speech_s for row in rows])
    before, usual_s = (
        lengths.groupby(speakers).cumsum() - lengths,
        lengths.groupby(speakers).sum().median(),
    )
    for seconds in (s for s in SECONDS if s <= max(usual_s, SECONDS[0])):
        left = (seconds - before)[before < seconds - 0.1].round(2)
        clips = [features.entries[row].clip for row in rows[left.index]]
        cut = [
            replace(clip, most_speech_s=rest) if rest < length else clip
            for clip, rest, length in zip(clips, left.tolist(), lengths[left.index], strict=True)
        ]
        yield "seconds", seconds, rows[left.index], cut
