"""Reads CHAT, the format of CLAN and TalkBank, through PyLangAcq."""

import re
from collections.abc import Iterator
from pathlib import Path

import pylangacq

from isogloss.corpus.annotations import Media, Tier, Turn, spoken
from isogloss.corpus.options import ReadOptions
from isogloss.corpus.text import read_text

NAME = "CLAN"
BULLET = re.compile(r"\x15[^\x15]*?(\d+)_(\d+)-?\x15")
NO_PEOPLE = {"Environment", "Media", "Text"}


def read(path: Path, options: ReadOptions) -> Iterator[Tier]:
    chat = pylangacq.CHAT.from_strs(
        [read_text(path, options)], parallel=False, strict=False, mor_tier=None, gra_tier=None
    )
    (header,) = chat.headers()
    roles = {person.code: person.role for person in header.participants}
    turns: dict[str, list[Turn]] = {}
    untimed: dict[str, list[str]] = {}
    for utterance in chat.utterances():
        if who := utterance.participant:
            words = [w for w in (utterance.audible or "").split() if re.search(r"\w", w)]
            # PyLangAcq keeps one bullet, but a long utterance has one on each of its lines.
            bullets, own = BULLET.findall((utterance.tiers or {})[who]), turns.setdefault(who, [])
            if bullets:
                own.append(
                    Turn(int(bullets[0][0]) / 1000, int(bullets[-1][1]) / 1000, " ".join(words))
                )
            elif words:
                untimed.setdefault(who, []).append(" ".join(words))
    if not turns and not roles:
        raise ValueError("it has no participants")
    media = (Media((header.media["filename"] or "",)),) if header.media else ()
    for who, own in turns.items():
        role = roles.get(who, "")
        yield Tier(
            who, spoken(own), "", role not in NO_PEOPLE, media, role, tuple(untimed.get(who, ()))
        )
