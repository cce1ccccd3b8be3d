"""Cuts speech at its pauses into clips of a range of lengths."""

import math
import re
from dataclasses import dataclass

import numpy as np

from isogloss.audio.clip import SHORTEST_S, VAD_FRAME_S
from isogloss.base.arrays import Array
from isogloss.base.errors import InputError


@dataclass(frozen=True)
class Lengths:
    shortest_s: float
    longest_s: float

    @classmethod
    def parse(cls, text: str | float | tuple[float, float]) -> Lengths:
        """`3-10`, or `10` for exactly ten seconds."""
        parts = (
            text
            if isinstance(text, tuple)
            else re.split(r"\s*(?:-|–|:|to)\s*", str(text).rstrip("s "))
        )
        try:
            lengths = cls(float(parts[0]), float(parts[-1]))
        except ValueError:
            lengths = cls(0, 0)
        if len(parts) > 2 or not SHORTEST_S <= lengths.shortest_s <= lengths.longest_s < math.inf:
            raise InputError(
                f"'{text}' is no range of lengths. Give seconds, as 3-10 or 10, from {SHORTEST_S}."
            )
        return lengths


def cut(stretches: Array, loudness: Array, lengths: Lengths) -> Array:
    """Cut where `loudness`, one value a VAD frame, is least. What is too short is dropped."""
    shortest, longest, clips = lengths.shortest_s, lengths.longest_s, []
    for start, end in stretches.tolist():
        while end - start > longest + 1e-9:
            # Leave enough for one more clip, and rather few long clips than many short ones.
            latest = min(start + longest, end - shortest)
            earliest = max(start + shortest, min(start + longest / 2, latest - longest / 4))
            first = math.ceil(earliest / VAD_FRAME_S)
            choices = loudness[first : max(math.floor(latest / VAD_FRAME_S), first)]
            at = (
                (first + int(choices.argmin()) + 0.5) * VAD_FRAME_S
                if len(choices)
                else start + longest
            )
            clips.append((start, at))
            start = at
        if end - start >= shortest - 1e-9:
            clips.append((start, end))
    return np.reshape(clips, (-1, 2))
