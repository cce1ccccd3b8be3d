"""What was said at a moment: by an aligned tier, by a CTC model, or as a sound unit."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

import numpy as np

from isogloss.asr.ctc import SPACE, Ctc
from isogloss.asr.folders import converted
from isogloss.asr.transcriber import placed
from isogloss.audio.vad import Window
from isogloss.base.arrays import Array
from isogloss.base.checkpoint import Checkpoint
from isogloss.base.errors import InputError
from isogloss.base.wording import listing
from isogloss.corpus.annotations import Tier, Turn, read_tiers
from isogloss.encoders.wav2vec import Wav2VecFamily
from isogloss.explanation.attribution import Attribution

USUAL_TIERS = ("*phones", "*phone", "*phoneme*", "mau", "segment*")
WORD_TIERS = ("*words", "*word", "ort-mau", "*item*", "wort*", "woord*", "mot", "mots")
PHONE_S, WORD_S = 0.4, 1.5  # most are shorter
REACH_S = 0.1  # CTC marks only an instant of each phone


@dataclass(frozen=True, eq=False)
class Sounds:
    """The sounds of one clip, in order, at their times in the recording."""

    kind: str  # "phone" or "unit"
    turns: Sequence[Turn]

    def at(self, times_s: Array) -> list[str]:
        if not self.turns:
            return [""] * len(times_s)
        starts, ends = np.transpose([turn[:2] for turn in self.turns])
        before = (np.searchsorted(starts, times_s, "right") - 1).clip(0)
        near = np.stack([before, (before + 1).clip(max=len(starts) - 1)])
        gaps = np.maximum(starts[near] - times_s, times_s - ends[near] + 1e-9)
        nearest = np.take_along_axis(near, gaps.argmin(axis=0)[None], 0)[0]
        return [
            self.turns[at].text if gap <= REACH_S else ""
            for at, gap in zip(nearest, gaps.min(axis=0), strict=True)
        ]


class PhoneFinder:
    def __init__(self, tier: str | None = None, recogniser: str | None = None) -> None:
        self._tier, self._ctc = tier, None
        if recogniser:
            remedy = "Name a CTC model, such as facebook/wav2vec2-xlsr-53-espeak-cv-ft."
            Checkpoint(recogniser).require_type(*Wav2VecFamily.model_types, remedy=remedy)
            self._ctc = Ctc(converted(recogniser, True))

    @property
    def listens(self) -> bool:
        return self._ctc is not None

    def find(
        self,
        annotation: Path | None,
        audio: str,
        speaker: str | None,
        span_s: tuple[float, float],
        windows: Sequence[Window],
        attribution: Attribution,
    ) -> Sounds:
        if annotation and (
            turns := _phone_tier(
                annotation, annotation.stat().st_mtime_ns, self._tier, speaker, audio
            )
        ):
            return Sounds("phone", _within(turns, span_s))
        if self._ctc:
            symbols = (
                s for w in windows for s in placed(self._ctc.symbols(w.samples), w, span_s[0])
            )
            return Sounds(
                "phone", [Turn(s.start_s, s.end_s, s.text) for s in symbols if s.text != SPACE]
            )
        if attribution.units is None:
            return Sounds("unit", [])
        starts = (span_s[0] + attribution.times_s.astype(float) - attribution.step_s / 2).clip(0)
        pauses = np.diff(starts, prepend=-1) > 1.5 * attribution.step_s
        firsts = np.flatnonzero((np.diff(attribution.units, prepend=-1) != 0) | pauses)
        ends = starts[np.append(firsts[1:], len(starts)) - 1] + attribution.step_s
        names = map(unit_name, attribution.units[firsts])
        return Sounds(
            "unit",
            list(
                map(
                    Turn,
                    starts[firsts].round(3).tolist(),
                    ends.round(3).tolist(),
                    names,
                    strict=True,
                )
            ),
        )


def unit_name(unit: int) -> str:
    return f"u{unit + 1}"


def word_tier(
    path: Path, speaker: str | None, audio: str, span_s: tuple[float, float]
) -> list[Turn]:
    """Nothing, unless just one tier can be this speaker's words."""
    fitting = _fitting(path, WORD_TIERS, WORD_S, speaker)
    return _within(fitting[0].turns_in(audio), span_s) if len(fitting) == 1 else []


def _within(turns: list[Turn], span_s: tuple[float, float]) -> list[Turn]:
    first = bisect_right(turns, span_s[0], key=lambda turn: turn.end_s)
    return turns[first : bisect_left(turns, (span_s[1],))]


@lru_cache(maxsize=8)
def _tiers(path: Path, _version: int) -> list[Tier]:
    return read_tiers(path)


def _fitting(
    path: Path, patterns: Sequence[str], usual_s: float, speaker: str | None
) -> list[Tier]:
    """By their names and their turns' length, since "segments" may as well be sentences."""
    fitting = [
        tier
        for tier in _tiers(path, path.stat().st_mtime_ns)
        if any(fnmatchcase(tier.name.casefold(), pattern) for pattern in patterns)
        and np.median([turn.end_s - turn.start_s for turn in tier.turns] or [9]) < usual_s
    ]
    if len(fitting) > 1 and speaker:
        own = [
            t
            for t in fitting
            if speaker.casefold() in (t.speaker.casefold(), t.name.casefold().split(" - ")[0])
        ]
        return own or fitting
    return fitting


@lru_cache(maxsize=8)
def _phone_tier(
    path: Path, version: int, pattern: str | None, speaker: str | None, audio: str
) -> list[Turn]:
    patterns, usual_s = ((pattern.casefold(),), np.inf) if pattern else (USUAL_TIERS, PHONE_S)
    tiers, fitting = _tiers(path, version), _fitting(path, patterns, usual_s, speaker)
    if len(fitting) > 1 or (pattern and not fitting):
        raise InputError(
            f"{path} has the tiers {listing(tier.name for tier in tiers)}. Name the one that "
            "holds the phones with --phone-tier."
        )
    return fitting[0].turns_in(audio) if fitting else []
