"""Edit distances between transcriptions, plain or by the features of their sounds."""

import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from isogloss.base.arrays import Array

EDITS = ("plain", "sounds")
# The charts of the IPA. Vowels go by height, and in a row from front to back, unrounded first.
VOWELS = ("iyɨʉɯu", "ɪʏᵻᵿ·ʊ", "eøɘɵɤo", "··ə···", "ɛœɜɞʌɔ", "æ·ɐ···", "aɶ··ɑɒ")
# Consonants go by manner, and in a row from the lips to the glottis, voiceless first.
CONSONANTS = (
    "pb····tdʈɖcɟkgqɢʡ·ʔ·",
    "·m·ɱ···n·ɳ·ɲ·ŋ·ɴ····",
    "·ʙ·····r·······ʀ····",
    "···ⱱ···ɾ·ɽ··········",
    "ɸβfvθðszʃʒçʝxɣχʁħʕhɦ",
    "ʍw·ʋ···ɹ·ɻ·j·ɰ······",
    "······ɬl·ɭ·ʎ·ʟ······",
)
ALIKE = dict(zip("ɡɫɚɝʂʐɕʑɥɩɷǝ∂", "gləɜʃʒçʝjɪʊəə", strict=True))
UNSPOKEN = "ˈˌ.$ ‿{}"  # stress and boundaries
RARE = 0.05  # of the distinct forms: a sign that is rarer is no part of the notation


def as_meant(forms: pd.Series) -> pd.Series:
    """Without the traces of typing. Capitals and final stops stay where a notation uses them."""
    distinct = forms.unique()
    meant = pd.Series(distinct, distinct).str.normalize("NFC")
    if meant.str.contains("[a-z][A-Z]").mean() < RARE:  # as SAMPA has them
        meant = meant.str.lower()
    if meant.str.endswith(".").mean() < RARE:
        meant = meant.str.removesuffix(".")
    return forms.map(meant)


def edit_distances(forms: Sequence[str], edit: str) -> Array:
    """Between each two, as a share of the longer one."""
    if edit == "sounds":
        forms = [
            "".join(map(_features, unicodedata.normalize("NFD", form))) or " " for form in forms
        ]
    return np.asarray(cdist(forms, forms, scorer=Levenshtein.normalized_distance, dtype=np.float32))


@cache
def _features(sign: str) -> str:
    """A sound becomes four letters, so that a like one costs a quarter. A diacritic stays one."""
    if sign in UNSPOKEN:
        return ""
    if unicodedata.category(sign) in ("Mn", "Lm", "Sk") or sign in ":·":
        return "ː" if sign in ":·" else sign
    plain = ALIKE.get(sign, sign.lower())
    for chart, first in (VOWELS, 0xE000), (CONSONANTS, 0xE100):
        for row, signs in enumerate(chart):
            if plain in signs:
                place, is_second = divmod(signs.index(plain), 2)
                broad = (row + 1) // 3 if chart is VOWELS else (place + 1) // 4
                codes = broad, 10 + row, 20 + place, 40 + is_second
                return "".join(chr(first + code) for code in codes) + sign * (plain != sign)
    return sign * 4
