"""Pools text into counts of character n-grams. The corpus's case and signs may be sounds."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from isogloss.base.arrays import Array, Arrays, spread_over
from isogloss.base.marks import FIRST_MARK, MARK
from isogloss.features.windows import WindowFeatures, spelled

if TYPE_CHECKING:  # one file's prediction must not wait for pandas to load
    from isogloss.features.cache import Entry
    from isogloss.features.feature_set import FeatureSet

SAMPLE_TEXTS = 30_000
BITS = 22  # n-grams are hashed, so a model holds no text
MIXER = np.uint64(0x9E3779B97F4A7C15)
LETTER_BITS = 8
STRAY = 1e-4  # of the characters
JOINING = "'\u00ad\u200c\u200d"  # these stand inside a word, and other signs between words


@dataclass(frozen=True, eq=False)
class NgramPooling:
    lengths: Array  # the shortest and the longest n-gram
    hashes: Array  # the vocabulary
    rarity: Array  # each one's inverse document frequency
    signs: Array | None = None  # the code points of the punctuation that it uses, and "A" for case

    @classmethod
    def fit(cls, texts: Iterable[str], lengths: tuple[int, int], most: int) -> NgramPooling:
        """With a text for each speaker, what many say is kept, and not what one repeats."""
        documents, count = np.zeros(2**BITS, np.int32), 0
        signs = _used_signs(texts := list(texts))
        for text in texts:
            documents[hashed(spelled(_with_only(signs, text)), lengths)] += 1  # a repeat adds once
            count += 1
        documents[0] = 0  # the hash of what runs past a text's end
        seen = np.flatnonzero(documents)
        kept = np.sort(seen[np.argsort(-documents[seen], kind="stable")[:most]])
        rarity = np.log(count / documents[kept]) + 1
        return cls(
            np.array(lengths), kept.astype(np.int32), rarity.astype(np.float32), _code_points(signs)
        )

    def as_learned(self, text: str) -> str:
        """Without the punctuation and the capitals that the training text lacked."""
        return text if self.signs is None else _with_only(self._signs, text)

    @cached_property
    def _signs(self) -> str:
        return "".join(map(chr, () if self.signs is None else self.signs))

    @property
    def size(self) -> int:
        return len(self.hashes)

    @property
    def widths(self) -> dict[str, int]:
        return {"text": self.size}

    @cached_property
    def _places(self) -> Array:
        places = np.full(2**BITS, self.size, np.int32)
        places[self.hashes] = np.arange(self.size)
        return places

    def places(self, text: str) -> Array:
        """(lengths, characters): the n-gram that starts at each, or `size` for an unknown one."""
        return np.asarray(self._places[hashed(text, tuple(self.lengths))])

    def sums(self, windows: Sequence[WindowFeatures]) -> Arrays:
        texts = [spelled(self.as_learned(window.text)) for window in windows]
        places, counts = self.places("".join(texts)), np.zeros(self.size + 1, np.float32)
        if len(texts) > 1:  # no n-gram runs from one window into the next
            sizes = list(map(len, texts))
            room = np.repeat(np.cumsum(sizes), sizes) - np.arange(sum(sizes))
            places[np.arange(self.lengths[0], self.lengths[1] + 1)[:, None] > room] = self.size
        np.add.at(counts, places.ravel(), np.float32(1))
        (each,) = hashed(
            "".join(MARK.sub("", text).replace(" ", "") or " " for text in texts), (1, 1)
        )
        letters = np.bincount(each >> BITS - LETTER_BITS, minlength=2**LETTER_BITS)
        return {"ngrams": counts[:-1], "letters": letters}

    def vector(self, sums: Arrays) -> Array:
        """Tf-idf with logarithmic counts, of length 1."""
        counts = sums["ngrams"]
        at, vector = np.flatnonzero(counts > 0), np.zeros(self.size, np.float32)
        values = np.log1p(counts[at]) * self.rarity[at]
        vector[at] = values / max(float(np.linalg.norm(values)), 1e-9)
        return vector

    def gist(self, sums: Arrays) -> Array:
        """How common each letter is."""
        return np.asarray(np.sqrt(sums["letters"] / sums["letters"].sum()))


def _used_signs(texts: Sequence[str]) -> str:
    """A stray one does not count."""
    counts = Counter(spelled(" ".join(texts)))
    least = STRAY * counts.total()
    signs = [sign for sign, n in sorted(counts.items()) if n >= least and _is_sign(sign)]
    cases = (sum(n for c, n in counts.items() if has(c)) for has in (str.isupper, str.islower))
    return "".join(signs) + "A" * (min(cases) >= least)


def _is_sign(character: str) -> bool:
    return unicodedata.category(character)[0] in "PS" or unicodedata.category(character) == "Cf"


def _with_only(signs: str, text: str) -> str:
    text = spelled(text) if "A" in signs else spelled(text).lower()
    unused = (sign for sign in set(text) if sign not in signs and _is_sign(sign))
    return text.translate({ord(sign): "" if sign in JOINING else " " for sign in unused}).strip()


def _code_points(text: str) -> Array:
    return np.array([ord(" "), *map(ord, text)], np.int32)  # never empty


def texts_by_speaker(features: FeatureSet, entries: Sequence[tuple[int, Entry]]) -> Iterator[str]:
    """Of a sample of the entries, each of which comes with its row."""
    speakers, said = features.table["speaker"].tolist(), defaultdict[str, list[str]](list)
    for row, entry in (entries[at] for at in spread_over(len(entries), SAMPLE_TEXTS)):
        said[speakers[row]] += [window.text for window in features.windows(entry)]
    return map(" ".join, said.values())


def hashed(text: str, lengths: tuple[int, ...]) -> Array:
    letters = np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32).astype(np.uint64)
    hashes, items = np.zeros((lengths[1], len(letters)), np.uint64), None
    if (is_mark := letters >= FIRST_MARK).any():  # a mark makes the letters after it its item's own
        items = letters[np.maximum.accumulate(np.arange(len(letters)) * is_mark)]
        letters = np.where(is_mark, ord(" "), letters) + (items << np.uint64(21))
    running = np.zeros_like(letters)
    for length in range(min(lengths[1], len(letters))):
        running = (running[: len(letters) - length] + letters[length:]) * MIXER
        hashes[length, : len(running)] = running
        if items is not None:
            hashes[length, : len(running)] *= items[: len(running)] == items[length:]
        running ^= running >> np.uint64(29)
    return (hashes[lengths[0] - 1 :] >> np.uint64(64 - BITS)).astype(np.intp)
