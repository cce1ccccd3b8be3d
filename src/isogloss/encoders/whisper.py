"""The graph of a Whisper encoder. It takes a spectrogram of (1, time, bands), without padding."""

from isogloss.encoders.transformer import TransformerGraph


class WhisperGraph(TransformerGraph):
    def front(self) -> str:
        graph, value, self.width = self.graph, "input", self.config["d_model"]
        for stride in (1, 2):
            value = self.unfolded(graph("Pad", value, [0, 1, 0, 0, 1, 0]), 3, stride)
            # The spectrogram would lose too much in 8 bits, and the first convolution is cheap.
            value = graph(
                "FastGelu", self.linear(value, f"encoder.conv{stride}", exact=stride == 1)
            )
        positions = self.weights["encoder.embed_positions.weight"][: self.most_frames]
        length = graph("Shape", value, start=1, end=2)
        return graph("Add", value, graph("Slice", positions, [0], length, [0]))

    def layer(self, value: str, index: int, *, thin: bool) -> str:
        name, heads = f"encoder.layers.{index}", self.config["encoder_attention_heads"]
        queries = normal = self.norm(value, f"{name}.self_attn_layer_norm")
        if thin:
            value, queries = self.every_second(value), self.every_second(normal)
        attended = self.attention(queries, normal, f"{name}.self_attn", heads)
        value = self.graph("Add", value, attended)
        normal = self.norm(value, f"{name}.final_layer_norm")
        return self.graph("Add", value, self.feed_forward(normal, f"{name}.fc1", f"{name}.fc2"))
