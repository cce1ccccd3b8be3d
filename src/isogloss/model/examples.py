"""Pools a corpus into a bounded number of training examples."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, pairwise

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from isogloss.base.arrays import Array, spread_over
from isogloss.base.progress import track
from isogloss.corpus.corpus import target_columns
from isogloss.corpus.splits import voices
from isogloss.embedding.embedder import Block, Embedder, SufficientStats
from isogloss.features.augmentation import kind_of
from isogloss.features.feature_set import FeatureSet
from isogloss.heads.familiarity import Familiarity
from isogloss.heads.matrices import Matrix, QuantisedMatrix, SparseMatrix

EXACT = ("text", "outputs")  # these blocks are mostly zeros, or small
ORIGINALS = ("speakers", "windows")


@dataclass(frozen=True)
class Examples:
    """Each window is an example, as is each copy and each speaker as a whole.

    Where that would be too many, a speaker's windows share a quota of examples.
    """

    blocks: dict[Block, Matrix]
    gists: Array
    speakers: Array
    rows: Array  # a row of the table that has the example's speaker and labels
    seconds: Array
    whole: Array
    kinds: Array  # one of `ORIGINALS`, or a kind of copy

    @property
    def matrix(self) -> csr_array:
        """The features, where one sparse block holds them all."""
        (block,) = self.blocks.values()
        assert isinstance(block, SparseMatrix)
        return block.matrix

    @property
    def familiarity(self) -> Callable[[], Familiarity]:
        """It holds on to none of the features, which are large."""
        return partial(Familiarity.fit, self.gists, self.seconds, self.speakers)


def fitting_rows(table: pd.DataFrame, rows: Array, targets: Sequence[str], most: int) -> Array:
    """These rows, or those of `most` speakers if there are more. The commonest labels lose most."""
    voice = voices(table, targets)
    speakers = (
        table.assign(_voice=voice)[rows].drop_duplicates("_voice").sample(frac=1, random_state=0)
    )
    turn = speakers.groupby(target_columns(targets[0]), dropna=False).cumcount()
    return np.asarray(
        rows
        & np.isin(
            voice, speakers["_voice"].to_numpy()[np.argsort(turn.to_numpy(), kind="stable")[:most]]
        )
    )


def pool_examples(
    features: FeatureSet,
    rows: Array,
    targets: Sequence[str],
    embedder: Embedder,
    most: int,
) -> Examples:
    entries, chosen = features.entries, np.flatnonzero(rows)
    speakers = [
        chosen[at]
        for at in pd.Series(chosen).groupby(voices(features.table, targets)[rows]).indices.values()
    ]
    copies = [(row, entry) for row, entry in features.copies if rows[row]]
    windows = np.array([sum(entries[row].windows for row in speaker) for speaker in speakers])
    room = max(most // 4, most - windows.sum() - len(speakers))
    copies = [copies[at] for at in spread_over(len(copies), room)]
    parts = _quotas(windows, most - len(copies))
    starts = np.append(0, np.cumsum(parts + 1))
    count = starts[-1] + len(copies)
    blocks = {
        block: (SparseMatrix if block.kind in EXACT else QuantisedMatrix)(count, width)
        for block, width in embedder.widths.items()
    }
    edges = np.cumsum([0, *embedder.widths.values()])
    owners, seconds, gists = np.empty(count, int), np.empty(count), [np.zeros(0, "f4")] * count

    def put(at: int, row: int, stats: SufficientStats) -> None:
        vector, gists[at] = embedder.vector(stats), embedder.gist(stats).astype(np.float32)
        for block, (start, end) in zip(blocks.values(), pairwise(edges), strict=True):
            block.put(at, vector[start:end])
        owners[at], seconds[at] = row, stats.seconds

    def pool_speaker(index: int) -> None:
        speaker, whole = speakers[index], SufficientStats()
        own = features.windows_of(speaker)
        for at, size in enumerate(_sizes(windows[index], parts[index]), starts[index] + 1):
            stats = embedder.pool(islice(own, size))
            put(at, speaker[0], stats)
            whole += stats
        whole += embedder.pool(own)  # all of them, for a speaker without parts
        put(starts[index], speaker[0], whole)

    def pool_copy(index: int) -> None:
        row, entry = copies[index]
        put(starts[-1] + index, row, embedder.pool(features.windows(entry)))

    list(
        track(features.map(pool_speaker, range(len(speakers))), "Pooling", len(speakers), "speaker")
    )
    list(features.map(pool_copy, range(len(copies))))
    whole = np.isin(np.arange(count), starts[:-1])
    kinds = np.where(whole, *ORIGINALS).astype(object)
    kinds[starts[-1] :] = [kind_of(entry.clip, entries[row].clip) for row, entry in copies]
    who = pd.factorize(features.table["speaker"])[0][owners]
    return Examples(blocks, np.array(gists), who, owners, seconds, whole, kinds)


def _quotas(windows: Array, most: int) -> Array:
    """How many examples each speaker gets besides the whole. One alone would repeat the whole."""

    def parts(quota: int) -> Array:
        counts = np.minimum(windows, quota)
        return np.where(counts > 1, counts, 0)

    quota = bisect_right(range(1, windows.max() + 1), most, key=lambda q: (parts(q) + 1).sum())
    return parts(quota)


def _sizes(windows: int, parts: int) -> list[int]:
    """Each example's windows. Half stay short, so that all durations are calibrated."""
    if not parts:
        return []
    sizes, long = np.ones(parts, int), (parts + 1) // 2
    sizes[::2] += np.diff(np.linspace(0, windows - parts, long + 1).round().astype(int))
    return list(sizes)
