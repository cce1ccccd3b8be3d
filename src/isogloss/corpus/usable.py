"""Which of a corpus's clips hold speech to learn from."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from isogloss.audio.inspection import Inspection
from isogloss.base.arrays import Array
from isogloss.base.errors import Finding
from isogloss.corpus.corpus import ORIGIN

POOLED_S = 1.0  # clips that are too short alone count once a speaker has this much of them


def usable_rows(table: pd.DataFrame, inspections: Sequence[Inspection]) -> Array:
    status = np.array([inspection.status for inspection in inspections])
    scraps = pd.Series([inspection.speech_s for inspection in inspections]) * (
        status == "too-short"
    )
    enough = scraps.groupby(table["speaker"].to_numpy()).transform("sum") >= POOLED_S
    return np.asarray((status == "ok") | ((scraps > 0) & enough))


def unusable_findings(table: pd.DataFrame, inspections: Sequence[Inspection]) -> list[Finding]:
    return [
        Finding(
            "unreadable" if inspections[row].error else inspections[row].status,
            f"{table[ORIGIN].iat[row]}: {table['path'].iat[row]}: {inspections[row].cause}",
        )
        for row in np.flatnonzero(~usable_rows(table, inspections)).tolist()
    ]
