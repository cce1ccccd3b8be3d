"""The encoders of wav2vec 2.0, HuBERT and WavLM."""

from typing import TYPE_CHECKING, Any

import numpy as np

from isogloss.audio.mel import LEVEL
from isogloss.base.arrays import Array
from isogloss.base.checkpoint import Checkpoint
from isogloss.encoders.family import EncoderFamily, Notes
from isogloss.encoders.transformer import END, TransformerGraph
from isogloss.recipe.settings import EncoderSettings

if TYPE_CHECKING:
    from isogloss.neural.body import AudioBody

POSITIONS = "encoder.pos_conv_embed"
# These draw from NumPy's global generator or skip layers, and the recipe has its own masks.
STEADY = {"apply_spec_augment": False, "layerdrop": 0.0}


class Wav2VecFamily(EncoderFamily):
    name, model_types = "wav2vec 2.0, HuBERT, WavLM", ("wav2vec2", "hubert", "wavlm")

    def graph(self, checkpoint: Checkpoint, settings: EncoderSettings, notes: Notes) -> bytes:
        return Wav2VecGraph(checkpoint, settings.window_s, settings.int8).encoder(settings, notes)

    def cut_at(self, depth: int) -> dict[str, Any]:
        return super().cut_at(depth) | STEADY

    def module(self, model: Any) -> AudioBody:
        from isogloss.neural.transformers import EncoderBody

        model.feature_extractor._freeze_parameters()  # as in every published fine-tuning
        front = [model.feature_projection, model.encoder.pos_conv_embed, model.encoder.layer_norm]
        stages = [front, *([layer] for layer in model.encoder.layers)]
        return EncoderBody(model.config, stages, _states, model=model)


def _states(model: Any, waves: Any, thinned: int) -> list[Any]:
    encoder, states = model.encoder, []
    value = model.feature_extractor((waves - waves.mean(dim=1, keepdim=True)) / LEVEL)
    value = _first(model.feature_projection(value.mT))
    value = value + encoder.pos_conv_embed(value)
    value = value if model.config.do_stable_layer_norm else encoder.layer_norm(value)
    relative = {"position_bias": None} if model.config.model_type == "wavlm" else {}
    for number, layer in enumerate(encoder.layers, 1):
        step, output = 2 if number == thinned else 1, layer(value, **relative)
        if relative:
            relative = {"position_bias": output[1][:, ::step, ::step]}
        value = _first(output)[:, ::step]
        states.append(value)
    return states


def _first(output: Any) -> Any:
    return output[0] if isinstance(output, tuple) else output


