"""The Conformer of w2v-BERT 2.0."""

from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from isogloss.audio.clip import RATE
from isogloss.audio.mel import HOP, WINDOW
from isogloss.base.arrays import Array
from isogloss.base.checkpoint import Checkpoint
from isogloss.base.errors import InputError
from isogloss.encoders.family import EncoderFamily, Notes
from isogloss.encoders.transformer import TransformerGraph
from isogloss.encoders.wav2vec import STEADY
from isogloss.recipe.settings import EncoderSettings

if TYPE_CHECKING:
    from isogloss.neural.body import AudioBody

BANDS, POINTS, EMPHASIS = 80, 512, 0.97
POVEY = (np.hanning(WINDOW) ** 0.85).astype(np.float32)
FLOOR = 2.0**-53  # Kaldi's, for samples from -1 to 1


class W2vBertFamily(EncoderFamily):
    name, model_types = "w2v-BERT", ("wav2vec2-bert",)

    def front_end(self, wave: Array, notes: Notes) -> Array:
        wave = super().front_end(wave, notes)
        frames = np.lib.stride_tricks.sliding_window_view(wave, WINDOW)[::HOP]
        real = np.ones((len(frames), 1), np.float32)
        return np.asarray(_filter_banks(np, frames, real, POVEY, _mel_filters()), np.float32)

    def graph(self, checkpoint: Checkpoint, settings: EncoderSettings, notes: Notes) -> bytes:
        if checkpoint.config["position_embeddings_type"] != "relative_key":
            raise InputError(
                f"{checkpoint.name} encodes positions otherwise than w2v-BERT 2.0 does. Name that "
                "model, or one tuned from it."
            )
        return W2vBertGraph(checkpoint, settings.window_s, settings.int8).encoder(settings, notes)

    def layer_size(self, config: dict[str, Any]) -> tuple[int, int]:
        width = config["hidden_size"]
        return width, 7 * width**2 + 4 * width * config["intermediate_size"]

    def cut_at(self, depth: int) -> dict[str, Any]:
        return super().cut_at(depth) | STEADY | {"add_adapter": False}

    def module(self, model: Any) -> AudioBody:
        from isogloss.neural.transformers import EncoderBody

        stages = [[model.feature_projection], *([layer] for layer in model.encoder.layers)]
        return EncoderBody(model.config, stages, _states, masks_padding=True, model=model)


@cache
def _mel_filters() -> Array:
    """Kaldi's: triangles on the mel scale, from 20 Hz."""
    mels = np.log1p(np.fft.rfftfreq(POINTS, 1 / RATE) / 700)
    edges = np.linspace(np.log1p(20 / 700), mels[-1], BANDS + 2)
    triangles = [np.interp(mels, edges[at : at + 3], [0, 1, 0]) for at in range(BANDS)]
    return np.asarray(np.transpose(triangles), np.float32)


