"""How the score changes with more speakers, more speech and more noise."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from isogloss.audio.transforms import Noise
from isogloss.base.arrays import Array, spread_over
from isogloss.base.errors import InputError, listing
from isogloss.corpus.corpus import COORDINATES, is_known
from isogloss.evaluation.answers import Readers, answer
from isogloss.evaluation.splits import Trial, shuffled_groups, strata_of
from isogloss.models.material import Material
from isogloss.models.pooling import Pooling

CURVES = ("speakers", "seconds", "noise")
SPEAKER_SHARES = (0.1, 0.2, 0.35, 0.5, 0.75, 1.0)
SECONDS = (0.5, 1, 2, 4, 8, 16, 32)
SNRS_DB = (0, 5, 10, 15, 20)
SAMPLE = 500  # test clips that are cut short or made noisy


def choose_curves(names: str | Sequence[str]) -> list[str]:
    names = [names] if isinstance(names, str) else list(names)
    if unknown := set(names) - {*CURVES, "all"}:
        raise InputError(f"There is no curve '{listing(unknown)}'. Use {listing(CURVES)} or all.")
    return [name for name in CURVES if name in names or "all" in names]


class Curves:
    def __init__(
        self,
        names: Sequence[str],
        material: Material,
        tested: Array,
        targets: Sequence[str],
        seed: int,
    ) -> None:
        self._names, self._seed, table = names, seed, material.table
        self._speakers, self._strata = pd.factorize(table["speaker"])[0], strata_of(table, targets)
        self._usable = material.usable & np.all([is_known(table, name) for name in targets], axis=0)
        self._sizes: dict[float, list[int]] = {}

        rows = np.flatnonzero(tested & material.usable)
        self._sample = rows[spread_over(len(rows), SAMPLE)]
        entries = [material.entries[row] for row in self._sample]
        usual_s = np.median([entry.inspection.speech_s for entry in entries])
        changes: dict[tuple[str, float], dict[str, Any]] = {}
        if "seconds" in names:
            changes |= {
                ("seconds", s): {"most_speech_s": s} for s in SECONDS if s <= max(usual_s, 0.5)
            }
        if "noise" in names:
            changes |= {("noise", snr): {"transforms": (Noise(snr, seed),)} for snr in SNRS_DB}
        sample = table.iloc[self._sample].reset_index(drop=True)
        self._altered = {
            point: Material.encode(
                sample, [replace(e.clip, **change) for e in entries], material.cache
            )
            for point, change in changes.items()
        }

    def smaller_trials(self, trial: Trial) -> dict[float, Trial]:
        """The trial with only a share of each label's training speakers, by share."""
        if "speakers" not in self._names:
            return {}
        rows, rng = trial.train & self._usable, np.random.default_rng([self._seed, trial.fold])
        members = shuffled_groups(self._speakers[rows], self._strata[rows], rng)
        # Each label's first speaker comes early, and the rest follow in proportion.
        turns = np.concatenate([(np.arange(len(m)) + rng.random()) / len(m) for m in members])
        order = np.concatenate(members)[np.argsort(turns)]
        trials = {}
        for share in SPEAKER_SHARES:
            chosen = order[: max(round(share * len(order)), 6)]
            self._sizes.setdefault(share, []).append(len(chosen))
            trials[share] = replace(trial, train=rows & np.isin(self._speakers, chosen))
        return trials

    def altered_answers(self, pooling: Pooling, model: Readers, trial: Trial) -> list[pd.DataFrame]:
        parts = []
        for (curve, x), material in self._altered.items():
            (part,) = answer(material, pooling, [model], [trial.test[self._sample]])
            parts.append(part.assign(row=self._sample[part["row"]], curve=curve, x=x))
        return parts

    def summarise(self, points: pd.DataFrame, target: str) -> dict[str, Any]:
        """Clip accuracy, or mean error, along each curve."""
        points = points[(points["level"] == "clip") & is_known(points, target)]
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
            terms = np.transpose([np.ones(len(curve["x"])), -1 / np.array(curve["x"])])
            if len(distinct) > 2:
                curve["A"], curve["B"] = np.linalg.lstsq(terms, curve["y"])[0].tolist()
        return curves
