"""Finds the same audio twice, also in another format or at another level."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from isogloss.audio.inspection import OUTLINE, Inspection
from isogloss.base.arrays import Array
from isogloss.base.errors import Finding
from isogloss.corpus.corpus import ORIGIN

SAME_OUTLINE_DB = 0.3  # root mean square; about what a lossy copy changes
SAME_SHARE = 0.05  # and at most this share of the outline's own variation
SAME_DURATION_S = 0.05
LEAST_SHARED_S, LEAST_SHARED = 4.0, 0.3  # of the shorter span. Turns overlap by less.


def find_originals(inspections: Sequence[Inspection]) -> Array:
    """For each clip, the position of the first one with the same audio; mostly its own."""
    originals = np.arange(len(inspections))
    heard = np.flatnonzero([inspection.status == "ok" for inspection in inspections])
    outlines = np.array([inspections[at].conditions.outline_db for at in heard.tolist()]).reshape(
        -1, OUTLINE
    )
    durations = np.array([inspections[at].conditions.duration_s for at in heard.tolist()])
    if len(heard) < 2:
        return originals
    reach = SAME_OUTLINE_DB * np.sqrt(OUTLINE)
    points, first, inverse = np.unique(
        np.column_stack([outlines, durations * reach / SAME_DURATION_S]),
        axis=0,
        return_index=True,
        return_inverse=True,
    )
    # Sums of four neighbours are never further apart than the outlines, and a tree likes few axes.
    coarse = np.column_stack(
        [points[:, :-1].reshape(len(points), -1, 4).sum(axis=2) / 2, points[:, -1]]
    )
    pairs = KDTree(coarse).query_pairs(reach, output_type="ndarray")
    gaps = np.linalg.norm(points[pairs[:, 0], :-1] - points[pairs[:, 1], :-1], axis=1)
    allowed = np.minimum(
        reach, SAME_SHARE * np.sqrt(OUTLINE) * points[pairs[:, 0], :-1].std(axis=1)
    )
    for one, other in pairs[gaps <= allowed]:
        first[[one, other]] = first[[one, other]].min()
    originals[heard] = heard[first[inverse]]
    return originals


def overlapping(table: pd.DataFrame) -> Array:
    """For each row, an earlier one with much of the same stretch of its file; mostly its own."""
    found = np.arange(len(table))
    if "path" not in table:
        return found
    rows = table.reindex(columns=["path", "start", "end", "channel"]).reset_index(drop=True)
    rows = rows[rows["path"].duplicated(keep=False)].fillna({"start": 0, "end": np.inf})
    reach: dict[float, tuple[int, float, float]] = {}  # by channel, the span that ends last
    last_path = None
    for row, path, start, end, channel in rows.sort_values(["path", "start"]).itertuples():
        reach, last_path = reach if path == last_path else {}, path
        side = -1 if np.isnan(channel) else channel  # the mix holds every channel
        for other, first, last in (
            span for c, span in reach.items() if c == side or -1 in (c, side)
        ):
            shorter_s, longer_s = sorted((end - start, last - first))
            least_s = min(max(LEAST_SHARED_S, LEAST_SHARED * shorter_s), longer_s / 2)
            if min(end, last) - start >= least_s:
                found[row] = found[other]
        if side not in reach or end > reach[side][2]:
            reach[side] = row, start, end
    return found


def duplicate_findings(table: pd.DataFrame, originals: Array) -> list[Finding]:
    findings = []
    for copy in np.flatnonzero(originals != np.arange(len(originals))):
        (here, there), (one, other) = (
            table[c].iloc[[copy, originals[copy]]] for c in (ORIGIN, "speaker")
        )
        remedy = "Remove one of them."
        if one != other:
            remedy = (
                f"It stands under both {one} and {other}, who are therefore kept on one side of a "
                f"split. {remedy}"
            )
        findings.append(
            Finding("duplicate-audio", f"{here}: it is the same audio as {there}. {remedy}")
        )
    return findings
