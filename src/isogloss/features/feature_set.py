"""A corpus's features, from its audio or its text, with the copies that training adds."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

from isogloss.audio.clip import Clip
from isogloss.audio.inspection import Inspection, Meter
from isogloss.base.arrays import Array
from isogloss.base.cache import cache_cap, trim_cache
from isogloss.base.devices import choose_device
from isogloss.base.errors import Finding, InputError
from isogloss.base.files import Paths
from isogloss.base.progress import tell, track
from isogloss.base.threads import parallel
from isogloss.base.wording import counted, listing
from isogloss.corpus.corpus import ORIGIN, Corpus
from isogloss.corpus.duplicates import find_originals, overlapping
from isogloss.corpus.splits import linked, people
from isogloss.corpus.usable import audio_findings, usable_rows
from isogloss.diarization.cleaning import cleaned_alike
from isogloss.features.augmentation import plan_copies
from isogloss.features.cache import ClipCache, Entry
from isogloss.features.cluster import ClusterCache
from isogloss.features.extractor import FeatureExtractor
from isogloss.features.same_voices import Voices
from isogloss.features.windows import LETTERS_PER_S, NO_TEXT, WindowFeatures, text_windows
from isogloss.recipe.settings import PRECOMPUTED, Recipe


@dataclass(frozen=True, eq=False)
class FeatureSet:
    table: pd.DataFrame
    cache: ClipCache | None  # None for transcripts, whose entries hold their own text
    entries: list[Entry]  # one a row
    usable: Array  # the rows that can be learned from
    copies: Sequence[tuple[int, Entry]] = ()  # with the row that each was made from
    compares_voices: bool = True

    @classmethod
    def of_audio(cls, table: pd.DataFrame, clips: Sequence[Clip], cache: ClipCache) -> FeatureSet:
        entries = _encode(clips, cache, "Encoding")
        return cls(table, cache, entries, usable_rows(table, [e.inspection for e in entries]))

    @classmethod
    def of_text(cls, table: pd.DataFrame) -> FeatureSet:
        nothing, silence = Clip(Path()), Meter().conditions()
        entries = [
            Entry(nothing, t, Inspection(silence, len(t) / LETTERS_PER_S), len(text_windows(t)))
            for t in table["text"]
        ]
        return cls(table, None, entries, np.array([entry.windows > 0 for entry in entries], bool))

    def of_other_clips(self, table: pd.DataFrame, clips: Sequence[Clip]) -> FeatureSet:
        """Changed sound may make voices alike, so only the table says who belongs together."""
        assert self.cache
        changed = FeatureSet.of_audio(table.reset_index(drop=True), clips, self.cache)
        return replace(changed, compares_voices=False)

    @property
    def extractor(self) -> FeatureExtractor | None:
        return self.cache.extractor if self.cache else None

    @property
    def inspections(self) -> list[Inspection]:
        """Of the audio, so transcripts have none."""
        return [entry.inspection for entry in self.entries] if self.cache else []

    @cached_property
    def originals(self) -> Array:
        return find_originals(self.inspections) if self.cache else np.arange(len(self.table))

    def findings(self) -> list[Finding]:
        if self.cache:
            return audio_findings(self.table, self.inspections)
        return text_findings(self.table[~self.usable])

    @cached_property
    def voices(self) -> Voices:
        """Transcripts have none."""
        if self.cache and self.compares_voices:
            return Voices.of(self.table, self.entries)
        return Voices([], np.zeros(0), [])

    @cached_property
    def _same_audio(self) -> Array:
        return linked(people(self.table), self.originals, overlapping(self.table))

    @cached_property
    def _same_voice(self) -> Array:
        return linked(self._same_audio, self.voices.numbers(len(self.table)))

    def groups(self, unit: str, *, by_voice: bool = True) -> Array:
        """Rows that share a speaker, some audio, a voice or a value of `unit` get one number."""
        return linked(self._same_voice if by_voice else self._same_audio, self.table[unit])

    def link_findings(self) -> list[Finding]:
        """Of the ids that are held out together although the table does not say so."""
        table = self.table.assign(_stated=linked(people(self.table), self.originals))
        sets = table.drop_duplicates("speaker").groupby(
            self._same_voice[~table["speaker"].duplicated()]
        )
        joined = [own["speaker"] for _, own in sets if own["_stated"].nunique() > 1]
        message = (
            f"{sum(map(len, joined)):,} speakers' ids seem to share voices or audio, and are held "
            f"out in {counted(len(joined), 'group')}: "
            f"{listing((' = '.join(names[:3]) for names in joined), 3)}. Give each person one id."
        )
        return [Finding("same-voice", message)] if joined else []

    def windows(self, entry: Entry, first: int = 0) -> Iterator[WindowFeatures]:
        return (
            self.cache.windows(entry, first)
            if self.cache
            else iter(text_windows(entry.key)[first:])
        )

    def windows_of(self, rows: Iterable[int]) -> Iterator[WindowFeatures]:
        return (window for row in rows for window in self.windows(self.entries[row]))

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """On every core. But a transcript is so little work that threads would only contend."""
        return parallel(function, items) if self.cache else map(function, items)

    def entries_of(self, rows: Array) -> list[tuple[int, Entry]]:
        """These rows' entries, and then their copies, each with its row."""
        own = [(row, self.entries[row]) for row in np.flatnonzero(rows).tolist()]
        return own + [(row, entry) for row, entry in self.copies if rows[row]]

    def cut_to(self, window_s: float) -> FeatureSet:
        """In windows no longer than this. Only clips with longer ones are encoded again."""
        if not self.cache or math.isinf(window_s):
            return self
        entries = list(self.entries)
        longer = [row for row, entry in enumerate(entries) if entry.longest_s > window_s]
        clips = [replace(entries[row].clip, window_s=window_s) for row in longer]
        shorter = _encode(clips, self.cache, "Encoding shorter windows")
        for row, entry in zip(longer, shorter, strict=True):
            entries[row] = entry
        return replace(self, entries=entries)

    def longest_window_s(self, rows: Array) -> float:
        """A frame knows its place in its window, so longer windows would sound strange."""
        longest = max([1.0, *(self.entries[row].longest_s for row in np.flatnonzero(rows))])
        full = not self.cache or longest >= self.cache.extractor.window_s
        return math.inf if full else float(math.ceil(longest))

    def with_copies(self, rows: Array, recipe: Recipe) -> FeatureSet:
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


