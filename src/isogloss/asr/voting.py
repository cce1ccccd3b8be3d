"""Fuses transcripts by aligned, weighted voting, as ROVER does."""

from collections.abc import Sequence
from copy import replace

import numpy as np
from rapidfuzz.distance import Levenshtein

from isogloss.asr.words import Word, comparable

SILENCE = 0.8  # the confidence of a recogniser that wrote nothing in a place
STEPS = (0.0, 0.25, 0.5, 0.75, 1.0, 1.5)

type Vote = tuple[str, Word | None]  # the word as it is compared, and as it was written


def align(transcripts: Sequence[Sequence[Word]]) -> list[list[Vote]]:
    """Places in the speech, each with a vote from every transcript."""
    places: list[list[Vote]] = []
    for count, words in enumerate(transcripts):
        votes: list[Vote] = [(" ".join(comparable(word.text)) or word.text, word) for word in words]
        # A place stands for whichever of its words this transcript has too.
        said = {key for key, _ in votes}
        known = [max((key for key, _ in p if key), key=said.__contains__) for p in places]
        merged, nobody = [], list[Vote]([("", None)] * count)
        for step in Levenshtein.opcodes(known, [key for key, _ in votes]):
            a, b, c, d = step.src_start, step.src_end, step.dest_start, step.dest_end
            for at in range(max(b - a, d - c)):
                earlier = places[a + at] if a + at < b else nobody
                merged.append([*earlier, votes[c + at] if c + at < d else ("", None)])
        places = merged
    return places


def elect(places: Sequence[Sequence[Vote]], weights: Sequence[float]) -> list[Word]:
    """A vote counts for half its recogniser's weight, and for the rest by its confidence."""
    words: list[Word] = []
    for place in places:
        support: dict[str, float] = {}
        for (key, word), weight in zip(place, weights, strict=True):
            support[key] = (
                support.get(key, 0) + weight * (1 + (word.confidence if word else SILENCE)) / 2
            )
        winner = max(support, key=support.__getitem__)
        voters = sorted(zip(place, weights, strict=True), key=lambda pair: -pair[1])
        if word := next(word for (key, word), _ in voters if key == winner):
            start_s = max(word.start_s, words[-1].end_s if words else 0)
            share = round(2 * support[winner] / sum(weights) - 1, 4)
            words.append(
                replace(
                    word, start_s=start_s, end_s=max(word.end_s, start_s), confidence=max(share, 0)
                )
            )
    return words


def fit_weights(
    places: Sequence[Sequence[Sequence[Vote]]], texts: Sequence[str], count: int
) -> list[float]:
    """From the best recogniser alone, change one weight at a time while the errors fall."""
    truths = [comparable(text) for text in texts]

    def errors(weights: list[float]) -> int:
        written = (" ".join(word.text for word in elect(clip, weights)) for clip in places)
        return sum(map(Levenshtein.distance, truths, map(comparable, written), strict=True))

    best = min(np.eye(count).tolist(), key=errors)
    while True:
        # Two weak recognisers may outvote a strong one only together.
        tried = [[*best[:at], step, *best[at + 1 :]] for at in range(count) for step in STEPS]
        tried += [[weight or step for weight in best] for step in STEPS]
        better = min((weights for weights in tried if any(weights)), key=errors)
        if errors(better) >= errors(best):
            return list(best)
        best = better
