"""The choices that decide an encoder's frames."""

from typing import Annotated

from msgspec import Meta, Struct

Positive = Annotated[int, Meta(ge=1)]


class EncoderSettings(Struct, frozen=True, forbid_unknown_fields=True):
    name: str = "openai/whisper-base"  # on Hugging Face, or a folder
    # The layers that give statistics, counted from 1. The last also gives the sound units.
    layers: Annotated[tuple[Positive, ...], Meta(min_length=1)] = (2, 3, 4)
    # These layers compute all 50 frames a second; later ones only every second frame.
    full_rate_layers: Annotated[int, Meta(ge=0)] = 3
    int8: bool = True
    window_s: Annotated[float, Meta(ge=1, le=30)] = 10.0
