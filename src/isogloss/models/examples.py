"""Pools a corpus into a bounded number of training examples."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, pairwise

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from isogloss.base.arrays import Array, spread_over
from isogloss.base.progress import track
from isogloss.corpus.corpus import target_columns
from isogloss.corpus.groups import voices
from isogloss.models.blocks import Block, Sparse
from isogloss.models.familiarity import Familiarity
from isogloss.models.material import Material
from isogloss.models.pooling import Pooling, Totals, totals_of


@dataclass(frozen=True)
class Examples:
    """Each window is an example, as is each copy and each speaker as a whole.

    Where that would be too many, a speaker's windows share a quota of examples.
    """

    blocks: dict[str, Block]
    gists: Array
    speakers: Array
    rows: Array  # a row of the table that has the example's speaker and labels
    seconds: Array
    whole: Array

    @property
    def matrix(self) -> csr_array:
        """The features, where one sparse block holds them all."""
        (block,) = self.blocks.values()
        assert isinstance(block, Sparse)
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
    material: Material,
    rows: Array,
    targets: Sequence[str],
    pooling: Pooling,
    most: int,
    layout: Mapping[str, tuple[type[Block], int]],
) -> Examples:
    """`layout` has the kind and the width of each part of the pooling's vector, in order."""
    entries, chosen = material.entries, np.flatnonzero(rows)
    speakers = [
        chosen[at]
        for at in pd.Series(chosen).groupby(voices(material.table, targets)[rows]).indices.values()
    ]
    copies = [(row, entry) for row, entry in material.copies if rows[row]]
    windows = np.array([sum(entries[row].windows for row in speaker) for speaker in speakers])
    room = max(most // 4, most - windows.sum() - len(speakers))
    copies = [copies[at] for at in spread_over(len(copies), room)]
    parts = _quotas(windows, most - len(copies))
    starts = np.append(0, np.cumsum(parts + 1))
    count = starts[-1] + len(copies)
    blocks = {name: kind(count, width) for name, (kind, width) in layout.items()}
    edges = np.cumsum([0, *(width for _, width in layout.values())])
    owners, seconds, gists = np.empty(count, int), np.empty(count), [np.zeros(0, "f4")] * count

    def put(at: int, row: int, totals: Totals) -> None:
        vector, gists[at] = pooling.vector(totals), pooling.gist(totals).astype(np.float32)
        for block, (start, end) in zip(blocks.values(), pairwise(edges), strict=True):
            block.put(at, vector[start:end])
        owners[at], seconds[at] = row, totals.seconds

    def pool_speaker(index: int) -> None:
        speaker, whole = speakers[index], Totals()
        heard = material.heard(speaker)
        for at, size in enumerate(_sizes(windows[index], parts[index]), starts[index] + 1):
            totals = totals_of(pooling, islice(heard, size))
            put(at, speaker[0], totals)
            whole += totals
        whole += totals_of(pooling, heard)  # all of them, for a speaker without parts
        put(starts[index], speaker[0], whole)

    def pool_copy(index: int) -> None:
        row, entry = copies[index]
        put(starts[-1] + index, row, totals_of(pooling, material.windows(entry)))

    list(
        track(material.map(pool_speaker, range(len(speakers))), "Pooling", len(speakers), "speaker")
    )
    list(material.map(pool_copy, range(len(copies))))
    whole = np.isin(np.arange(count), starts[:-1])
    who = pd.factorize(material.table["speaker"])[0][owners]
    return Examples(blocks, np.array(gists), who, owners, seconds, whole)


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
