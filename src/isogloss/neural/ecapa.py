"""ECAPA-TDNN up to its pooling, shaped by the weights of a SpeechBrain checkpoint."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from isogloss.audio.clip import RATE
from isogloss.audio.mel import HOP, WINDOW
from isogloss.neural.body import AudioBody, normalised, power_spectra

type Shapes = dict[str, list[int]]


def _convolution(shapes: Shapes, name: str, dilation: int = 1) -> nn.Module:
    """Wrapped, as is the norm below, so that the weights have SpeechBrain's names."""
    outputs, inputs, size = shapes[f"{name}.conv.weight"]
    layer = nn.Conv1d(
        inputs, outputs, size, 1, dilation * (size // 2), dilation, 1, True, "reflect"
    )
    return nn.ModuleDict({"conv": layer})


class Tdnn(nn.Module):
    def __init__(self, shapes: Shapes, name: str, dilation: int = 1) -> None:
        super().__init__()
        self.conv = _convolution(shapes, f"{name}.conv", dilation)
        self.norm = nn.ModuleDict({"norm": nn.BatchNorm1d(self.conv.conv.out_channels)})

    def forward(self, value: torch.Tensor) -> torch.Tensor:
        return self.norm.norm(self.conv.conv(value).relu())


class Block(nn.Module):
    """Res2Net, squeezed and excited."""

    def __init__(self, shapes: Shapes, name: str, dilation: int) -> None:
        super().__init__()
        self.tdnn1, self.tdnn2 = Tdnn(shapes, f"{name}.tdnn1"), Tdnn(shapes, f"{name}.tdnn2")
        inner = f"{name}.res2net_block.blocks"
        count = sum(key.startswith(inner) for key in shapes)
        scales = nn.ModuleList(Tdnn(shapes, f"{inner}.{n}", dilation) for n in range(count))
        self.res2net_block = nn.ModuleDict({"blocks": scales})
        self.se_block = nn.ModuleDict(
            {key: _convolution(shapes, f"{name}.se_block.{key}") for key in ("conv1", "conv2")}
        )

    def forward(self, value: torch.Tensor) -> torch.Tensor:
        scales, excite = self.res2net_block.blocks, self.se_block
        parts = list(self.tdnn1(value).chunk(len(scales) + 1, dim=1))
        for at, scale in enumerate(scales, 1):
            parts[at] = scale(parts[at] + parts[at - 1] if at > 1 else parts[at])
        mixed = self.tdnn2(torch.cat(parts, dim=1))
        gate = excite.conv2.conv(excite.conv1.conv(mixed.mean(dim=2, keepdim=True)).relu())
        return value + gate.sigmoid() * mixed


class EcapaBody(AudioBody):
    """Its layers are the blocks. Fine-tuning pools their aggregate, so it needs them all."""

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        self.config, shapes = config, config["shapes"]
        blocks = (Block(shapes, f"blocks.{n}", n + 1) for n in range(1, config["depth"]))
        self.blocks = nn.ModuleList([Tdnn(shapes, "blocks.0"), *blocks])
        self.mfa, self.width = Tdnn(shapes, "mfa"), shapes["mfa.conv.conv.weight"][0]
        filters = _filters(shapes["blocks.0.conv.conv.weight"][1])
        self.register_buffer("filters", filters, persistent=False)
        self.register_buffer("window", torch.hamming_window(WINDOW), persistent=False)

    def stages(self) -> list[list[nn.Module]]:
        return [[], *([block] for block in self.blocks)]

    def states(self, waves: torch.Tensor, thinned: int = 0) -> list[torch.Tensor]:
        with torch.autocast(waves.device.type, enabled=False):
            power = power_spectra(waves, WINDOW, HOP, self.window, "constant")
            decibels = 10 * (power @ self.filters).clamp(min=1e-10).log10()
            decibels = torch.maximum(decibels, decibels.amax(dim=(1, 2), keepdim=True) - 80)
        value, states = (decibels - decibels.mean(dim=1, keepdim=True)).mT, []
        for block in self.blocks:
            value = block(value)
            states.append(value.mT)
        return states

    def frames(
        self, waves: torch.Tensor, layers: Sequence[int], thinned: int, lengths: None = None
    ) -> torch.Tensor:
        states = self.states(waves)
        return normalised(torch.stack([states[layer - 1][:, :-1:4] for layer in layers], 1))

    def top(self, waves: torch.Tensor) -> torch.Tensor:
        return self.mfa(torch.cat(self.states(waves)[1:], dim=2).mT).mT


def _filters(bands: int) -> torch.Tensor:
    """SpeechBrain's: symmetric triangles of height 1, on HTK's mel scale."""
    edges = 700 * np.expm1(np.linspace(0, np.log1p(RATE / 2 / 700), bands + 2))
    hertz = np.fft.rfftfreq(WINDOW, 1 / RATE)[:, None]
    triangles = 1 - np.abs(hertz - edges[1:-1]) / np.diff(edges)[:-1]
    return torch.from_numpy(triangles.clip(0).astype(np.float32))