@contextmanager
def extracting(
    corpus: Corpus,
    recipe: Recipe,
    cleaning: Sequence[str] = (),
    device: str = "cpu",
    cluster: str | None = None,
) -> Iterator[FeatureSet]:
    """The features that a recipe needs, made here or on a cluster."""
    choose_device(device)
    build = partial(FeatureExtractor.build, recipe, device)
    cache: ClipCache | None = None
    with ExitStack() as stack:
        if recipe.needs_audio and cluster:
            cache = stack.enter_context(closing(ClusterCache(build, cluster)))
        elif recipe.needs_audio:
            cache = ClipCache(build())
        yield stack.enter_context(features_of(corpus, cache, cleaning))


@contextmanager
def features_of(
    corpus: Corpus,
    cache: ClipCache | None,
    cleaning: Sequence[str],
    window_s: float = math.inf,
    interviewers: Paths = (),
) -> Iterator[FeatureSet]:
    """Of its audio, or without a cache of its text. The cache keeps them until the block ends."""
    if cache is None:
        if "text" not in corpus.table:
            raise InputError(f"{corpus.name} has no `text` column. Add one with the transcripts.")
        yield FeatureSet.of_text(corpus.table)
        return
    cache_cap()  # a wrong cap must fail before the work
    clips = cleaned_alike(corpus, cleaning, cache.extractor.segmentation, interviewers)
    try:
        yield FeatureSet.of_audio(
            corpus.table, [replace(c, window_s=window_s) for c in clips], cache
        )
    finally:
        trim_cache("frames")


def text_findings(empty: pd.DataFrame) -> list[Finding]:
    return [Finding("no-text", f"{origin}: {NO_TEXT}") for origin in empty[ORIGIN]]


def _encode(clips: Sequence[Clip], cache: ClipCache, doing: str) -> list[Entry]:
    return list(track(cache.add_all(clips), doing, len(clips)))
