"""Reads RTTM, in which diarization tools write who speaks when."""

from collections.abc import Iterator
from pathlib import Path

from isogloss.base.errors import InputError
from isogloss.corpus.annotations import Media, Tier, Turn
from isogloss.corpus.options import ReadOptions
from isogloss.corpus.text import read_lines

NAME = "RTTM"


def read(path: Path, options: ReadOptions) -> Iterator[Tier]:
    turns: dict[tuple[str, str, str], list[Turn]] = {}
    for where, line in read_lines(path, options):
        fields = line.split()
        if fields[:1] == ["SPEAKER"]:
            try:
                start, length = (float(field.replace(",", ".")) for field in fields[3:5])
                turn = Turn(start, round(start + length, 6), "")
                turns.setdefault((fields[1], fields[2], fields[7]), []).append(turn)
            except (ValueError, IndexError) as error:
                raise InputError(
                    f"{where}: this is no RTTM turn. Write it as "
                    "`SPEAKER recording 1 start duration <NA> <NA> speaker <NA> <NA>`."
                ) from error
    sides: dict[str, set[str]] = {}
    for recording, side, _ in turns:
        sides.setdefault(recording, set()).add(side)
    for (recording, side, speaker), own in turns.items():
        # Tools write one and the same channel for a mix, and count from 0, from 1 or from A.
        named = sorted(sides[recording])
        channel = named.index(side) if len(named) > 1 else None
        if channel is not None and all(map(str.isdecimal, named)):
            channel = int(side) - ("0" not in named)
        yield Tier(
            speaker, sorted(own), media=(Media((recording,)),), recording=recording, channel=channel
        )
