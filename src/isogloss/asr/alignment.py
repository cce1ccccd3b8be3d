"""Finds when the words of a known text were said."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein

from isogloss.asr.words import Word


def timed_like(
    said: Sequence[str], heard: Sequence[Word], span_s: tuple[float, float]
) -> list[Word]:
    """By the letters that agree with the recognised words. The rest are spread between them."""
    ours = "".join(f"{word} " for word in said)
    theirs = "".join(f"{word.text} " for word in heard)
    times = [t for w in heard for t in np.linspace(w.start_s, w.end_s, len(w.text) + 1).tolist()]
    blocks = Levenshtein.opcodes(_small(ours), _small(theirs)).as_matching_blocks()
    anchors = [(b.a + n, times[b.b + n]) for b in blocks for n in range(b.size) if b.size > 1]
    places, found = zip((-1, span_s[0]), *anchors, (len(ours), span_s[1]), strict=True)
    edges, moments = np.cumsum([0, *(len(word) + 1 for word in said)]), np.maximum.accumulate(found)
    spans = np.interp(np.column_stack([edges[:-1], edges[1:] - 1]), places, moments).round(2)
    return [
        Word(word, start_s, end_s, 0.0)
        for word, (start_s, end_s) in zip(said, spans.tolist(), strict=True)
    ]


def _small(text: str) -> str:
    return "".join(letter.lower()[0] for letter in text)
