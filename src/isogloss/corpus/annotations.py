"""Reads the tiers of Praat, ELAN, EXMARaLDA and RTTM files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from isogloss.base.errors import InputError
from isogloss.corpus.tables import read_lines, read_text

MOST_BYTES = 100_000_000
UNTRANSCRIBED = "<speech>"  # marks a turn whose words are unknown, since a blank one is a pause
# Praat reads only strings and free-standing numbers, whatever the layout around them.
PRAAT_TOKEN = re.compile(
    r'"((?:[^"]|"")*+)"|![^\n]*|(?<![^\s=])([-+]?[\d.]+(?:[eE][-+]?\d+)?)(?!\S)'
)


class Turn(NamedTuple):
    start_s: float
    end_s: float
    text: str


@dataclass(frozen=True)
class Tier:
    """Its turns are the intervals whose text is not blank."""

    name: str
    turns: list[Turn]
    speaker: str = ""  # where the file names one
    main: bool = True  # False for points, and for notes on another tier
    media: tuple[str, ...] = ()  # the recording's names, as the file gives them


def read_tiers(path: Path) -> list[Tier]:
    kind, reader = READERS[path.suffix.lower()]
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check its name and folder.")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is larger than {MOST_BYTES / 1e6:g} MB. Split it.")
    try:
        return list(reader(path))
    except DefusedXmlException as error:
        raise InputError(
            f"{path} defines XML entities, which are never expanded. Save it again from {kind}."
        ) from error
    except (ValueError, LookupError, RuntimeError, ElementTree.ParseError) as error:
        raise InputError(
            f"{path} is damaged, or not in the format of {kind}. Save it again as text from there."
        ) from error


def _spoken(turns: list[Turn]) -> list[Turn]:
    return sorted(turn._replace(text=turn.text.strip()) for turn in turns if turn.text.strip())


def _textgrid(path: Path) -> Iterator[Tier]:
    """praatio is not used: it fails on comments and free layout, which Praat's format allows."""
    found = PRAAT_TOKEN.finditer(read_text(path).replace("\r\n", "\n"))
    tokens = (m[2] or m[1].replace('""', '"') for m in found if m.lastindex)
    _, kind, _, _, count = (next(tokens) for _ in range(5))
    if kind != "TextGrid":
        raise ValueError(kind)
    for _ in range(int(count)):
        kind, name, _, _, size = (next(tokens) for _ in range(5))
        intervals, turns = kind == "IntervalTier", []
        for _ in range(int(size)):
            start = float(next(tokens))
            turns.append(Turn(start, float(next(tokens)) if intervals else start, next(tokens)))
        yield Tier(name, _spoken(turns), main=intervals)


def _timeline(points: list[tuple[str, str | None]], unit_s: float) -> dict[str, float]:
    """Times by id. Points without one are spread evenly between their neighbours."""
    timed = {at: float(time) * unit_s for at, (_, time) in enumerate(points) if time is not None}
    if not points:
        return {}
    times = np.interp(range(len(points)), list(timed), list(timed.values()))
    return {name: float(time) for (name, _), time in zip(points, times, strict=True)}


def _elan(path: Path) -> Iterator[Tier]:
    """pympi-ling is not used: its parser expands entities, and it ignores TIME_ORIGIN."""
    root = ElementTree.parse(path).getroot()
    media = sorted(
        root.iter("MEDIA_DESCRIPTOR"), key=lambda m: "audio" not in m.get("MIME_TYPE", "")
    )
    origin_s = float(media[0].get("TIME_ORIGIN", 0)) / 1000 if media else 0.0
    names = tuple(
        unquote(m.get(key, "")) for m in media[:1] for key in ("RELATIVE_MEDIA_URL", "MEDIA_URL")
    )
    slots = [
        (slot.attrib["TIME_SLOT_ID"], slot.get("TIME_VALUE")) for slot in root.iter("TIME_SLOT")
    ]
    times = _timeline(slots, 0.001)
    by_id = {note.attrib["ANNOTATION_ID"]: note for note in root.iterfind("TIER/ANNOTATION/*")}

    def span(note: Any) -> tuple[float, float]:
        if "ANNOTATION_REF" in note.attrib:
            return span(by_id[note.attrib["ANNOTATION_REF"]])
        start, end = (origin_s + times[note.attrib[f"TIME_SLOT_REF{n}"]] for n in (1, 2))
        return round(start, 6), round(end, 6)

    for tier in root.iter("TIER"):
        notes = (
            (note, note.findtext("ANNOTATION_VALUE", "").strip())
            for note in tier.iterfind("ANNOTATION/*")
        )
        # Words that share their parent's span keep the order of the file.
        turns = sorted(
            (Turn(*span(note), text) for note, text in notes if text), key=lambda turn: turn[:2]
        )
        main = "PARENT_REF" not in tier.attrib
        yield Tier(tier.attrib["TIER_ID"], turns, tier.get("PARTICIPANT", "").strip(), main, names)


def _exmaralda(path: Path) -> Iterator[Tier]:
    root = ElementTree.parse(path).getroot()
    names = tuple(unquote(file.get("url", "")) for file in root.iter("referenced-file"))
    times = _timeline([(point.attrib["id"], point.get("time")) for point in root.iter("tli")], 1)
    speakers = {s.get("id"): s.findtext("abbreviation", "").strip() for s in root.iter("speaker")}
    for tier in root.iter("tier"):
        turns = [
            Turn(
                times[event.attrib["start"]], times[event.attrib["end"]], "".join(event.itertext())
            )
            for event in tier.iter("event")
        ]
        speaker = speakers.get(tier.get("speaker")) or tier.get("speaker", "")
        yield Tier(tier.attrib["id"], _spoken(turns), speaker, tier.get("type") == "t", names)


def _rttm(path: Path) -> Iterator[Tier]:
    turns: dict[tuple[str, str], list[Turn]] = {}
    for where, line in read_lines(path):
        fields = line.split()
        if fields[:1] == ["SPEAKER"]:
            try:
                start, length = (float(field.replace(",", ".")) for field in fields[3:5])
                turn = Turn(start, round(start + length, 6), "")
                turns.setdefault((fields[1], fields[7]), []).append(turn)
            except (ValueError, IndexError) as error:
                raise InputError(
                    f"{where}: this is no RTTM turn. Write it as "
                    "`SPEAKER recording 1 start duration <NA> <NA> speaker <NA> <NA>`."
                ) from error
    for (recording, speaker), spoken in turns.items():
        yield Tier(speaker, sorted(spoken), media=(recording,))


READERS = {
    ".textgrid": ("Praat", _textgrid),
    ".eaf": ("ELAN", _elan),
    ".exb": ("EXMARaLDA", _exmaralda),
    ".rttm": ("RTTM", _rttm),
}
