"""A corpus as a recipe hears it, with the extra hearings that training adds."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from isogloss.audio.clip import Clip
from isogloss.audio.inspection import Inspection
from isogloss.base.arrays import Array
from isogloss.base.errors import Finding
from isogloss.base.progress import tell, track
from isogloss.base.threads import parallel
from isogloss.base.wording import listing
from isogloss.corpus.duplicates import find_originals
from isogloss.corpus.groups import linked
from isogloss.corpus.usable import unusable_findings, usable_rows
from isogloss.encoders.cache import ClipCache, Entry
from isogloss.encoders.heard import Heard
from isogloss.encoders.settings import PRECOMPUTED
from isogloss.models.copies import plan_copies
from isogloss.models.recipe import Recipe
from isogloss.models.transcripts import text_entries, text_findings, text_windows


@dataclass(frozen=True, eq=False)
class Material:
    table: pd.DataFrame
    cache: ClipCache | None  # None for transcripts, whose entries hold their own text
    entries: list[Entry]  # one a row
    usable: Array  # the rows that can be learned from
    copies: Sequence[tuple[int, Entry]] = ()  # with the row that each was made from

    @classmethod
    def of_audio(cls, table: pd.DataFrame, clips: Sequence[Clip], cache: ClipCache) -> Material:
        entries = _encode(clips, cache, "Encoding")
        return cls(table, cache, entries, usable_rows(table, [e.inspection for e in entries]))

    @classmethod
    def of_text(cls, table: pd.DataFrame) -> Material:
        entries = text_entries(table["text"])
        return cls(table, None, entries, np.array([entry.windows > 0 for entry in entries], bool))

    def of_other_clips(self, table: pd.DataFrame, clips: Sequence[Clip]) -> Material:
        assert self.cache
        return Material.of_audio(table.reset_index(drop=True), clips, self.cache)

    @property
    def inspections(self) -> list[Inspection]:
        """Of the audio, so transcripts have none."""
        return [entry.inspection for entry in self.entries] if self.cache else []

    @cached_property
    def originals(self) -> Array:
        return find_originals(self.inspections) if self.cache else np.arange(len(self.table))

    def findings(self) -> list[Finding]:
        if self.cache:
            return unusable_findings(self.table, self.inspections)
        return text_findings(self.table[~self.usable])

    def groups(self, unit: str) -> Array:
        """Rows that share a speaker, their very audio or a value of `unit` get one number."""
        return linked(self.table["speaker"], self.table[unit], self.originals)

    def windows(self, entry: Entry, first: int = 0) -> Iterator[Heard]:
        return (
            self.cache.heard(entry, first) if self.cache else iter(text_windows(entry.key)[first:])
        )

    def heard(self, rows: Iterable[int]) -> Iterator[Heard]:
        return (window for row in rows for window in self.windows(self.entries[row]))

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """On every core. But a transcript is so little work that threads would only contend."""
        return parallel(function, items) if self.cache else map(function, items)

    def hearings(self, rows: Array) -> list[tuple[int, Entry]]:
        """These rows' entries, and then their copies, each with its row."""
        own = [(row, self.entries[row]) for row in np.flatnonzero(rows).tolist()]
        return own + [(row, entry) for row, entry in self.copies if rows[row]]

    def fitted_to(self, training: Array) -> Material:
        """Cut the other rows into windows no longer than the training rows', as a model will."""
        window_s = self.longest_window_s(training)
        if not self.cache or math.isinf(window_s):
            return self
        entries = list(self.entries)
        longer = [row for row in np.flatnonzero(~training) if entries[row].longest_s > window_s]
        clips = [replace(entries[row].clip, window_s=window_s) for row in longer]
        shorter = _encode(clips, self.cache, "Encoding shorter windows")
        for row, entry in zip(longer, shorter, strict=True):
            entries[row] = entry
        return replace(self, entries=entries)

    def longest_window_s(self, rows: Array) -> float:
        """A frame knows its place in its window, so longer windows would sound strange."""
        longest = max([1.0, *(self.entries[row].longest_s for row in np.flatnonzero(rows))])
        full = not self.cache or longest >= self.cache.listener.window_s
        return math.inf if full else float(math.ceil(longest))

    def with_copies(self, rows: Array, recipe: Recipe) -> Material:
        """Add the recipe's copies of a sample of these rows."""
        if not self.cache or recipe.encoder.name == PRECOMPUTED:
            return self
        chosen = {row: self.entries[row] for row in np.flatnonzero(rows & self.usable).tolist()}
        planned = list(plan_copies(chosen, self.table["speaker"].tolist(), recipe))
        entries = _encode([clip for _, clip in planned], self.cache, "Encoding copies")
        copies = [(row, e) for (row, _), e in zip(planned, entries, strict=True) if e.windows]
        if failed := [entry for entry in entries if entry.inspection.error]:
            names = listing(dict.fromkeys(str(entry.clip.audio) for entry in failed), 3)
            message = f"Training goes on without copies of {names}: {failed[0].inspection.error}"
            tell([Finding("no-copy", message)])
        return replace(self, copies=copies)


def _encode(clips: Sequence[Clip], cache: ClipCache, doing: str) -> list[Entry]:
    return list(track(cache.add_all(clips), doing, len(clips)))
