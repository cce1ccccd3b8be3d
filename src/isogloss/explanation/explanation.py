"""What `explain` gives back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from isogloss.base.names import folded
from isogloss.corpus.corpus import POSITION
from isogloss.explanation.explainer import Explained, Explainer
from isogloss.explanation.folds import HEARD, UNLABELLED, independent_groups
from isogloss.explanation.markers import compare_kurtosis, find_markers
from isogloss.explanation.spelling import falls_on
from isogloss.explanation.units import Home, TellingUnit, UnitTally
from isogloss.heads.places import PlaceHead

PEAK_COLUMNS = ["path", "speaker", "explains", "rank", "time", "height", "sound", "word"]


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    target: str
    method: str
    clips: list[Explained]
    markers: pd.DataFrame
    kurtosis: pd.DataFrame
    units: list[TellingUnit]
    places: PlaceHead | None  # the model's, if it has a map
    basis: str  # of the markers and the units
    falls_on: dict[str, str]  # by sound unit: its usual letters or phones

    @classmethod
    def of(
        cls,
        explainer: Explainer,
        clips: Iterable[Explained],
        table: pd.DataFrame,
        by: Sequence[str],
        basis: str,
    ) -> Explanation:
        """Finds what the clips, one for each row of the table, have in common."""
        target = explainer.target
        classes = explainer.model.labels.get(target, [])
        spelling = {folded(name): name for name in classes}
        table = table.assign(
            speaker=table["speaker"].mask(table["speaker"] == "", table.index.astype(str))
        )
        given = table.get(target if classes else "dialect", pd.Series("", table.index))
        truth = pd.DataFrame(
            {
                "dialect": given.map(lambda name: spelling.get(folded(name), name)),
                "group": independent_groups(table, target),
            }
        )
        is_tested = basis != HEARD and truth["group"].nunique() > 1
        homes = table.reindex(columns=["speaker", "site", *POSITION]).itertuples(index=False)
        tally, kept = UnitTally(classes), []
        for clip, (dialect, group), (speaker, site, north, east) in zip(
            clips, truth.values, homes, strict=True
        ):
            if is_tested and clip.clip and clip.attribution and (use := clip.attribution.unit_use):
                # What speaks for a wrong answer marks no dialect.
                counts = not classes or bool(explainer.label) or dialect == clip.answer
                marks = (clip.answer if classes else "") if counts else None
                tally.add(
                    Home(speaker, dialect, site, north, east, group),
                    marks,
                    clip.clip,
                    use,
                    clip.words,
                )
            if len(table) > 1 and clip.attribution:  # the tally has it now, and it is large
                clip = replace(clip, attribution=replace(clip.attribution, unit_use=None))
            kept.append(clip)
        spiky = [clip.attribution.kurtosis if clip.attribution else np.nan for clip in kept]
        markers = find_markers(
            kept, truth if is_tested else truth.assign(dialect=""), bool(classes)
        )
        spellings = falls_on(kept)
        markers = markers.assign(
            falls_on=[
                spellings.get(m, "") if k == "unit" else ""
                for k, m in markers[["kind", "marker"]].values
            ]
        )
        kurtosis = compare_kurtosis(table.assign(kurtosis=spiky), by)
        units, places = list(tally.telling_units()), explainer.model.places
        basis = basis if is_tested or basis == HEARD else UNLABELLED
        return cls(
            target, explainer.method, kept, markers, kurtosis, units, places, basis, spellings
        )

    @property
    def peaks(self) -> pd.DataFrame:
        rows = [
            (
                clip.prediction.path,
                clip.prediction.speaker,
                clip.answer,
                rank,
                *peak,
                clip.word_at(peak.time_s),
            )
            for clip in self.clips
            for rank, peak in enumerate(clip.peaks, 1)
        ]
        return pd.DataFrame(rows, columns=PEAK_COLUMNS)

    def summary(self) -> dict[str, Any]:
        tables = {"markers": self.markers, "kurtosis": self.kurtosis}
        records = {name: table.to_dict("records") for name, table in tables.items()}
        return {"target": self.target, "method": self.method, "basis": self.basis, **records}
