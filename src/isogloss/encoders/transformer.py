"""What the ONNX graphs of Whisper, wav2vec 2.0 and w2v-BERT share. Values are (1, time, width)."""

import numpy as np

from isogloss.base.arrays import Array
from isogloss.base.checkpoint import Checkpoint
from isogloss.base.graph import Graph
from isogloss.encoders.family import Notes
from isogloss.recipe.settings import EncoderSettings

END = 2**31


class TransformerGraph:
    """Builds a graph straight from a checkpoint's weights, with no need of PyTorch."""

    width: int
    scales_rows = False  # for a model whose frames differ too much in size for one int8 scale

    def __init__(self, checkpoint: Checkpoint, longest_s: float, int8: bool) -> None:
        self.graph, self.weights, self.config = Graph(), checkpoint, checkpoint.config
        self.most_frames, self.int8 = round(longest_s * 50) + 1, int8

    def front(self) -> str:
        """From the graph's `input` to what the first layer takes."""
        raise NotImplementedError

    def layer(self, value: str, index: int, *, thin: bool) -> str:
        raise NotImplementedError

    def encoder(self, settings: EncoderSettings, notes: Notes) -> bytes:
        """Gives the chosen layers' states, of shape (layers, frames of 40 ms, width)."""
        value, states, layers, thinned = self.front(), [], settings.layers, settings.thinned
        for number in range(1, layers[-1] + 1):
            value = self.layer(value, number - 1, thin=number == thinned)
            if number in layers:
                kept = self.every_second(value) if number < thinned else value
                # A few frames are far longer than the rest, and would drown them.
                ones = np.ones(self.width, np.float32)
                states.append(self.graph("LayerNormalization", kept, ones))
        self.graph("Concat", *states, axis=0, outputs=["states"])
        return self.graph.serialise(["input"], ["states"], notes)

    def attention(self, queries: str, value: str, name: str, heads: int, bias: str = "") -> str:
        parts = self.linear(value, f"{name}.k_proj"), self.linear(value, f"{name}.v_proj")
        asked = self.linear(queries, f"{name}.q_proj")
        optional = ("", "", bias) if bias else ()
        attended = self.graph("MultiHeadAttention", asked, *parts, *optional, num_heads=heads)
        return self.linear(attended, f"{name}.out_proj")

    def feed_forward(self, value: str, first: str, second: str) -> str:
        return self.linear(self.graph("FastGelu", self.linear(value, first)), second)

    def unfolded(self, value: str, size: int, stride: int) -> str:
        """Neighbouring frames side by side, so that a convolution is a product, as int8 needs."""
        ends = [*range(1 - size, 0), END]
        shifts = [self.graph("Slice", value, [a], [b], [1], [stride]) for a, b in enumerate(ends)]
        return self.graph("Concat", *shifts, axis=2)

    def matrix(self, name: str) -> Array:
        """A linear layer's or a convolution's, of shape (inputs, outputs)."""
        weight = self.weights[f"{name}.weight"]
        return weight.T.reshape(-1, len(weight))

    def linear(self, value: str, name: str, *, exact: bool = False) -> str:
        matrix, key = self.matrix(name), f"{name}.bias"
        bias = self.weights[key] if key in self.weights else np.zeros(matrix.shape[1], np.float32)
        if self.int8 and self.scales_rows and not exact:
            return self.graph.linear_by_row(value, matrix, bias)
        return self.graph.linear(value, matrix, bias, int8=self.int8 and not exact)

    def norm(self, value: str, name: str) -> str:
        weights = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.graph("LayerNormalization", value, *weights)

    def every_second(self, value: str) -> str:
        return self.graph("Slice", value, [0], [END], [1], [2])
