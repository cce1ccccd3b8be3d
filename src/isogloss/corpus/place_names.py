"""Finds the places that a site's name may mean."""

import re
import unicodedata
from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import starmap
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from isogloss.corpus.gazetteer import Place

PLAIN_LETTERS = str.maketrans({"ø": "o", "æ": "ae", "ł": "l", "đ": "d", "ð": "d", "ı": "i"})
# Spellings that old and new orthographies swap.
ALIKE = {"sch": "s", "ph": "f", "th": "t", "dt": "t", "ij": "i", "uw": "u", "x": "ks"}
ALIKE |= {"ae": "a", "oe": "o", "ue": "u", "c": "k", "q": "k", "w": "v", "y": "i", "z": "s"}
# What follows a name to tell it from its namesakes: "Nes (Ameland)", "Laren Gl", "HerøyN".
QUALIFIER = re.compile(r"\s*[(\[,/].*|\s*(?<=[^A-Z.'-])(?:[A-Z][a-z]?\.?){1,2}$|[\s_-]*\d+$")
# How often each kind of match is the place that was meant, roughly. The last is only suggested.
USUAL, OTHER_NAME, RESPELLED, PART, SLIP, REMOTE = 1.0, 0.3, 0.2, 0.05, 0.02, 0.001


class Match(NamedTuple):
    place: Place
    weight: float


def plain(name: str) -> str:
    """Without letter case, accents, spaces and punctuation."""
    letters = unicodedata.normalize("NFKD", name.casefold().translate(PLAIN_LETTERS))
    return "".join(filter(str.isalnum, letters))


def _sound(name: str) -> str:
    return re.sub(r"(.)\1+", r"\1", re.sub("|".join(ALIKE), lambda old: ALIKE[old[0]], name))


def parts_of(name: str) -> tuple[str, str]:
    """The name itself, and its qualifier."""
    bare = QUALIFIER.sub("", name, count=1) or name
    return bare, name.removeprefix(bare).strip()


class PlaceNames:
    def __init__(self, places: Sequence[Place]) -> None:
        self._whole: dict[str, dict[Place, float]] = {}
        self._parts: dict[str, dict[Place, float]] = {}
        self._sounds: dict[str, list[str]] = {}
        for place in places:
            for name in filter(None, map(plain, place.names[1:])):
                self._whole.setdefault(name, {})[place] = OTHER_NAME
            self._whole.setdefault(plain(place.names[0]), {})[place] = USUAL
            for word in {word for name in place.names for word in _words(name)}:
                self._parts.setdefault(word, {})[place] = PART
        self._spellings = sorted(self._whole)
        for name in self._spellings:
            self._sounds.setdefault(_sound(name), []).append(name)

    def exact(self, name: str, weight: float = 1.0) -> list[Match]:
        found = self._whole.get(plain(name), {})
        return [Match(place, weight * own) for place, own in found.items()]

    def matches(self, name: str) -> list[Match]:
        """A longer name that holds it counts too, since `Loenen` may be `Loenen aan de Vecht`."""
        bare, qualifier = parts_of(name)
        if qualifier and (whole := self.exact(name)):
            return whole
        found = self.exact(bare) or [
            Match(match.place, weight)
            for spelling, weight in self._alike(plain(bare), _words(name))
            for match in self.exact(spelling)
        ]
        return [*found, *starmap(Match, self._parts.get(plain(bare), {}).items())]

    def _alike(self, name: str, words: list[str]) -> Iterator[tuple[str, float]]:
        yield from ((other, RESPELLED) for other in self._sounds.get(_sound(name), ()))
        yield from ((word, SLIP) for word in words)
        if len(name) >= 6:  # a valley's centre is often called after it
            first, last = (bisect(self._spellings, name + end) for end in ("", "\uffff"))
            yield from ((other, SLIP) for other in self._spellings[first:last])
        most = (len(name) >= 4) + (len(name) >= 8)
        near = process.extract(name, self._spellings, scorer=OSA.distance, score_cutoff=most)
        for other, slips, _ in near:
            # A name that is one letter off is mostly another village's, which the list lacks.
            is_slip = slips == 1 and len(name) >= 7 and other[:2] == name[:2]
            yield other, SLIP if is_slip else REMOTE


def _words(name: str) -> list[str]:
    """Of a name that has several. Short ones, such as `aan` or `Bad`, name no place."""
    words = [plain(word) for word in re.split(r"[\s()/,-]+", name.strip())]
    return [word for word in words if len(word) > 3] if len(words) > 1 else []