def _filter_banks(xp: Any, frames: Any, real: Any, window: Any, filters: Any) -> Any:
    """Each band is standardised, and two frames make one. `xp` is NumPy or PyTorch."""
    frames = frames - frames.mean(axis=-1, keepdims=True)
    before = xp.concatenate([frames[..., :1], frames[..., :-1]], axis=-1)
    spectra = xp.fft.rfft((frames - EMPHASIS * before) * window, POINTS)
    bands = xp.log(((spectra.real**2 + spectra.imag**2) @ filters).clip(FLOOR))
    count = real.sum(axis=-2, keepdims=True)
    bands = (bands - (bands * real).sum(axis=-2, keepdims=True) / count) * real
    bands = bands / xp.sqrt((bands**2).sum(axis=-2, keepdims=True) / (count - 1) + 1e-7)
    return bands[..., : bands.shape[-2] // 2 * 2, :].reshape(*bands.shape[:-2], -1, 2 * BANDS)


def _states(model: Any, waves: Any, thinned: int, lengths: Any = None) -> list[Any]:
    import torch

    from isogloss.neural.body import attention_mask, real_frames

    with torch.autocast(waves.device.type, enabled=False):  # powers overflow half precision
        frames = waves.unfold(1, WINDOW, HOP)
        real = real_frames(frames, None if lengths is None else (lengths - WINDOW) // HOP + 1)
        value = _filter_banks(torch, frames, real, *map(waves.new_tensor, (POVEY, _mel_filters())))
    value, real, states = model.feature_projection(value)[0], real[:, 1::2], []
    for number, layer in enumerate(model.encoder.layers, 1):
        if 0 < thinned < number:
            value, real = value.repeat_interleave(2, dim=1), real.repeat_interleave(2, dim=1)
        value = layer(value, None if lengths is None else attention_mask(real))
        if 0 < thinned <= number:
            value, real = value[:, ::2], real[:, ::2]
        states.append(value * real)
    return states


class W2vBertGraph(TransformerGraph):
    """It takes filter banks of (1, time, 160).

    At half the frame rate, a layer does about what it would if each frame came twice.
    """

    def front(self) -> str:
        self.width, self.heads = self.config["hidden_size"], self.config["num_attention_heads"]
        normal = self.norm("input", "feature_projection.layer_norm")
        value = self.linear(normal, "feature_projection.projection", exact=True)
        self.set_step(value, 1)
        return value

    def layer(self, value: str, index: int, *, thin: bool) -> str:
        graph, name = self.graph, f"encoder.layers.{index}"
        value = graph("Add", value, self.half_feed_forward(value, f"{name}.ffn1"))
        normal = self.norm(value, f"{name}.self_attn_layer_norm")
        value = graph("Add", value, self.relative_attention(normal, f"{name}.self_attn"))
        value = graph("Add", value, self.convolution(value, f"{name}.conv_module"))
        if thin:
            self.set_step(value := self.every_second(value), 2)
        value = graph("Add", value, self.half_feed_forward(value, f"{name}.ffn2"))
        return self.norm(value, f"{name}.final_layer_norm")

    def set_step(self, value: str, step: int) -> None:
        """Finds the row of the table of distances for each head, query and key."""
        graph, self.step = self.graph, step
        left, right = (self.config[f"{side}_max_position_embeddings"] for side in ("left", "right"))
        self.distances = np.arange(-left // step - 1, right // step + 2)
        times = graph("Range", 0, graph("Squeeze", graph("Shape", value, start=1, end=2)), 1)
        apart = graph("Sub", times, graph("Unsqueeze", times, [1]))
        rows = graph("Sub", graph("Clip", apart, *self.distances[[0, -1]]), self.distances[0])
        self.rows = graph("Expand", rows, [1, self.heads, 1, 1])

    def relative_attention(self, value: str, name: str) -> str:
        graph, table = self.graph, self.weights[f"{name}.distance_embedding.weight"]
        at = self.step * self.distances + self.config["left_max_position_embeddings"]
        table = np.mean([table.take(at + n, 0, mode="clip") for n in range(self.step)], axis=0)
        asked, *parts = (self.linear(value, f"{name}.linear_{part}") for part in "qkv")
        heads = graph("Reshape", asked, [0, 0, self.heads, -1])
        scores = graph("MatMul", heads, table.T / np.float32(np.sqrt(table.shape[1])))
        scores = graph("Transpose", scores, perm=[0, 2, 1, 3])
        bias = graph("GatherElements", scores, self.rows, axis=3)
        attended = graph("MultiHeadAttention", asked, *parts, "", "", bias, num_heads=self.heads)
        return self.linear(attended, f"{name}.linear_out")

    def convolution(self, value: str, name: str) -> str:
        graph, kernel = self.graph, self.weights[f"{name}.depthwise_conv.weight"]
        if self.step == 2:  # the last tap is on the frame itself, and the others come in pairs
            kernel = np.pad(kernel, ((0, 0), (0, 0), (0, 1))).reshape(self.width, 1, -1, 2).sum(3)
        value = self.linear(self.norm(value, f"{name}.layer_norm"), f"{name}.pointwise_conv1")
        kept, gate = f"{value}kept", f"{value}gate"
        graph("Split", value, axis=2, outputs=[kept, gate])
        value = graph("Mul", kept, graph("Sigmoid", gate))
        # As an image of one row, for which the runtime has a far faster kernel.
        value = graph("Transpose", graph("Unsqueeze", value, [1]), perm=[0, 3, 1, 2])
        pads = [0, kernel.shape[2] - 1, 0, 0]
        value = graph("Conv", value, kernel[:, :, None], group=self.width, pads=pads)
        value = graph("Squeeze", graph("Transpose", value, perm=[0, 2, 3, 1]), [1])
        value = self.swish(self.norm(value, f"{name}.depthwise_layer_norm"))
        return self.linear(value, f"{name}.pointwise_conv2")

    def half_feed_forward(self, value: str, name: str) -> str:
        wide = self.linear(self.norm(value, f"{name}_layer_norm"), f"{name}.intermediate_dense")
        narrow = self.linear(self.swish(wide), f"{name}.output_dense")
        return self.graph("Mul", narrow, np.float32(0.5))

    def swish(self, value: str) -> str:
        return self.graph("Mul", value, self.graph("Sigmoid", value))
