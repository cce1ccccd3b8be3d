"""What a corpus's explanations have in common: telling sounds and words, and spikiness."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from isogloss.base.arrays import Array
from isogloss.base.permutation import passing
from isogloss.evaluation.bootstrap import Bootstrap, holm
from isogloss.explanation.explainer import Explained

MOST = 10
KEY = ["kind", "marker"]
COLUMNS = ["dialect", "kind", "marker", "occurrences", "peaks", "strength"]


def find_markers(clips: Sequence[Explained], truth: pd.DataFrame, by_answer: bool) -> pd.DataFrame:
    """The ten of each kind that most mark each dialect, of those that pass the permutation test.

    `truth` has each clip's `group` and `dialect`. With `by_answer`, a clip counts for the class
    that it explains. A sound's strength is the share of its occurrences that hold a peak, and a
    word's is its mean share of the score. A rare one ranks by what it has at least.
    """
    counts = pd.DataFrame(
        [
            (group, dialect, clip.answer * by_answer, *tally)
            for clip, group, dialect in zip(clips, truth["group"], truth["dialect"], strict=True)
            for tally in _tallies(clip)
            if dialect
        ],
        columns=["group", "dialect", "answer", *KEY, "occurrences", "peaks", "strength"],
    )
    right = counts[(counts["answer"] == "") | (counts["answer"] == counts["dialect"])]
    table = right.groupby(COLUMNS[:3], as_index=False)[COLUMNS[3:]].sum()
    if (table := table[table["strength"] > 0]).empty:
        return pd.DataFrame(columns=COLUMNS)
    table = table[_pass(table, counts, by_answer)]
    count = table["occurrences"]
    table = table.assign(strength=table["strength"] / count)
    rate = table["strength"].clip(0, 1)
    margin = 2 * np.sqrt(rate * (1 - rate) / count + count**-2.0)
    wilson = (rate + 2 / count - margin) / (1 + 4 / count)
    least = wilson.where(table["kind"] != "word", table["strength"] * count / (count + 10))
    ranked = table.assign(least=least).sort_values("least", ascending=False, kind="stable")
    best = ranked.groupby(["dialect", "kind"]).head(MOST)
    return best.sort_values(["dialect", "kind"], kind="stable", ignore_index=True)[COLUMNS]


def _tallies(clip: Explained) -> Iterator[tuple[str, str, int, int, float]]:
    """Each sound or word with its occurrences, its peaks and its summed strength."""
    peaks = Counter(peak.sound for peak in clip.peaks)
    for sound, count in Counter(turn.text for turn in clip.sounds.turns).items():
        yield clip.sounds.kind, sound, count, peaks[sound], peaks[sound]
    for word, share in clip.attribution.words if clip.attribution else ():
        yield "word", word, 1, 0, share


def _pass(candidates: pd.DataFrame, counts: pd.DataFrame, by_answer: bool) -> Array:
    """Whether each speaks for its dialect more in that dialect's speakers than in the others."""
    traits = pd.crosstab(counts["group"], counts["dialect"], normalize="index")
    sums = counts.groupby(["answer", *KEY, "group"], as_index=False)["strength"].sum()
    sums["rate"] = sums["strength"] / sums["group"].map(
        counts.groupby("group")["occurrences"].sum()
    )
    wanted = candidates.assign(answer=candidates["dialect"] if by_answer else "")
    cells = wanted[["answer", *KEY]].assign(column=range(len(wanted))).merge(sums)
    values = np.zeros((len(traits), len(wanted)), np.float32)
    # The root keeps one speaker from deciding.
    values[traits.index.get_indexer(cells["group"]), cells["column"]] = cells["rate"].clip(0) ** 0.5
    return passing(values, traits.to_numpy(), traits.columns.get_indexer(wanted["dialect"]))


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
