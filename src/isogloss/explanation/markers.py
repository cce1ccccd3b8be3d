"""What a corpus's explanations have in common: telling sounds and words, and spikiness."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from isogloss.evaluation.bootstrap import Bootstrap, holm
from isogloss.explanation.explainer import Explained

MOST = 10
COLUMNS = ["dialect", "kind", "marker", "occurrences", "peaks", "strength"]


def find_markers(clips: Sequence[Explained], dialects: Sequence[str]) -> pd.DataFrame:
    """The ten of each kind that most mark each dialect. Clips without one are passed over.

    A sound's strength is the share of its occurrences that hold a peak, and a word's is its mean
    share of the score. A rare one ranks by what it has at least, so that one hit cannot win.
    """
    occurrences, peaks, shares = (Counter[tuple[str, str, str]]() for _ in range(3))
    for clip, dialect in zip(clips, dialects, strict=True):
        if not (dialect and clip.attribution):
            continue
        occurrences.update((dialect, clip.sounds.kind, turn.text) for turn in clip.sounds.turns)
        peaks.update((dialect, clip.sounds.kind, peak.sound) for peak in clip.peaks if peak.sound)
        for word, share in clip.attribution.words:
            occurrences[dialect, "word", word] += 1
            shares[dialect, "word", word] += share  # type: ignore[assignment]
    rows = [
        (*key, count, peaks[key], (peaks[key] + shares[key]) / count)
        for key, count in occurrences.items()
    ]
    table = pd.DataFrame(rows, columns=COLUMNS)
    if table.empty:
        return table
    count, rate = table["occurrences"], table["strength"].clip(0, 1)
    wilson = (rate + 2 / count - 2 * np.sqrt(rate * (1 - rate) / count + count**-2.0)) / (
        1 + 4 / count
    )
    least = wilson.where(table["kind"] != "word", table["strength"] * count / (count + 10))
    ranked = table.assign(least=least)[table["strength"] > 0].sort_values("least", ascending=False)
    best = ranked.groupby(["dialect", "kind"]).head(MOST)
    return best.sort_values(["dialect", "kind"], kind="stable", ignore_index=True)[COLUMNS]


def compare_kurtosis(table: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Each group's mean, and a test against the other groups that resamples whole speakers."""
    table, rows = table.dropna(subset="kurtosis"), []
    for column in by if len(table) else ():
        bootstrap, own = Bootstrap(table["speaker"]), []
        for value in sorted(table[column].unique()):
            inside = (table[column] == value).to_numpy()
            mean, rest = (bootstrap.mean(table["kurtosis"], side) for side in (inside, ~inside))
            # A draw that misses one side says nothing of the difference.
            drawn = (bootstrap.total(inside) > 0) & (bootstrap.total(~inside) > 0)
            tested = drawn.sum() > 1
            low, high = (tested and bootstrap.interval(mean[drawn])) or (np.nan, np.nan)
            p = bootstrap.p_value((mean - rest)[drawn]) if tested else 1.0
            own.append((column, value, int(inside.sum()), float(mean[0]), low, high, p))
        rows += [(*row[:-1], p) for row, p in zip(own, holm([row[-1] for row in own]), strict=True)]
    return pd.DataFrame(rows, columns=["column", "group", "clips", "kurtosis", "low", "high", "p"])
