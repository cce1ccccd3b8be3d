"""Reads Praat's TextGrids: long, short, chronological and binary.

praatio is not used: it fails on the last two, and on comments and free layout.
"""

import codecs
import re
import struct
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from isogloss.corpus.annotations import Tier, Turn, spoken
from isogloss.corpus.options import ReadOptions
from isogloss.corpus.text import read_text

NAME = "Praat"
BINARY = b"ooBinaryFile"
# Praat reads only strings and free-standing numbers, whatever the layout around them.
TOKEN = re.compile(r'"((?:[^"]|"")*+)"|![^\n]*|(?<![^\s=])([-+]?[\d.]++(?:[eE][-+]?\d+)?)(?!\S)')
SYMBOLS = Path(__file__).with_name("praat_symbols.json")

type Take = Callable[[str], Any]  # gives the next value, of a type as `struct` names it


def read(path: Path, options: ReadOptions) -> Iterator[Tier]:
    with path.open("rb") as file:
        if file.read(len(BINARY)) == BINARY:
            yield from _in_order(partial(_unpack, file))
            return
    found = TOKEN.finditer(read_text(path, options).replace("\r\n", "\n"))
    tokens = (m[2] or m[1].replace('""', '"') for m in found if m.lastindex)
    if "chronological" in next(tokens):
        yield from _chronological(tokens)
    else:
        yield from _in_order(lambda kind: "" if kind == "?" else next(tokens))


def _in_order(take: Take) -> Iterator[Tier]:
    kind, *_, count = [take(kind) for kind in "Bdd?i"]
    if kind != "TextGrid":
        raise ValueError(kind)
    for _ in range(int(count)):
        kind, name, *_, size = [take(kind) for kind in "BHddi"]
        yield _tier(kind, name, [_turn(kind, take) for _ in range(int(size))])


def _chronological(tokens: Iterator[str]) -> Iterator[Tier]:
    *_, count = islice(tokens, 3)
    heads = [(next(tokens), next(tokens), next(tokens), next(tokens)) for _ in range(int(count))]
    turns: dict[int, list[Turn]] = {number: [] for number in range(1, len(heads) + 1)}
    for number in map(int, tokens):
        turns[number].append(_turn(heads[number - 1][0], lambda _: next(tokens)))
    for (kind, name, *_), own in zip(heads, turns.values(), strict=True):
        yield _tier(kind, name, own)


def _turn(kind: str, take: Take) -> Turn:
    start = float(take("d"))
    return Turn(start, float(take("d")) if kind == "IntervalTier" else start, _shown(take("H")))


def _tier(kind: str, name: str, turns: list[Turn]) -> Tier:
    return Tier(_shown(name), spoken(turns), main=kind == "IntervalTier")


def _unpack(file: BinaryIO, kind: str) -> Any:
    """`B` and `H` are the lengths of strings. The greatest says that UTF-16 follows."""
    size = struct.calcsize(kind)
    (value,) = struct.unpack(f">{kind}", file.read(size))
    if kind not in "BH":
        return value
    wide = value == 256**size - 1
    length = int.from_bytes(file.read(size)) if wide else value
    if not wide:
        return struct.unpack(f"{length}s", file.read(length))[0].decode("latin-1")
    start = file.tell()
    decoder = codecs.getincrementaldecoder("utf-16-be")("replace")
    text = decoder.decode(file.read(4 * length))[:length]  # a character takes two bytes or four
    file.seek(start + len(text.encode("utf-16-be")))
    return text


def _shown(text: str) -> str:
    """As Praat shows it, with a symbol for each backslash code."""
    return (
        re.sub(r"\\([^\\]{2})", lambda code: _symbols().get(code[1], code[0]), text)
        if "\\" in text
        else text
    )


@cache
def _symbols() -> dict[str, str]:
    return msgspec.json.decode(SYMBOLS.read_bytes(), type=dict[str, str])
