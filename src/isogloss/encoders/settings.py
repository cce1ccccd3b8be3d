"""The choices that decide an encoder's frames."""

from typing import Annotated

from msgspec import Meta, Struct

from isogloss.base.errors import InputError

PRECOMPUTED = "precomputed"
# Chosen on held-out speakers of several corpora, so that these need no search.
KNOWN_LAYERS = {"openai/whisper-base": (2, 3, 4), "openai/whisper-small": (5, 6, 7, 8)}
CANDIDATES = 6


class EncoderSettings(Struct, frozen=True, forbid_unknown_fields=True):
    # On Hugging Face, a folder, an ONNX file, or "precomputed".
    name: str = "openai/whisper-base"
    # The layers that give statistics, from 1, or from -1 for the last. The highest also gives the
    # sound units. With none named, held-out training speakers choose.
    layers: tuple[int, ...] = ()
    # These layers compute all 50 frames a second; later ones only every second frame.
    full_rate_layers: Annotated[int, Meta(ge=0)] = 99
    int8: bool = True
    window_s: Annotated[float, Meta(ge=1, le=30)] = 10.0

    @property
    def has_layers(self) -> bool:
        return self.name != PRECOMPUTED and not self.name.lower().endswith(".onnx")

    def layers_of(self, depth: int) -> tuple[int, ...]:
        """Those named, in order and from 1; or else the candidates to choose from."""
        if not self.layers:
            return tuple(sorted({-(-depth * n // CANDIDATES) for n in range(1, CANDIDATES + 1)}))
        if not all(0 < abs(layer) <= depth for layer in self.layers):
            raise InputError(
                f"{self.name} has only {depth} layers, counted from 1. Choose other "
                "`encoder.layers` in the recipe."
            )
        return tuple(sorted({layer % (depth + 1) for layer in self.layers}))

    def thinned(self, layers: tuple[int, ...]) -> int:
        """The layer that still attends to every frame, but answers for every second one."""
        return min(self.full_rate_layers + 1, layers[-1])
