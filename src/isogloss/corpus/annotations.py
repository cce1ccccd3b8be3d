"""An annotation file's tiers, whatever its format."""

import struct
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from isogloss.base.errors import InputError
from isogloss.base.names import folded
from isogloss.base.wording import listing
from isogloss.corpus.formats.registry import ANNOTATIONS, MOST_ANNOTATION_BYTES, format_module
from isogloss.corpus.options import ReadOptions

UNTRANSCRIBED = "<speech>"  # marks a turn whose words are unknown, since a blank one is a pause
NOBODY = "no speaker"  # the tier of what a transcript gives to none


class Turn(NamedTuple):
    start_s: float
    end_s: float
    text: str


class Media(NamedTuple):
    """A recording that an annotation links."""

    names: tuple[str, ...]  # as the file gives them, the likeliest first
    offset_s: float = 0.0  # where in it the annotation's time starts

    @property
    def stems(self) -> list[str]:
        """With and without a suffix, which some formats leave out."""
        paths = map(PureWindowsPath, filter(None, self.names))
        return [stem for path in paths for stem in (path.stem, path.name)]


@dataclass(frozen=True)
class Tier:
    """Its turns are the intervals whose text is not blank."""

    name: str
    turns: list[Turn]
    speaker: str = ""  # where the file names one
    main: bool = True  # False for points, and for notes on another tier
    media: tuple[Media, ...] = ()
    role: str = ""  # as the file words it
    untimed: tuple[str, ...] = ()  # utterances that have no times
    recording: str = ""  # in a file that describes several
    channel: int | None = None
    labels: Mapping[str, str | None] = field(default_factory=dict)  # of its speaker

    @property
    def person(self) -> str:
        """Aligners call a speaker's tiers `NAME - words` and `NAME - phones`."""
        return self.speaker or self.name.removesuffix(" - words").removesuffix(" - phones")

    def offset_in(self, audio: str | Path) -> float:
        """A recording that the file does not link is taken for the first that it does."""
        return next((media.offset_s for media in (*self.links_to(audio), *self.media)), 0.0)

    def links_to(self, audio: str | Path) -> list[Media]:
        names = folded(Path(audio).name), folded(Path(audio).stem)
        return [m for name in names for m in self.media if name in map(folded, m.stems)]

    def turns_in(self, audio: str | Path) -> list[Turn]:
        """With the times of this recording."""
        if not (shift := self.offset_in(audio)):
            return self.turns
        return [Turn(round(a + shift, 6), round(b + shift, 6), text) for a, b, text in self.turns]


def spoken(turns: Iterable[Turn]) -> list[Turn]:
    """Those with text, in order. Words that share their parent's span keep the file's order."""
    kept = (turn._replace(text=turn.text.strip()) for turn in turns if turn.text.strip())
    return sorted(kept, key=lambda turn: turn[:2])


def read_tiers(path: Path, options: ReadOptions | None = None) -> list[Tier]:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check its name and folder.")
    if path.suffix.lower() not in ANNOTATIONS:
        raise InputError(
            f"{path} is in no format that is read. Export it as one of: {listing(ANNOTATIONS)}."
        )
    if path.stat().st_size > MOST_ANNOTATION_BYTES:
        raise InputError(f"{path} is larger than {MOST_ANNOTATION_BYTES / 1e6:g} MB. Split it.")
    reader = format_module(ANNOTATIONS[path.suffix.lower()])
    try:
        tiers: list[Tier] = list(reader.read(path, options or ReadOptions()))
        times = (time for tier in tiers for turn in tier.turns for time in turn[:2])
        offsets = (media.offset_s for tier in tiers[:1] for media in tier.media)
        if not all(abs(time) < 1e9 for time in (*times, *offsets)):
            raise ValueError("a time is no number")
    except (ValueError, LookupError, RuntimeError, struct.error) as error:
        raise InputError(
            f"{path} is damaged, or not in the format of {reader.NAME}. Open it there, and save "
            "it again."
        ) from error
    return tiers
