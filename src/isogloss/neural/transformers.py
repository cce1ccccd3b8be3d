"""Whisper, the wav2vec 2.0 family and BERT as bodies, on the layers that transformers defines."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from isogloss.audio.mel import HOP, LEVEL, WINDOW, mel_filters
from isogloss.base.errors import InputError
from isogloss.base.hub import REVISIONS
from isogloss.base.wording import listing
from isogloss.neural.body import AudioBody, Body, power_spectra

# These draw from NumPy's global generator or skip layers, and the recipe has its own masks.
STEADY = {"apply_spec_augment": False, "layerdrop": 0.0}


@contextmanager
def quiet() -> Iterator[None]:
    """Weights that a cut model leaves unused are no news to the user."""
    logging = transformers.utils.logging
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


def pretrained(kind: Any, name: str, **settings: Any) -> Any:
    """A model or a tokenizer of transformers."""
    try:
        with quiet():
            return kind.from_pretrained(
                name, revision=REVISIONS.get(name, "main"), trust_remote_code=False, **settings
            )
    except Exception as error:  # the hub's client, safetensors and PyTorch share no base class
        cause = str(error).partition("\n")[0][:200]
        raise InputError(
            f"Cannot load '{name}' ({cause}). Check the name and the network, or download the "
            "model elsewhere and name its folder."
        ) from error


def pretrained_model(kind: Any, name: str, **settings: Any) -> Any:
    """transformers would fill missing layers with random numbers."""
    model, loading = pretrained(
        kind, name, dtype=torch.float32, output_loading_info=True, **settings
    )
    if missing := sorted(key for key in loading["missing_keys"] if re.search(r"\.\d+\.", key)):
        raise InputError(f"{name} lacks the weights {listing(missing, 3)}. Download it again.")
    return model


class WhisperBody(AudioBody):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.encoder, self.config, self.width = (
            model.encoder,
            model.config.to_dict(),
            model.config.d_model,
        )
        self.encoder.embed_positions.requires_grad_(False)
        filters = torch.from_numpy(mel_filters(model.config.num_mel_bins).copy())
        self.register_buffer("filters", filters, persistent=False)
        self.register_buffer("window", torch.hann_window(WINDOW), persistent=False)

    def stages(self) -> list[list[torch.nn.Module]]:
        return [[self.encoder.conv1, self.encoder.conv2], *([one] for one in self.encoder.layers)]

    def states(self, waves: torch.Tensor, thinned: int = 0) -> list[torch.Tensor]:
        with torch.autocast(waves.device.type, enabled=False):  # powers overflow half precision
            power = power_spectra(waves, WINDOW, HOP, self.window, "reflect")[:, :-1]
            mel = (power @ self.filters).clamp(min=1e-10).log10()
            mel = (torch.maximum(mel, mel.amax(dim=(1, 2), keepdim=True) - 8) + 4) / 4
        encoder, gelu, states = self.encoder, torch.nn.functional.gelu, []
        value = gelu(encoder.conv2(gelu(encoder.conv1(mel.mT)))).mT
        value = value + encoder.embed_positions.weight[: value.shape[1]]
        for number, layer in enumerate(encoder.layers, 1):
            value = layer(value, None)[:, :: 2 if number == thinned else 1]
            states.append(value)
        return states


class Wav2VecBody(AudioBody):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, self.config, self.width = (
            model,
            model.config.to_dict(),
            model.config.hidden_size,
        )
        model.feature_extractor._freeze_parameters()  # as in every published fine-tuning

    def stages(self) -> list[list[torch.nn.Module]]:
        encoder = self.model.encoder
        front = [self.model.feature_projection, encoder.pos_conv_embed, encoder.layer_norm]
        return [front, *([layer] for layer in encoder.layers)]

    def states(self, waves: torch.Tensor, thinned: int = 0) -> list[torch.Tensor]:
        model, encoder, states = self.model, self.model.encoder, []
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


def _first(output: Any) -> torch.Tensor:
    return output[0] if isinstance(output, tuple) else output


class TextBody(Body):
    """The first token's state. A text past the model's limit is read in parts, and averaged."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        super().__init__()
        self.model, self.tokenizer = model, tokenizer
        self.config, self.width = model.config.to_dict(), model.config.hidden_size
        model.get_input_embeddings().requires_grad_(False)  # half of BERT, and mostly unheard

    def stages(self) -> list[list[torch.nn.Module]]:
        layers = next(m for m in self.model.modules() if isinstance(m, torch.nn.ModuleList))
        return [[self.model.embeddings], *([layer] for layer in layers)]

    def tokens(self, texts: Sequence[str]) -> Any:
        return self.tokenizer(
            list(texts),
            padding=True,
            truncation=True,
            max_length=self.model.config.max_position_embeddings - 2,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
            return_tensors="pt",
        )

    def collate(
        self, inputs: Sequence[str], rng: np.random.Generator | None = None
    ) -> list[torch.Tensor]:
        tokens = self.tokens(inputs)
        owners = torch.nn.functional.one_hot(tokens["overflow_to_sample_mapping"]).T
        return [tokens["input_ids"], tokens["attention_mask"], owners / owners.sum(1, keepdim=True)]

    def forward(self, ids: torch.Tensor, mask: torch.Tensor, owners: torch.Tensor) -> torch.Tensor:
        return owners @ self.model(ids, attention_mask=mask).last_hidden_state[:, 0]

    def attention(self, text: str) -> tuple[list[str], Any]:
        """The tokens of the text's first part, and the last layer's attention, over its heads."""
        tokens = self.tokens([text])
        self.model.set_attn_implementation("eager")  # the fused kind keeps no weights
        with torch.no_grad():
            last = self.model(tokens["input_ids"][:1], output_attentions=True).attentions[-1]
        spans, marks = tokens["offset_mapping"][0].tolist(), tokens.tokens(0)
        names = [text[start:end] or mark for (start, end), mark in zip(spans, marks, strict=True)]
        return names, last[0].mean(dim=0).numpy()

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.tokenizer.save_pretrained(folder)
