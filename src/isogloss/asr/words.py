"""Recognised words, and the form in which words are compared."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from isogloss.base.arrays import Array

# Only what ends or frames a sentence. Buckwalter and phonetic spellings use other signs as letters.
PUNCTUATION = re.compile(r"[.,;:!?¿¡\"“”„‚«»‹›…()\[\]‐–—\-।॥、。，！？；：「」،؛؟]")
# Scripts without spaces, where each character counts as a word.
UNSPACED = re.compile("([\u0e00-\u0eff\u1000-\u109f\u3040-\u30ff\u3400-\u9fff])")


class Word(Struct, frozen=True):
    text: str
    start_s: float
    end_s: float
    confidence: float


class Recogniser(Protocol):
    def words(self, wave: Array) -> list[Word]:
        """For up to 30 s of speech."""


def joined(words: Sequence[Word]) -> str:
    letter = UNSPACED.pattern[1:-1]
    return re.sub(f"(?<={letter}) (?={letter})", "", " ".join(word.text for word in words))


def comparable(text: str, *, keep_case: bool = False) -> list[str]:
    """The words, without punctuation. Vowel signs and other marks stay."""
    text = unicodedata.normalize("NFC", text if keep_case else text.lower()).replace("’", "'")
    return UNSPACED.sub(r" \1 ", PUNCTUATION.sub(" ", text)).split()
