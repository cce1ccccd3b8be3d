"""Which of a corpus's clips hold speech to learn from."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from isogloss.audio.decode import OVERRUN_S
from isogloss.audio.inspection import Inspection
from isogloss.base.arrays import Array
from isogloss.base.errors import Finding
from isogloss.base.wording import listing
from isogloss.corpus.corpus import ORIGIN

POOLED_S = 1.0  # clips that are too short alone count once a speaker has this much of them


def usable_rows(table: pd.DataFrame, inspections: Sequence[Inspection]) -> Array:
    status = np.array([inspection.status for inspection in inspections])
    scraps = pd.Series([inspection.speech_s for inspection in inspections]) * (
        status == "too-short"
    )
    enough = scraps.groupby(table["speaker"].to_numpy()).transform("sum") >= POOLED_S
    return np.asarray((status == "ok") | ((scraps > 0) & enough))


def audio_findings(table: pd.DataFrame, inspections: Sequence[Inspection]) -> list[Finding]:
    """The clips that cannot be used, and the flaws of those that can."""
    noted = {path: i for path, i in zip(table["path"], inspections, strict=True) if i.note}
    flaws = [flaw for path, inspection in noted.items() for flaw in inspection.flaws(path)]
    return [*_unusable(table, inspections), *flaws, *_unused_durations(table, inspections)]


def _unused_durations(table: pd.DataFrame, inspections: Sequence[Inspection]) -> list[Finding]:
    if "duration" not in table or "start" in table or "end" in table:
        return []
    stated = pd.to_numeric(table["duration"].str.replace(",", "."), errors="coerce")
    longer = stated + OVERRUN_S < [inspection.conditions.duration_s for inspection in inspections]
    message = (
        f"These files last longer than their `duration`, and are used whole: "
        f"{listing(table['path'][longer].unique(), 3)}. To use a part, add a column `start`."
    )
    return [Finding("unused-column", message)] if longer.any() else []


def _unusable(table: pd.DataFrame, inspections: Sequence[Inspection]) -> list[Finding]:
    return [
        Finding(
            "unreadable" if inspections[row].error else inspections[row].status,
            f"{table[ORIGIN].iat[row]}: {table['path'].iat[row]}: {inspections[row].cause}",
        )
        for row in np.flatnonzero(~usable_rows(table, inspections)).tolist()
    ]
