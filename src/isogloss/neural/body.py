"""What the bodies of all networks have in common."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch

from isogloss.audio.clip import RATE, SHORTEST_S
from isogloss.base.arrays import Array


class Body(torch.nn.Module):
    """Turns a batch into one vector each. `config` is all that rebuilding it needs."""

    config: dict[str, Any]
    width: int
    statistics = False  # whether the deviation joins the mean, and doubles the width

    def collate(
        self, inputs: Sequence[Any], rng: np.random.Generator | None = None
    ) -> list[torch.Tensor]:
        """The arguments of `forward`."""
        return [torch.from_numpy(np.array(inputs, np.float32))]

    def stages(self) -> list[list[torch.nn.Module]]:
        """What comes before the first layer, and then each layer."""
        return []

    def freeze(self, layers: int) -> None:
        for stage in self.stages()[: layers + 1] if layers else []:
            for module in stage:
                module.requires_grad_(False)

    def save(self, folder: Path) -> None:
        (folder / "config.json").write_text(json.dumps(self.config), "utf-8")
        save_tensors(self.state_dict(), folder / "weights.safetensors")


class Standardised(Body):
    """For vectors that a frozen encoder has given."""

    def __init__(self, vectors: Array) -> None:
        super().__init__()
        self.width = vectors.shape[1]
        self.register_buffer("mean", torch.from_numpy(vectors.mean(axis=0)))
        self.register_buffer("spread", torch.from_numpy(vectors.std(axis=0) + np.float32(1e-4)))

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        return (vectors - self.mean) / self.spread


class AudioBody(Body):
    """Hears levelled waves of one length, so that no wave affects another."""

    masks_padding = False  # whether `padded_states` can take several lengths

    def collate(
        self, inputs: Sequence[Array], rng: np.random.Generator | None = None
    ) -> list[torch.Tensor]:
        """Crops to the shortest."""
        length = min(map(len, inputs))
        starts = [rng.integers(len(wave) - length + 1) if rng else 0 for wave in inputs]
        waves = np.array([w[a : a + length] for w, a in zip(inputs, starts, strict=True)], "f4")
        lacking = max(math.ceil(SHORTEST_S * RATE) - length, 0)
        return [torch.from_numpy(np.pad(waves, ((0, 0), (0, lacking))))]

    def states(self, waves: torch.Tensor, thinned: int = 0) -> list[torch.Tensor]:
        """Each layer's (batch, time, width). From layer `thinned` on, a frame lasts 40 ms."""
        raise NotImplementedError

    def padded_states(
        self, waves: torch.Tensor, thinned: int, lengths: torch.Tensor
    ) -> list[torch.Tensor]:
        """As if each wave were alone, with zeros past its end."""
        raise NotImplementedError

    def frames(
        self, waves: torch.Tensor, layers: Sequence[int], thinned: int, lengths: Any = None
    ) -> torch.Tensor:
        """What the graph of the frozen encoder gives, as (batch, layers, time, width)."""
        is_padded = lengths is not None
        states = (
            self.padded_states(waves, thinned, lengths)
            if is_padded
            else self.states(waves, thinned)
        )
        step = [2 if layer < thinned else 1 for layer in layers]
        kept = torch.stack([states[n - 1][:, ::s] for n, s in zip(layers, step, strict=True)], 1)
        return normalised(kept)

    def top(self, waves: torch.Tensor) -> torch.Tensor:
        return self.states(waves)[-1]

    def forward(self, waves: torch.Tensor) -> torch.Tensor:
        return pooled(normalised(self.top(waves)), self.statistics)


def save_tensors(
    tensors: dict[str, torch.Tensor], path: Path, notes: dict[str, str] | None = None
) -> None:
    try:
        safetensors.torch.save_file({k: v.contiguous() for k, v in tensors.items()}, path, notes)
    except safetensors.SafetensorError as error:  # as it reports a full disk
        raise OSError(f"{path}: {error}") from error


def real_frames(like: torch.Tensor, counts: torch.Tensor | None) -> torch.Tensor:
    """(batch, time, 1): true for the first so many frames of each, or for all."""
    times = torch.arange(like.shape[1], device=like.device)[None, :, None]
    return times >= 0 if counts is None else times < counts[:, None, None]


def attention_mask(real: torch.Tensor) -> torch.Tensor:
    """As a layer of transformers adds it to its scores."""
    return torch.where(real.mT[:, None], 0, -torch.inf)


def normalised(states: torch.Tensor) -> torch.Tensor:
    return torch.layer_norm(states.float(), states.shape[-1:])


def pooled(states: torch.Tensor, statistics: bool) -> torch.Tensor:
    variance, mean = torch.var_mean(states, dim=1, correction=0)
    return torch.cat([mean, (variance + 1e-6).sqrt()], dim=1) if statistics else mean


def power_spectra(waves: torch.Tensor, size: int, hop: int, window: Any, pad: str) -> torch.Tensor:
    """(batch, time, frequencies)."""
    spectra = torch.stft(waves, size, hop, len(window), window, pad_mode=pad, return_complex=True)
    return torch.view_as_real(spectra).square().sum(dim=-1).mT
