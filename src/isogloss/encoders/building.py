"""Makes the encoder that a recipe names. A model is fetched and converted once."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from isogloss.base import hub
from isogloss.base.cache import cache_key, cached_graph
from isogloss.base.checkpoint import Checkpoint
from isogloss.base.errors import InputError, needs_extra
from isogloss.encoders.encoder import FRAME_S, Encoder, GpuEncoder, GraphEncoder, Precomputed
from isogloss.encoders.family import FAMILY_KEY, LAYERS_KEY, EncoderFamily
from isogloss.encoders.registry import family_of
from isogloss.recipe.settings import PRECOMPUTED, EncoderSettings

if TYPE_CHECKING:
    from isogloss.neural.frozen import Frozen

VERSION = 3  # raise it when a change to the code changes the graphs, to retire cached ones


def build_encoder(settings: EncoderSettings, device: str = "cpu") -> Encoder:
    if settings.name == PRECOMPUTED:
        return Precomputed(settings.window_s)
    if not settings.has_layers:
        if not Path(settings.name).is_file():
            raise InputError(f"There is no file {settings.name}. Check its name and folder.")
        return GraphEncoder(Path(settings.name).read_bytes(), settings.name)
    facts = VERSION, settings, hub.version(settings.name)
    if device == "cuda":
        network = frozen_network(settings)
        from isogloss.neural.frozen import Batcher

        return GpuEncoder(Batcher(network, device), network.layers, cache_key(facts))
    return GraphEncoder(cached_graph(facts, lambda: _graph(settings)), settings.name)


def open_checkpoint(settings: EncoderSettings) -> tuple[EncoderFamily, Checkpoint, EncoderSettings]:
    """The settings come back with their layers counted from 1."""
    family = family_of(checkpoint := Checkpoint(settings.name))
    return family, checkpoint, settings.for_depth(family.depth(checkpoint))


class Size(NamedTuple):
    layers: int  # that it gives
    width: int
    bytes: int
    operations: float  # for a second of speech


def encoder_size(settings: EncoderSettings) -> Size:
    """From its configuration alone."""
    family, checkpoint, settings = open_checkpoint(settings)
    (width, weights), depth = family.layer_size(checkpoint.config), settings.layers[-1]
    frames = (depth + settings.thinned - 0.5) / FRAME_S
    return Size(
        len(settings.layers),
        width,
        depth * weights * (1 if settings.int8 else 4),
        2 * weights * frames,
    )


def frozen_network(settings: EncoderSettings) -> Frozen:
    """The encoder in PyTorch."""
    family, checkpoint, settings = open_checkpoint(settings)
    with needs_extra(f"Running {settings.name} in PyTorch", "neural"):
        from isogloss.neural.frozen import Frozen

        return Frozen(family.pretrained(checkpoint, settings.layers[-1]), settings)


def _graph(settings: EncoderSettings) -> bytes:
    family, checkpoint, settings = open_checkpoint(settings)
    notes = {FAMILY_KEY: checkpoint.model_type, LAYERS_KEY: " ".join(map(str, settings.layers))}
    with checkpoint.reading():
        return family.graph(checkpoint, settings, notes)
