"""Writes a recording's transcripts as text, JSON, subtitles, or tiers for Praat and ELAN."""

import json
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from isogloss.asr.transcript import Transcript
from isogloss.asr.words import Word
from isogloss.corpus.annotations import Turn
from isogloss.diarization.writing import write_textgrid

SHORTEST_S = 0.01
SCHEMA = {
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}


def _text(transcripts: Sequence[Transcript], path: Path) -> None:
    path.write_text("".join(f"{line.text}\n" for line in _lines(transcripts)), "utf-8")


def _json(transcripts: Sequence[Transcript], path: Path) -> None:
    path.write_text(json.dumps([t.to_dict() for t in transcripts], ensure_ascii=False), "utf-8")


def _srt(transcripts: Sequence[Transcript], path: Path) -> None:
    def clock(seconds: float) -> str:
        whole, ms = divmod(round(1000 * seconds), 1000)
        return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02},{ms:03}"

    cues = (
        f"{n}\n{clock(line.start_s)} --> "
        f"{clock(max(line.end_s, line.start_s + 0.1))}\n{line.text}\n\n"
        for n, line in enumerate(_lines(transcripts), 1)
    )
    path.write_text("".join(cues), "utf-8")


def _textgrid(transcripts: Sequence[Transcript], path: Path) -> None:
    end_s = max(t.clip.start_s + t.inspection.conditions.duration_s for t in transcripts)
    write_textgrid(_tiers(transcripts), end_s, path)


def _elan(transcripts: Sequence[Transcript], path: Path) -> None:
    date = datetime.now(UTC).isoformat(timespec="seconds")
    root = Element("ANNOTATION_DOCUMENT", SCHEMA, AUTHOR="", DATE=date, FORMAT="3.0", VERSION="3.0")
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    audio = Path(transcripts[0].path).resolve()
    kind = "audio/x-wav" if audio.suffix.lower() == ".wav" else "audio/*"
    SubElement(header, "MEDIA_DESCRIPTOR", MEDIA_URL=audio.as_uri(), MIME_TYPE=kind)
    order, numbers = SubElement(root, "TIME_ORDER"), count(1)
    for name, turns in _tiers(transcripts).items():
        tier = SubElement(root, "TIER", LINGUISTIC_TYPE_REF="speech", TIER_ID=name)
        for turn, number in zip(turns, numbers, strict=False):
            ends = {f"TIME_SLOT_REF{side}": f"ts{2 * number - 2 + side}" for side in (1, 2)}
            for slot, seconds in zip(ends.values(), turn[:2], strict=True):
                SubElement(
                    order, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=f"{1000 * seconds:.0f}"
                )
            outer = SubElement(tier, "ANNOTATION")
            inner = SubElement(outer, "ALIGNABLE_ANNOTATION", ends, ANNOTATION_ID=f"a{number}")
            SubElement(inner, "ANNOTATION_VALUE").text = turn.text
    SubElement(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="speech", TIME_ALIGNABLE="true")
    indent(root)
    ElementTree(root).write(path, "UTF-8", xml_declaration=True)


WRITERS: dict[str, tuple[str, Callable[[Sequence[Transcript], Path], None]]] = {
    "text": (".txt", _text),
    "json": (".json", _json),
    "srt": (".srt", _srt),
    "textgrid": (".TextGrid", _textgrid),
    "elan": (".eaf", _elan),
}


def _lines(transcripts: Sequence[Transcript]) -> list[Word]:
    return sorted((line for t in transcripts for line in t.lines()), key=lambda line: line.start_s)


def _tiers(transcripts: Sequence[Transcript]) -> dict[str, list[Turn]]:
    """For each speaker, one of phrases and one of words."""
    tiers: dict[str, list[Word]] = {}
    for transcript in transcripts:
        name = transcript.speaker or "speech"
        tiers.setdefault(name, []).extend(transcript.lines())
        tiers.setdefault(f"{name} words", []).extend(transcript.words)
    return {name: in_a_row(words) for name, words in tiers.items()}


def in_a_row(words: Sequence[Word]) -> list[Turn]:
    """A tier's intervals may neither overlap nor be empty, and no word may be lost to that."""
    turns: list[Turn] = []
    for word in sorted(words, key=lambda word: word.start_s):
        start_s = max(word.start_s, turns[-1].end_s if turns else 0)
        turns.append(Turn(start_s, round(max(word.end_s, start_s + SHORTEST_S), 3), word.text))
    return turns
