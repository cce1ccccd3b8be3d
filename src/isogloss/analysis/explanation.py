"""What `explain` gives back."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from isogloss.analysis.atlas import TellingUnit
from isogloss.analysis.explainer import Explained

PEAK_COLUMNS = ["path", "speaker", "explains", "rank", "time", "height", "sound"]


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    target: str
    method: str
    clips: list[Explained]
    markers: pd.DataFrame
    kurtosis: pd.DataFrame
    units: list[TellingUnit]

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
