"""Builds the ONNX graph of a Whisper encoder's first layers straight from its weights."""

import json
from collections.abc import Callable

import numpy as np
from safetensors import SafetensorError, safe_open

from isogloss.base.arrays import Array
from isogloss.base.errors import InputError
from isogloss.base.graph import Graph
from isogloss.encoders.hub import fetch
from isogloss.encoders.mel import BANDS_KEY
from isogloss.encoders.settings import EncoderSettings

END = 2**31


def build_graph(settings: EncoderSettings) -> bytes:
    """Maps `mel` (1, time, bands) to `states` (layers, time / 4, width), each frame normalised."""
    try:
        config = json.loads(fetch(settings.name, "config.json").read_bytes())
        if config.get("model_type") != "whisper":
            raise InputError(
                f"{settings.name} is a model of type '{config.get('model_type')}'. "
                "Name a Whisper model, such as openai/whisper-small."
            )
        if max(settings.layers) > config["encoder_layers"]:
            raise InputError(
                f"{settings.name} has only {config['encoder_layers']} layers. "
                "Choose lower `encoder.layers` in the recipe."
            )
        with safe_open(fetch(settings.name, "model.safetensors"), "np") as file:
            keys = {key.partition("encoder.")[2]: key for key in file.keys()}  # noqa: SIM118
            builder = _Builder(
                lambda name: file.get_tensor(keys[name]).astype(np.float32), settings
            )
            return builder.build(config["encoder_attention_heads"], config["num_mel_bins"])
    except (SafetensorError, ValueError, KeyError) as error:
        raise InputError(f"{settings.name} is damaged ({error}). Download it again.") from error


class _Builder:
    def __init__(self, weight: Callable[[str], Array], settings: EncoderSettings) -> None:
        self.graph = Graph()
        self.weight = weight
        self.settings = settings

    def build(self, heads: int, bands: int) -> bytes:
        graph, last = self.graph, max(self.settings.layers)
        # The spectrogram would lose too much in 8 bits, and the first convolution is cheap.
        value = self.convolution("mel", "conv1", stride=1, int8=False)
        value = self.convolution(value, "conv2", stride=2, int8=self.settings.int8)
        length = graph("Shape", value, start=1, end=2)
        positions = self.weight("embed_positions.weight")
        needed = positions[: round(self.settings.window_s * 50) + 1]
        value = graph("Add", value, graph("Slice", needed, [0], length, [0]))

        thinned = min(self.settings.full_rate_layers + 1, last)
        ones, states = np.ones(positions.shape[1], np.float32), []
        for layer in range(1, last + 1):
            value = self.layer(value, f"layers.{layer - 1}", heads, thin=layer == thinned)
            if layer in self.settings.layers:
                kept = self.every_second(value) if layer < thinned else value
                # A few frames are far longer than the rest, and would drown them.
                states.append(graph("LayerNormalization", kept, ones))
        graph("Concat", *states, axis=0, outputs=["states"])
        return graph.serialise(["mel"], ["states"], {BANDS_KEY: str(bands)})

    def convolution(self, value: str, name: str, *, stride: int, int8: bool) -> str:
        """As a matrix product over three neighbouring frames, which runs in int8."""
        graph, kernel = self.graph, self.weight(f"{name}.weight")
        padded = graph("Pad", value, [0, 1, 0, 0, 1, 0])
        shifts = [
            graph("Slice", padded, [a], [b], [1], [stride]) for a, b in enumerate((-2, -1, END))
        ]
        matrix, bias = kernel.T.reshape(-1, len(kernel)), self.weight(f"{name}.bias")
        return graph(
            "FastGelu", graph.linear(graph("Concat", *shifts, axis=2), matrix, bias, int8=int8)
        )

    def layer(self, value: str, name: str, heads: int, *, thin: bool) -> str:
        """A layer that thins still attends to every frame, but answers for every second one."""
        graph, attention = self.graph, f"{name}.self_attn"
        normal = self.norm(value, f"{name}.self_attn_layer_norm")
        keys = self.linear(normal, f"{attention}.k_proj", biased=False)
        values = self.linear(normal, f"{attention}.v_proj")
        if thin:
            value, normal = self.every_second(value), self.every_second(normal)
        queries = self.linear(normal, f"{attention}.q_proj")
        attended = graph("MultiHeadAttention", queries, keys, values, num_heads=heads)
        value = graph("Add", value, self.linear(attended, f"{attention}.out_proj"))
        hidden = self.linear(self.norm(value, f"{name}.final_layer_norm"), f"{name}.fc1")
        return graph("Add", value, self.linear(graph("FastGelu", hidden), f"{name}.fc2"))

    def linear(self, value: str, name: str, *, biased: bool = True) -> str:
        weight = self.weight(f"{name}.weight")
        bias = self.weight(f"{name}.bias") if biased else np.zeros(len(weight), np.float32)
        return self.graph.linear(value, weight.T, bias, int8=self.settings.int8)

    def norm(self, value: str, name: str) -> str:
        weights = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self.graph("LayerNormalization", value, *weights)

    def every_second(self, value: str) -> str:
        return self.graph("Slice", value, [0], [END], [1], [2])
