"""A corpus, encoded, with the extra hearings that training adds."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from isogloss.audio.clip import Clip
from isogloss.audio.inspection import Inspection
from isogloss.base.arrays import Array
from isogloss.base.errors import Finding, listing
from isogloss.base.progress import tell, track
from isogloss.base.threads import parallel
from isogloss.corpus.duplicates import find_originals
from isogloss.corpus.groups import linked
from isogloss.corpus.usable import unusable_findings, usable_rows
from isogloss.encoders.cache import Entry, FrameCache
from isogloss.encoders.encoder import Frames
from isogloss.models.copies import plan_copies
from isogloss.models.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Material:
    table: pd.DataFrame
    cache: FrameCache
    entries: list[Entry]  # one a row
    usable: Array  # the rows that can be learned from
    copies: Sequence[tuple[int, Entry]] = ()  # with the row that each was made from

    @classmethod
    def encode(cls, table: pd.DataFrame, clips: Sequence[Clip], cache: FrameCache) -> "Material":
        entries = _encode(clips, cache, "Encoding")
        return cls(table, cache, entries, usable_rows(table, [e.inspection for e in entries]))

    @property
    def inspections(self) -> list[Inspection]:
        return [entry.inspection for entry in self.entries]

    @cached_property
    def originals(self) -> Array:
        return find_originals(self.inspections)

    def findings(self) -> list[Finding]:
        return unusable_findings(self.table, self.inspections)

    def groups(self, unit: str) -> Array:
        """Rows that share a speaker, their very audio or a value of `unit` get one number."""
        return linked(self.table["speaker"], self.table[unit], self.originals)

    def frames(self, rows: Iterable[int]) -> Iterator[Frames]:
        return (frames for row in rows for frames in self.cache.frames(self.entries[row]))

    def fitted_to(self, training: Array) -> "Material":
        """Cut the other rows into windows no longer than the training rows', as a model will."""
        window_s = self.longest_window_s(training)
        longer = [
            row
            for row, entry in enumerate(self.entries)
            if not training[row] and entry.longest_s > window_s
        ]
        clips, entries = (
            [replace(self.entries[row].clip, window_s=window_s) for row in longer],
            list(self.entries),
        )
        for row, entry in zip(
            longer, _encode(clips, self.cache, "Encoding shorter windows"), strict=True
        ):
            entries[row] = entry
        return replace(self, entries=entries)

    def longest_window_s(self, rows: Array) -> float:
        """A frame knows its place in its window, so longer windows would sound strange."""
        longest = max([1.0, *(self.entries[row].longest_s for row in np.flatnonzero(rows))])
        return float(math.ceil(longest)) if longest < self.cache.encoder.window_s else math.inf

    def with_copies(self, rows: Array, recipe: Recipe) -> "Material":
        """Add the recipe's copies of a sample of these rows."""
        chosen = {row: self.entries[row] for row in np.flatnonzero(rows & self.usable).tolist()}
        planned = list(plan_copies(chosen, self.table["speaker"].tolist(), recipe))
        entries = _encode([clip for _, clip in planned], self.cache, "Encoding copies")
        copies = [(row, e) for (row, _), e in zip(planned, entries, strict=True) if e.windows]
        if failed := [entry for entry in entries if entry.inspection.error]:
            names = listing(dict.fromkeys(str(entry.clip.audio) for entry in failed), 3)
            tell(
                [
                    Finding(
                        "no-copy",
                        f"Training goes on without copies of {names}: {failed[0].inspection.error}",
                    )
                ]
            )
        return replace(self, copies=copies)


def _encode(clips: Sequence[Clip], cache: FrameCache, doing: str) -> list[Entry]:
    return list(track(parallel(cache.add, clips, ahead=64), doing, len(clips)))