class Wav2VecGraph(TransformerGraph):
    """It takes a levelled wave of (1, samples)."""

    scales_rows = True

    def front(self) -> str:
        graph, config = self.graph, self.config
        self.width, self.norms_first = config["hidden_size"], config.get("do_stable_layer_norm")
        self.heads = config["num_attention_heads"]
        value = graph("Unsqueeze", graph("Mul", "input", np.float32(1 / LEVEL)), [2])
        value = graph("Sub", value, graph("ReduceMean", value, axes=[1]))
        for at, shape in enumerate(zip(config["conv_kernel"], config["conv_stride"], strict=True)):
            name, value = f"feature_extractor.conv_layers.{at}", self.unfolded(value, *shape)
            if at == 0 and config["feat_extract_norm"] == "group":
                value = self.grouped(value, name)
            else:  # the first's channels differ a hundredfold in size, so the second is exact too
                value = self.linear(value, f"{name}.conv", exact=at < 2)
            if config["feat_extract_norm"] == "layer":
                value = self.norm(value, f"{name}.layer_norm")
            value = graph("FastGelu", value)
        if "feature_projection.layer_norm.weight" in self.weights:
            value = self.norm(value, "feature_projection.layer_norm")
        value = self.linear(value, "feature_projection.projection", exact=True)
        value = graph("Add", value, self.positions(value))
        self.relative = self.relative_bias(value) if config["model_type"] == "wavlm" else ""
        return value if self.norms_first else self.norm(value, "encoder.layer_norm")

    def grouped(self, value: str, name: str) -> str:
        """A convolution, normalised over time. Its ten inputs give its 512 outputs' variances."""
        graph, matrix = self.graph, self.matrix(f"{name}.conv")
        value = graph("Sub", value, graph("ReduceMean", value, axes=[1]))
        count = graph("Cast", graph("Shape", value, start=1, end=2), to=1)
        covariance = graph("Div", graph("MatMul", self.transposed(value), value), count)
        products = graph("Mul", graph("MatMul", covariance, matrix), matrix)
        variance = graph("Add", graph("Relu", graph("ReduceSum", products, [1])), np.float32(1e-5))
        scaled = matrix * self.weights[f"{name}.layer_norm.weight"]
        value = graph("MatMul", value, graph("Div", scaled, graph("Sqrt", variance)))
        return graph("Add", value, self.weights[f"{name}.layer_norm.bias"])

    def positions(self, value: str) -> str:
        graph, value, kernel = self.graph, self.transposed(value), self.position_kernel()
        if f"{POSITIONS}.batch_norm.weight" in self.weights:
            parts = ("weight", "bias", "running_mean", "running_var")
            weights = (self.weights[f"{POSITIONS}.batch_norm.{part}"] for part in parts)
            value = graph("BatchNormalization", value, *weights)
        size, bias = kernel.shape[2], self.weights[f"{POSITIONS}.conv.bias"]
        groups, pads = len(kernel) // kernel.shape[1], [size // 2, (size - 1) // 2]
        value = graph("Conv", value, kernel, bias, group=groups, pads=pads)
        return graph("FastGelu", self.transposed(value))

    def position_kernel(self) -> Array:
        """PyTorch has named the two parts of a normalised weight in two ways."""
        newer = "parametrizations.weight.original"
        for parts in (("weight_g", "weight_v"), (f"{newer}0", f"{newer}1")):
            if f"{POSITIONS}.conv.{parts[0]}" in self.weights:
                length, direction = (self.weights[f"{POSITIONS}.conv.{part}"] for part in parts)
                return np.asarray(length * direction / np.linalg.norm(direction, axis=(0, 1)))
        return self.weights[f"{POSITIONS}.conv.weight"]

    def relative_bias(self, value: str) -> str:
        """WavLM's, of shape (1, heads, queries, keys): near offsets each, far ones by ratio."""
        graph, half = self.graph, self.config["num_buckets"] // 2
        offsets, exact = np.arange(-self.most_frames, self.most_frames + 1), half // 2
        reach = np.log(self.config["max_bucket_distance"] / exact)
        far = exact + np.log(np.abs(offsets).clip(1) / exact) / reach * (half - exact)
        buckets = np.where(np.abs(offsets) < exact, np.abs(offsets), far.clip(max=half - 1))
        table = self.weights["encoder.layers.0.attention.rel_attn_embed.weight"]
        table = table[buckets.astype(int) + half * (offsets > 0)].T[None]
        times = graph("Range", 0, graph("Squeeze", graph("Shape", value, start=1, end=2)), 1)
        at = graph("Sub", graph("Add", times, self.most_frames), graph("Unsqueeze", times, [1]))
        return graph("Gather", np.ascontiguousarray(table), at, axis=2)

    def gated_bias(self, queries: str, name: str) -> str:
        graph, linear = self.graph, f"{name}.gru_rel_pos_linear"
        heads = graph(
            "Transpose", graph("Reshape", queries, [0, 0, self.heads, -1]), perm=[0, 2, 1, 3]
        )
        matrix, bias = self.matrix(linear).reshape(-1, 2, 4), self.weights[f"{linear}.bias"]
        first, second = (
            graph(
                "Sigmoid", graph.linear(heads, matrix[:, at].sum(axis=1, keepdims=True), part.sum())
            )
            for at, part in enumerate(bias.reshape(2, 4))
        )
        second = graph("Mul", second, self.weights[f"{name}.gru_rel_pos_const"])
        gate = graph("Add", graph("Mul", first, graph("Sub", second, np.float32(1))), np.float32(2))
        return graph("Mul", gate, self.relative)

    def layer(self, value: str, index: int, *, thin: bool) -> str:
        graph, name = self.graph, f"encoder.layers.{index}"
        dense = f"{name}.feed_forward.intermediate_dense", f"{name}.feed_forward.output_dense"
        queries = heard = self.norm(value, f"{name}.layer_norm") if self.norms_first else value
        if thin:
            value, queries = self.every_second(value), self.every_second(heard)
            self.thin_bias(2)
        bias = self.relative and self.gated_bias(queries, f"{name}.attention")
        attended = self.attention(queries, heard, f"{name}.attention", self.heads, bias)
        value = graph("Add", value, attended)
        if thin:
            self.thin_bias(3)
        if not self.norms_first:
            value = self.norm(value, f"{name}.layer_norm")
            value = graph("Add", value, self.feed_forward(value, *dense))
            return self.norm(value, f"{name}.final_layer_norm")
        normal = self.norm(value, f"{name}.final_layer_norm")
        value = graph("Add", value, self.feed_forward(normal, *dense))
        if f"{name}.adapter_layer.norm.weight" not in self.weights:
            return value
        adapter = f"{name}.adapter_layer"  # MMS has these
        narrow = self.linear(self.norm(value, f"{adapter}.norm"), f"{adapter}.linear_1", exact=True)
        wide = self.linear(graph("Relu", narrow), f"{adapter}.linear_2", exact=True)
        return graph("Add", value, wide)

    def thin_bias(self, axis: int) -> None:
        self.relative = self.relative and self.graph(
            "Slice", self.relative, [0], [END], [axis], [2]
        )

    def transposed(self, value: str) -> str:
        return self.graph("Transpose", value, perm=[0, 2, 1])

    def recogniser(self) -> bytes:
        """Gives the probabilities of the CTC symbols, of shape (1, frames of 20 ms, symbols)."""
        value = self.front()
        for index in range(self.weights.depth):
            value = self.layer(value, index, thin=False)
        value = self.norm(value, "encoder.layer_norm") if self.norms_first else value
        self.graph("Softmax", self.linear(value, "lm_head", exact=True), outputs=["symbols"])
        return self.graph.serialise(["input"], ["symbols"])
