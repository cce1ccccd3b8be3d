"""Makes the encoder that a recipe names. A model is fetched and converted once."""

from pathlib import Path
from typing import TYPE_CHECKING

from isogloss.base import hub
from isogloss.base.cache import cache_key, cached_graph
from isogloss.base.checkpoint import ECAPA, WAV2VEC, Checkpoint
from isogloss.base.errors import InputError, needs_extra
from isogloss.encoders.encoder import (
    BANDS_KEY,
    LAYERS_KEY,
    Encoder,
    GpuEncoder,
    GraphEncoder,
    Precomputed,
)
from isogloss.encoders.settings import PRECOMPUTED, EncoderSettings
from isogloss.encoders.wav2vec import Wav2VecGraph
from isogloss.encoders.whisper import WhisperGraph

if TYPE_CHECKING:
    from isogloss.neural.frozen import Frozen

VERSION = 2  # raise it when a change to the code changes the graphs, to retire cached ones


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


def audio_checkpoint(name: str) -> Checkpoint:
    checkpoint = Checkpoint(name)
    remedy = "Name a Whisper, wav2vec 2.0, HuBERT, WavLM or ECAPA-TDNN model."
    checkpoint.require_family("whisper", ECAPA, *WAV2VEC, remedy=remedy)
    return checkpoint


def frozen_network(settings: EncoderSettings) -> Frozen:
    """The encoder in PyTorch."""
    with needs_extra(f"Running {settings.name} in PyTorch", "neural"):
        from isogloss.neural.bodies import audio_body
        from isogloss.neural.frozen import Frozen
    checkpoint = audio_checkpoint(settings.name)
    layers = settings.layers_of(checkpoint.depth)
    return Frozen(audio_body(checkpoint, layers[-1]), layers, settings.thinned(layers))


def _graph(settings: EncoderSettings) -> bytes:
    checkpoint = audio_checkpoint(settings.name)
    layers = settings.layers_of(checkpoint.depth)
    notes = {LAYERS_KEY: " ".join(map(str, layers))}
    if checkpoint.family == ECAPA:
        return frozen_network(settings).export(notes)
    with checkpoint.reading():
        if checkpoint.family == "whisper":
            notes[BANDS_KEY] = str(checkpoint.config["num_mel_bins"])
        kind = WhisperGraph if checkpoint.family == "whisper" else Wav2VecGraph
        builder = kind(checkpoint, settings.window_s, settings.int8)
        return builder.encoder(layers, settings.thinned(layers), notes)
