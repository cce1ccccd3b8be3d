"""The choices that decide a transcript."""

from typing import Annotated

from msgspec import Meta, Struct

from isogloss.base.errors import InputError
from isogloss.base.wording import counted

DEFAULT_RECOGNISER = "openai/whisper-base"
LATER_WEIGHT = 0.7  # so that it takes two to outvote the first, or one where it is unsure


class Recognition(Struct, frozen=True, forbid_unknown_fields=True):
    recognisers: tuple[str, ...] = ()  # on Hugging Face, or folders
    weights: tuple[Annotated[float, Meta(ge=0)], ...] = ()  # of their votes
    language: str | None = None  # Whisper's code for it; by default it guesses for each window
    beams: Annotated[int, Meta(ge=1, le=20)] = 5
    int8: bool = True
    correct: str | None = None  # a masked language model, which may replace unsure words

    @property
    def votes(self) -> tuple[float, ...]:
        if self.weights and (len(self.weights) != len(self.recognisers) or not any(self.weights)):
            raise InputError(
                f"Give {counted(len(self.recognisers), 'weight')}, one for each recogniser, and "
                "not all 0."
            )
        return self.weights or (1.0, *(LATER_WEIGHT for _ in self.recognisers[1:]))
