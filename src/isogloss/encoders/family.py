"""What isogloss must know of a kind of pretrained encoder."""

from typing import TYPE_CHECKING, Any

import numpy as np

from isogloss.audio.clip import RATE
from isogloss.base.arrays import Array
from isogloss.base.checkpoint import Checkpoint
from isogloss.recipe.settings import EncoderSettings

if TYPE_CHECKING:
    from isogloss.neural.body import AudioBody

type Notes = dict[str, str]  # the metadata of a graph

FAMILY_KEY, LAYERS_KEY = "isogloss_family", "isogloss_layers"


class EncoderFamily:
    """A front end, an ONNX graph and a PyTorch module.

    The core has no PyTorch, so a family imports it only in the methods that need it.
    """

    name: str
    model_types: tuple[str, ...]  # as in a checkpoint's config.json

    def front_end(self, wave: Array, notes: Notes) -> Array:
        """What the graph takes of a levelled wave: here the wave, padded to give a frame."""
        return np.pad(wave, (0, max(RATE // 10 - len(wave), 0)))

    def graph(self, checkpoint: Checkpoint, settings: EncoderSettings, notes: Notes) -> bytes:
        """Gives (layers, frames of 40 ms, width) for `settings.layers`, and keeps the notes."""
        raise NotImplementedError

    def module(self, model: Any) -> AudioBody:
        """The encoder of a model of transformers, for a GPU, for gradients and for tuning."""
        raise NotImplementedError

    def depth(self, checkpoint: Checkpoint) -> int:
        return checkpoint.depth

    def layer_size(self, config: dict[str, Any]) -> tuple[int, int]:
        """A layer's width, and about how many weights it has: here a transformer's."""
        width = config.get("hidden_size") or config.get("d_model") or 1024
        return width, 12 * width**2

    def cut_at(self, depth: int) -> dict[str, Any]:
        """The changes to the configuration that leave so many layers."""
        return {"num_hidden_layers": depth}

    def pretrained(self, checkpoint: Checkpoint, depth: int) -> AudioBody:
        from isogloss.neural.transformers import base_model

        return self.module(base_model(checkpoint.name, **self.cut_at(depth)))

    def blank(self, config: dict[str, Any]) -> AudioBody:
        """A module of this configuration, for a saved model's weights."""
        from isogloss.neural.transformers import blank_model

        return self.module(blank_model(config))
