"""Decides how many people speak in each recording, with what the whole corpus shows."""

from collections.abc import Sequence

import numpy as np

from isogloss.diarization.diarizer import DIFFERENT, DISTINCT, EXPECTED, Diarization

MOST_VOICES = 6  # unless more informants are stated
FEWEST_OTHERS = 3  # recordings that can show what is usual


def counts_to_try(voices: int | None, informants: int | None) -> Sequence[int]:
    return [voices] if voices else range(1, max(MOST_VOICES, (informants or 0) + 2) + 1)


def count_voices(
    options: Sequence[Sequence[Diarization]], informants: Sequence[int | None]
) -> list[Diarization]:
    """One of each recording's options. `informants` has their number, where that is stated."""
    pairs = list(zip(options, informants, strict=True))
    alone = [_finest(own, stated, 0) for own, stated in pairs]
    found = [len(one) for one in alone if len(one) > 1]
    usual = int(np.quantile(found, 0.25, method="higher")) if len(found) > FEWEST_OTHERS else 0
    # Informants may also have been left to talk among themselves.
    extra = [len(one) > stated for one, stated in zip(alone, informants, strict=True) if stated]
    has_interviewer = len(extra) <= FEWEST_OTHERS or np.mean(extra) >= 0.5
    return [
        _finest(own, stated, stated + int(has_interviewer) if stated else usual * (len(one) > 1))
        for (own, stated), one in zip(pairs, alone, strict=True)
    ]


def _finest(options: Sequence[Diarization], informants: int | None, expected: int) -> Diarization:
    def fits(option: Diarization) -> bool:
        if informants and len(option) <= informants:
            return True
        if 2 < len(option) <= expected:  # a monologue is never split on a mere expectation
            return option.likeness < EXPECTED
        is_surplus = informants and len(option) > informants + 1
        return option.likeness < (DISTINCT if is_surplus else DIFFERENT)

    return max(filter(fits, options), key=len, default=options[0])
