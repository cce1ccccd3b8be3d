"""Every modelling choice, as one value."""

from collections.abc import Callable
from copy import replace
from typing import Annotated, Literal

from msgspec import Meta, Struct

from isogloss.base.errors import InputError
from isogloss.base.wording import counted

PRECOMPUTED = "precomputed"
# Chosen on held-out speakers of several corpora, so that these need no search.
KNOWN_LAYERS = {
    "facebook/w2v-bert-2.0": (4, 6, 10),
    "openai/whisper-base": (2, 3, 4),
    "openai/whisper-large-v3-turbo": (16, 20),
    "openai/whisper-small": (5, 6, 7, 8),
}
CANDIDATES = 6
DEFAULT_RECOGNISER = "openai/whisper-base"
LATER_WEIGHT = 0.7  # so that it takes two to outvote the first, or one where it is unsure
type Positive = Annotated[int, Meta(ge=1)]
type Count = Annotated[int, Meta(ge=0)]
type Amount = Annotated[float, Meta(ge=0)]
type Activation = Literal["leaky_relu", "relu", "tanh"]


type Share = Annotated[float, Meta(ge=0, le=1)]
type Length = Annotated[int, Meta(ge=1, le=12)]
type PlaceMethod = Literal["map", "regression", "sites"]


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

    def for_depth(self, depth: int) -> EncoderSettings:
        """With the layers named, in order and from 1; or else with the candidates."""
        layers = self.layers or [-(-depth * n // CANDIDATES) for n in range(1, CANDIDATES + 1)]
        if not all(0 < abs(layer) <= depth for layer in layers):
            raise InputError(
                f"{self.name} has only {depth} layers, counted from 1. Choose other "
                "`encoder.layers` in the recipe."
            )
        return replace(self, layers=tuple(sorted({layer % (depth + 1) for layer in layers})))

    @property
    def thinned(self) -> int:
        """The layer that still attends to every frame, but answers for every second one."""
        return min(self.full_rate_layers + 1, self.layers[-1])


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


class Network(Struct, frozen=True, forbid_unknown_fields=True):
    """A body that turns a window into a vector, and dense layers on that."""

    body: Literal["frozen", "tuned", "cnn-lstm"] = "frozen"  # the first two are the encoder
    pooling: Literal["mean", "statistics"] = "mean"
    hidden: tuple[Positive, ...] = ()
    activation: Activation = "relu"
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.1
    l2: Amount = 0.0  # on the hidden layers' weights
    l1: Amount = 0.0  # on their outputs, before the activation


class Training(Struct, frozen=True, forbid_unknown_fields=True):
    optimiser: Literal["adamw", "adam", "sgd"] = "adamw"
    learning_rate: Annotated[float, Meta(gt=0)] = 1e-4
    weight_decay: Amount = 0.01  # AdamW's
    schedule: Literal["cosine", "constant"] = "cosine"
    decay: Amount = 0.0  # divides the rate by 1 + decay * step, as Keras did
    warm_up: Annotated[float, Meta(ge=0, lt=1)] = 0.0  # the share of the steps
    clip: Amount = 1.0  # the gradient's greatest length; 0 for any
    batch: Positive = 16
    accumulate: Positive = 1
    epochs: Count = 10
    patience: Positive = 5  # epochs without a better held-out loss
    held_out: Annotated[float, Meta(gt=0, le=0.5)] = 0.1  # the share of the speakers
    frozen_layers: Count = 0  # with everything below them
    mixed_precision: bool = True  # on a GPU


class Epoch(Struct, frozen=True):
    """Mean losses."""

    training: float
    held_out: float


class RidgeSetting(Struct, frozen=True, forbid_unknown_fields=True):
    penalty: Annotated[float, Meta(ge=1e-3)]
    statistics: Share = 0.25  # their part of the audio's weight; the sound units have the rest
    text: Share = 0.0  # its weight beside the audio, where a recipe hears both


class Augment(Struct, frozen=True, forbid_unknown_fields=True):
    """The share of the training windows that get a copy of each kind."""

    narrowband: Share = 0.04  # recorded at 8 kHz
    telephone: Share = 0.03  # G.711
    noise: Share = 0.05
    rooms: Share = 0.15
    crowds: Share = 0.06
    speed: Share = 0.0
    masks: Share = 0.0  # SpecAugment
    voices: Share = 0.0
    conversion: Literal["shift", "knnvc"] = "shift"
    references: str | None = None  # a folder with a recording of each reference voice
    most_copies: Positive = 500  # of each kind but voices


class Recipe(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    hears: Literal["audio", "text", "both"] = "audio"
    encoder: EncoderSettings = EncoderSettings()
    join: tuple[EncoderSettings, ...] = ()  # further encoders, which hear the first one's windows
    # Each layer gets sound units and a regression of its own, and held-out speakers weigh them.
    stack: bool = False
    units: Annotated[int, Meta(ge=1, le=1024)] = 128
    components: Positive = 256
    # With recognisers, text comes from the audio; without, from the `text` column.
    recognition: Recognition = Recognition()
    ngrams: tuple[Length, Length] = (2, 6)
    vocabulary: Annotated[int, Meta(ge=1, le=2**20)] = 65_536
    # The candidates. Held-out training speakers choose one for each target.
    ridge: Annotated[tuple[RidgeSetting, ...], Meta(min_length=1)] = (
        RidgeSetting(0.5, 0.25),
        RidgeSetting(0.1, 0.25),
        RidgeSetting(2.5, 0.25),
        RidgeSetting(0.3, 0.05),
        RidgeSetting(0.5, 0.7),
    )
    most_examples: Annotated[int, Meta(ge=20, le=20_000)] = 5000
    network: Network | None = None  # in place of the ridge regression
    training: Training = Training()
    adapt: bool = False  # also learn from unlabelled clips, by the model's own surest answers
    augment: Augment = Augment()
    places: PlaceMethod = "map"
    first_measure: Literal["accuracy", "weighted_f1"] = "accuracy"  # in verdicts and tables
    seed: Annotated[int, Meta(ge=0, lt=2**31)] = 0

    def __post_init__(self) -> None:
        if self.ngrams[0] > self.ngrams[1]:
            raise ValueError("`ngrams` names the shortest length, then the longest")
        if (
            self.network
            and self.hears != "audio"
            and (self.hears, self.network.body) != ("text", "tuned")
        ):
            raise ValueError('a network hears audio, or else text with `body = "tuned"`')
        if self.network and self.network.body == "tuned" and not self.encoder.has_layers:
            raise ValueError('an ONNX file or precomputed embeddings need `body = "frozen"`')
        if (self.join or self.stack) and (self.network or self.hears != "audio"):
            raise ValueError("`join` and `stack` are for ridge regression on audio alone")
        if self.join and PRECOMPUTED in (encoder.name for encoder in self.encoders):
            raise ValueError("precomputed embeddings cannot be joined; put them side by side first")

    @property
    def encoders(self) -> tuple[EncoderSettings, ...]:
        window_s = self.encoder.window_s
        return self.encoder, *(replace(other, window_s=window_s) for other in self.join)

    @property
    def stacks(self) -> bool:
        return self.stack or bool(self.join)

    @property
    def models(self) -> list[str]:
        """The names of the pretrained models that it needs."""
        from_scratch = self.network and self.network.body == "cnn-lstm"
        encodes = not from_scratch and (self.network or self.hears != "text")
        names = [encoder.name for encoder in self.encoders if encodes and encoder.has_layers]
        return [*names, *(self.recognition.recognisers if self.hears != "audio" else ())]

    def with_encoders(self, change: Callable[[EncoderSettings], EncoderSettings]) -> Recipe:
        return replace(self, encoder=change(self.encoder), join=tuple(map(change, self.join)))

    @property
    def needs_audio(self) -> bool:
        return self.hears != "text" or bool(self.recognition.recognisers)

    @property
    def has_frozen_encoder(self) -> bool:
        return self.hears != "text" and (not self.network or self.network.body == "frozen")

    @property
    def pools_statistics(self) -> bool:
        """Whether a network gets the frames' deviation beside their mean."""
        return bool(self.network and self.network.pooling == "statistics" and self.hears == "audio")

    @property
    def has_sound_units(self) -> bool:
        return self.hears != "text" and not self.network


def of_format_1(recipe: Recipe) -> Recipe:
    """Such files lack the keys for rooms and crowds, and their training had neither."""
    return replace(recipe, augment=replace(recipe.augment, rooms=0.0, crowds=0.0))
