"""The words of a clip: from its tier, its item or its text, or else from a recogniser."""

import json
import threading
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from isogloss.asr.words import comparable
from isogloss.audio.clip import RATE, Clip, fingerprint
from isogloss.audio.decode import read
from isogloss.audio.silero import silero_vad
from isogloss.base.cache import cache_folder, cache_key, recalled, remember
from isogloss.base.errors import Finding, InputError
from isogloss.base.progress import tell
from isogloss.corpus.annotations import Turn
from isogloss.corpus.items import WORD_S
from isogloss.explanation.phones import word_tier
from isogloss.recipe.settings import Recognition

if TYPE_CHECKING:
    from isogloss.asr.transcriber import Transcriber

TIER, GIVEN, ALIGNED, RECOGNISED = "tier", "given", "aligned", "recognised"
WHOLE_S, AROUND_S = 60, 5  # of a longer clip, the recogniser hears only around some moments
REACH_S, TELLING_S = 0.15, 0.04


class Said(NamedTuple):
    """A word, split around the letters that stand about where a moment falls in it."""

    before: str
    part: str
    after: str
    start_s: float
    end_s: float

    @property
    def word(self) -> str:
        return self.before + self.part + self.after


def said_at(words: Sequence[Turn], time_s: float, reach_s: float = TELLING_S) -> Said | None:
    following = bisect_right(words, time_s, key=lambda word: word.start_s)
    near = words[max(following - 1, 0) : following + 1]
    gaps = [max(word.start_s - time_s, time_s - word.end_s) for word in near]
    if not gaps or min(gaps) > REACH_S:
        return None
    start_s, end_s, text = near[gaps.index(min(gaps))]
    letters = letters_of(text)
    shares = (time_s + np.array([-reach_s, reach_s]) - start_s) / max(end_s - start_s, 1e-3)
    first, last = (shares * len(letters)).astype(int).clip(0, len(letters) - 1)
    parts = letters[:first], letters[first : last + 1], letters[last + 1 :]
    before, part, after = map("".join, parts)
    return Said(before, part, after, start_s, end_s)


def letters_of(word: str) -> list[str]:
    """Each with the marks that belong to it."""
    letters: list[str] = []
    for sign in word:
        if letters and unicodedata.category(sign) in ("Mn", "Mc", "Lm"):
            letters[-1] += sign
        else:
            letters.append(sign)
    return letters


class WordFinder:
    def __init__(self, recogniser: str | None, language: str | None = None) -> None:
        self._settings = recogniser and Recognition((recogniser,), language=language, beams=1)
        self._lock = threading.Lock()

    @cached_property
    def _transcriber(self) -> Transcriber | None:
        from isogloss.asr.transcriber import Transcriber

        try:
            return Transcriber.build(self._settings) if self._settings else None
        except InputError as error:  # the explanation itself needs no network
            tell([Finding("no-words", f"The sounds are shown without their words. {error}")])
            return None

    def from_corpus(
        self, clip: Clip, length_s: float, annotation: Path | None, speaker: str | None, text: str
    ) -> tuple[str, list[Turn]]:
        """Their source, and the words whose times need no recogniser."""
        span_s = clip.start_s, clip.start_s + length_s
        if annotation and (turns := word_tier(annotation, speaker, str(clip.audio), span_s)):
            return TIER, turns
        if len(text.split()) == 1 and (loud_s := _loud_span(clip, length_s)):
            return GIVEN, [Turn(*loud_s, text.strip())]
        return "", []

    def listen(
        self, clip: Clip, length_s: float, text: str, moments_s: Sequence[float]
    ) -> tuple[str, list[Turn]]:
        with self._lock:
            transcriber = self._transcriber
        if not transcriber:
            return "", []
        said = comparable(text, keep_case=True)
        if length_s <= WHOLE_S:
            said = said if len(said) > 1 else []
            return ALIGNED if said else RECOGNISED, _cached_words(transcriber, clip, said)
        words: list[Turn] = []
        for time_s in sorted(moments_s):
            start_s = max(time_s - AROUND_S, words[-1].end_s if words else clip.start_s)
            if start_s < time_s:
                end_s = min(time_s + AROUND_S, clip.start_s + length_s)
                words += _cached_words(transcriber, replace(clip, start_s=start_s, end_s=end_s), [])
        return RECOGNISED, words


def _loud_span(clip: Clip, length_s: float) -> tuple[float, float] | None:
    """Within 25 dB of its peak, if that is short enough for one word."""
    if length_s > 5 * WORD_S:
        return None
    wave, step = read(clip), RATE // 100
    power = np.square(wave[: len(wave) // step * step].reshape(-1, step)).mean(axis=1)
    first, last = np.flatnonzero(power >= power.max() / 300)[[0, -1]] / 100
    return (clip.start_s + first, clip.start_s + last + 0.01) if last - first <= WORD_S else None


def _cached_words(transcriber: Transcriber, clip: Clip, said: Sequence[str]) -> list[Turn]:
    """An upload is no file, and nothing of it is kept."""

    def found() -> bytes:
        vad = silero_vad()
        words = (
            transcriber.align(clip, vad, said) if said else transcriber.transcribe(clip, vad).words
        )
        bare = ((w.start_s, w.end_s, "".join(comparable(w.text, keep_case=True))) for w in words)
        return json.dumps([word for word in bare if word[2]]).encode()

    if isinstance(clip.audio, Path):
        key = cache_key((transcriber.identity, fingerprint(clip), "words", said))
        path = cache_folder("frames") / key[:2] / key[2:40]
        return [Turn(*word) for word in json.loads(recalled(path) or remember(path, found()))]
    return [Turn(*word) for word in json.loads(found())]
