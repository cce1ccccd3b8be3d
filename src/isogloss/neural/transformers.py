"""Loads the models of transformers, and makes bodies of them."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from isogloss.base.errors import InputError
from isogloss.base.hub import REVISIONS, cause_of
from isogloss.base.wording import listing
from isogloss.neural.body import AudioBody, Body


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
        raise InputError(f"Cannot load '{name}'. {cause_of(error)}") from error


def pretrained_model(kind: Any, name: str, **settings: Any) -> Any:
    """transformers would fill missing layers with random numbers."""
    model, loading = pretrained(
        kind, name, dtype=torch.float32, output_loading_info=True, **settings
    )
    if missing := sorted(key for key in loading["missing_keys"] if re.search(r"\.\d+\.", key)):
        raise InputError(f"{name} lacks the weights {listing(missing, 3)}. Download it again.")
    return model


def base_model(name: str, **settings: Any) -> Any:
    return pretrained_model(transformers.AutoModel, name, **settings)


def blank_model(config: dict[str, Any]) -> Any:
    settings = transformers.AutoConfig.for_model(**config)
    return transformers.AutoModel.from_config(settings, trust_remote_code=False)


class EncoderBody(AudioBody):
    """A pretrained encoder, which its family knows how to run."""

    def __init__(
        self,
        config: Any,
        stages: list[list[torch.nn.Module]],
        states: Callable[..., list[torch.Tensor]],
        masks_padding: bool = False,
        **module: torch.nn.Module,
    ) -> None:
        """The keyword of `module` starts the names of its weights in a saved model."""
        super().__init__()
        self.config, self.width = config.to_dict(), config.hidden_size
        ((self._name, network),) = module.items()
        self.add_module(self._name, network)
        self._stages, self._states, self.masks_padding = stages, states, masks_padding

    def stages(self) -> list[list[torch.nn.Module]]:
        return self._stages

    def states(self, waves: torch.Tensor, thinned: int = 0) -> list[torch.Tensor]:
        return self._states(self.get_submodule(self._name), waves, thinned)

    def padded_states(
        self, waves: torch.Tensor, thinned: int, lengths: torch.Tensor
    ) -> list[torch.Tensor]:
        return self._states(self.get_submodule(self._name), waves, thinned, lengths)


class TextBody(Body):
    """The first token's state. A text past the model's limit is read in parts, and averaged."""

    def __init__(self, model: Any, source: str) -> None:
        """`source` has the tokenizer."""
        super().__init__()
        self.model, self.tokenizer = model, pretrained(transformers.AutoTokenizer, source)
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
