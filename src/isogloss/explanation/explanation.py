"""What `explain` gives back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from isogloss.base.names import folded
from isogloss.corpus.corpus import POSITION
from isogloss.explanation.explainer import Explained, Explainer
from isogloss.explanation.markers import compare_kurtosis, find_markers
from isogloss.explanation.units import Home, TellingUnit, UnitTally
from isogloss.heads.places import PlaceHead

PEAK_COLUMNS = ["path", "speaker", "explains", "rank", "time", "height", "sound"]


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    target: str
    method: str
    clips: list[Explained]
    markers: pd.DataFrame
    kurtosis: pd.DataFrame
    units: list[TellingUnit]
    places: PlaceHead | None  # the model's, if it has a map

    @classmethod
    def of(
        cls,
        explainer: Explainer,
        clips: Iterable[Explained],
        table: pd.DataFrame,
        by: Sequence[str],
    ) -> Explanation:
        """Finds what the clips, one for each row of the table, have in common."""
        classes = explainer.model.labels.get(explainer.target, [])
        spelling = {folded(name): name for name in classes}
        truths = table.get(explainer.target if classes else "dialect", [""] * len(table))
        homes = table.reindex(columns=["speaker", "site", *POSITION]).itertuples(index=False)
        tally, kept, dialects, several = UnitTally(classes), [], [], len(table) > 1
        for clip, given, (speaker, *place) in zip(clips, truths, homes, strict=True):
            truth = spelling.get(folded(given), given)
            # What speaks for a wrong answer marks no dialect.
            counts = not classes or bool(explainer.label) or truth in ("", clip.answer)
            dialects.append((clip.answer if classes else truth or "all") if counts else "")
            if several and clip.clip and clip.attribution and (use := clip.attribution.unit_use):
                home = Home(
                    speaker or Path(str(clip.clip.audio)).stem, truth or clip.answer, *place
                )
                marks = (clip.answer if classes else "") if counts else None
                tally.add(home, marks, clip.clip, use)
                # The tally has it now, and it is large.
                clip = replace(clip, attribution=replace(clip.attribution, unit_use=None))
            kept.append(clip)
        spiky = table.assign(
            kurtosis=[clip.attribution.kurtosis if clip.attribution else np.nan for clip in kept],
            speaker=table["speaker"].mask(table["speaker"] == "", table.index.astype(str)),
        )
        tables = find_markers(kept, dialects), compare_kurtosis(spiky, by)
        units, places = list(tally.telling_units()), explainer.model.places
        return cls(explainer.target, explainer.method, kept, *tables, units, places)

    @property
    def peaks(self) -> pd.DataFrame:
        rows = [
            (clip.prediction.path, clip.prediction.speaker, clip.answer, rank, *peak)
            for clip in self.clips
            for rank, peak in enumerate(clip.peaks, 1)
        ]
        return pd.DataFrame(rows, columns=PEAK_COLUMNS)

    def summary(self) -> dict[str, Any]:
        tables = {"markers": self.markers, "kurtosis": self.kurtosis}
        records = {name: table.to_dict("records") for name, table in tables.items()}
        return {"target": self.target, "method": self.method, **records}
