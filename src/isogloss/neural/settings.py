"""The choices that decide a network and its training."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

type Positive = Annotated[int, Meta(ge=1)]
type Count = Annotated[int, Meta(ge=0)]
type Amount = Annotated[float, Meta(ge=0)]
type Activation = Literal["leaky_relu", "relu", "tanh"]

LEAK = 0.3  # Keras's, which Fischbach's pipeline uses


class Network(Struct, frozen=True, forbid_unknown_fields=True):
    """A body that turns a window into a vector, and dense layers on that."""

    body: Literal["frozen", "tuned", "cnn-lstm"] = "frozen"  # the first two are the encoder
    pooling: Literal["mean", "statistics"] = "mean"
    hidden: tuple[Positive, ...] = ()
    activation: Activation = "relu"
    dropout: Annotated[float, Meta(ge=0, lt=1)] = 0.1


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
