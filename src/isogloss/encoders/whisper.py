"""Whisper's encoder, without padding."""

from typing import TYPE_CHECKING, Any

from isogloss.audio.mel import HOP, WINDOW, log_mel, mel_filters
from isogloss.base.arrays import Array
from isogloss.base.checkpoint import Checkpoint
from isogloss.encoders.family import EncoderFamily, Notes
from isogloss.encoders.transformer import TransformerGraph
from isogloss.recipe.settings import EncoderSettings

if TYPE_CHECKING:
    from isogloss.neural.body import AudioBody

BANDS_KEY = "isogloss_mel_bands"


class WhisperFamily(EncoderFamily):
    name, model_types = "Whisper", ("whisper",)

    def front_end(self, wave: Array, notes: Notes) -> Array:
        return log_mel(wave, int(notes[BANDS_KEY]))

    def graph(self, checkpoint: Checkpoint, settings: EncoderSettings, notes: Notes) -> bytes:
        notes = notes | {BANDS_KEY: str(checkpoint.config["num_mel_bins"])}
        return WhisperGraph(checkpoint, settings.window_s, settings.int8).encoder(settings, notes)

    def cut_at(self, depth: int) -> dict[str, Any]:
        return {"encoder_layers": depth, "decoder_layers": 0}

    def module(self, model: Any) -> AudioBody:
        from isogloss.neural.transformers import EncoderBody

        encoder = model.encoder
        encoder.embed_positions.requires_grad_(False)
        stages = [[encoder.conv1, encoder.conv2], *([layer] for layer in encoder.layers)]
        return EncoderBody(model.config, stages, _states, masks_padding=True, encoder=encoder)


def _states(encoder: Any, waves: Any, thinned: int, lengths: Any = None) -> list[Any]:
    import torch

    from isogloss.neural.body import attention_mask, power_spectra, real_frames

    with torch.autocast(waves.device.type, enabled=False):  # powers overflow half precision
        window = torch.hann_window(WINDOW, device=waves.device)
        power = power_spectra(waves, WINDOW, HOP, window, "reflect")[:, :-1]
        real = real_frames(power, None if lengths is None else lengths // HOP)
        mel = power * real @ window.new_tensor(mel_filters(encoder.config.num_mel_bins))
        mel = mel.clamp(min=1e-10).log10()
        mel = (torch.maximum(mel, mel.amax(dim=(1, 2), keepdim=True) - 8) + 4) / 4 * real
    gelu, states = torch.nn.functional.gelu, []
    value, real = gelu(encoder.conv2(gelu(encoder.conv1(mel.mT)) * real.mT)).mT, real[:, ::2]
    value = value + encoder.embed_positions.weight[: value.shape[1]]
    for number, layer in enumerate(encoder.layers, 1):
        value = layer(value, None if lengths is None else attention_mask(real))
        if number == thinned:
            value, real = value[:, ::2], real[:, ::2]
        states.append(value * real)
    return states


class WhisperGraph(TransformerGraph):
    """It takes a spectrogram of (1, time, bands)."""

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

    def layer(self, value: str, index: int, *, thin: bool, bias: str = "") -> str:
        name, heads = f"encoder.layers.{index}", self.config["encoder_attention_heads"]
        queries = normal = self.norm(value, f"{name}.self_attn_layer_norm")
        if thin:
            value, queries = self.every_second(value), self.every_second(normal)
        attended = self.attention(queries, normal, f"{name}.self_attn", heads, bias)
        value = self.graph("Add", value, attended)
        normal = self.norm(value, f"{name}.final_layer_norm")
        return self.graph("Add", value, self.feed_forward(normal, f"{name}.fc1", f"{name}.fc2"))
