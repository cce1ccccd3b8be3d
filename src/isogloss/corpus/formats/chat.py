"""Reads CHAT, the format of CLAN and TalkBank, through PyLangAcq."""

import re
from collections.abc import Iterator
from pathlib import Path

import pylangacq

from isogloss.corpus.annotations import UNTRANSCRIBED, Media, Tier, Turn, spoken
from isogloss.corpus.options import ReadOptions
from isogloss.corpus.text import read_text

NAME = "CLAN"
BULLET = re.compile(r'\x15(?:%\w+:"([^"\x15]*)"_)?(\d+)_(\d+)-?\x15')
UTTERANCE = re.compile(r"^(\*[^:\n]+:).*(?:\n\t.*)*", re.MULTILINE)
UNSPOKEN = re.compile(r"(?<!\S)(?:&[=*]\S+|www\b)")  # events, and what was left out
NO_PEOPLE = {"Environment", "Media", "Text"}


def read(path: Path, options: ReadOptions) -> Iterator[Tier]:
    text = UTTERANCE.sub(_by_bullet, read_text(path, options).replace("\r\n", "\n"))
    chat = pylangacq.CHAT.from_strs(
        [text], parallel=False, strict=False, mor_tier=None, gra_tier=None
    )
    (header,) = chat.headers()
    people = {person.code: person for person in header.participants}
    recording = (header.media or {}).get("filename") or ""
    turns: dict[str, list[Turn]] = {}
    untimed: dict[str, list[str]] = {}
    for utterance in chat.utterances():
        if who := utterance.participant:
            words = [w for w in (utterance.audible or "").split() if re.search(r"\w", w)]
            said = " ".join(w for w in words if w not in ("xxx", "yyy"))
            bullet, own = BULLET.search((utterance.tiers or {})[who]), turns.setdefault(who, [])
            recording = recording or (bullet and bullet[1]) or ""
            if bullet and words and Path(bullet[1] or recording).stem == Path(recording).stem:
                own.append(
                    Turn(int(bullet[2]) / 1000, int(bullet[3]) / 1000, said or UNTRANSCRIBED)
                )
            elif said:
                untimed.setdefault(who, []).append(said)
    if not turns and not people:
        raise ValueError("it has no participants")
    for who, own in turns.items():
        role = people[who].role if who in people else ""
        yield Tier(
            who,
            spoken(own),
            main=role not in NO_PEOPLE,
            media=(Media((recording,)),) if recording else (),
            role=role,
            untimed=tuple(untimed.get(who, ())),
            labels={k: getattr(people.get(who), k, "") for k in ("group", "sex", "birthplace")},
        )


def _by_bullet(utterance: re.Match[str]) -> str:
    """An utterance for each bullet, since PyLangAcq keeps one, and others may speak in between."""
    text = UNSPOKEN.sub("", utterance[0])
    last = len(BULLET.findall(text)) - 1
    return BULLET.sub(lambda b: f"{b[0]}\n{utterance[1]}\t", text, last) if last > 0 else text
