"""A frozen encoder in PyTorch: for a GPU, and for export."""

import contextlib
import io
import threading
import warnings
from concurrent.futures import Future

import numpy as np
import torch

from isogloss.audio.clip import RATE, SHORTEST_S
from isogloss.base.arrays import Array
from isogloss.neural.body import AudioBody, pooled
from isogloss.recipe.settings import EncoderSettings

BATCH_S = 640  # of audio


class Frozen(torch.nn.Module):
    def __init__(self, body: AudioBody, settings: EncoderSettings) -> None:
        super().__init__()
        self.body, self.layers, self.thinned = body, settings.layers, settings.thinned
        self.eval().requires_grad_(False)

    def forward(self, waves: torch.Tensor, lengths: torch.Tensor | None = None) -> torch.Tensor:
        return self.body.frames(waves, self.layers, self.thinned, lengths)

    def export(self, notes: dict[str, str]) -> bytes:
        """As an ONNX graph that takes one wave of any length."""
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            program = torch.onnx.export(
                self,
                (torch.ones(1, RATE),),
                dynamic_shapes=({1: torch.export.Dim.DYNAMIC},),
                dynamo=True,
                verbose=False,
            )
        program.model.metadata_props.update(notes)
        return bytes(program.model_proto.SerializeToString())


class FrozenBody(AudioBody):
    """The pooled frames that a frozen encoder gives a network, but open to gradients."""

    def __init__(self, network: Frozen, statistics: bool) -> None:
        super().__init__()
        self.network, self.statistics = network, statistics
        self.width = network.body.width * len(network.layers)

    def forward(self, waves: torch.Tensor) -> torch.Tensor:
        return pooled(self.network(waves).transpose(1, 2).flatten(2), self.statistics)


class Batcher:
    """Many threads each hand in a wave. One at a time runs all that wait and can go with its own.

    Where the encoder cannot mask padding, those are the waves of the same length. Lengths are
    whole VAD frames, so they repeat.
    """

    def __init__(self, network: Frozen, device: str) -> None:
        self._network, self._device = network.to(device), device
        self._waiting: dict[int, list[tuple[Array, Future[Array]]]] = {}
        self._list, self._turn = threading.Lock(), threading.Lock()

    def __call__(self, wave: Array) -> Array:
        wave = np.pad(wave, (0, max(round(SHORTEST_S * RATE) - len(wave), 0)))
        kind, states = 0 if self._network.body.masks_padding else len(wave), Future[Array]()
        with self._list:
            self._waiting.setdefault(kind, []).append((wave, states))
        while not states.done():
            with self._turn:
                if not states.done():
                    self._run(kind)
        frames = states.result()
        return frames[:, frames[0].any(axis=1)].astype(np.float32)

    def _run(self, kind: int) -> None:
        with self._list:
            waiting = self._waiting[kind]
            size = max(BATCH_S * RATE // max(len(wave) for wave, _ in waiting), 1)
            batch, self._waiting[kind] = waiting[:size], waiting[size:]
        try:
            lengths = torch.tensor([len(wave) for wave, _ in batch])
            waves = np.zeros((len(batch), int(lengths.max())), np.float32)
            for row, (wave, _) in zip(waves, batch, strict=True):
                row[: len(wave)] = wave
            inputs = (torch.from_numpy(waves), *(() if kind else (lengths,)))
            half = torch.autocast(self._device, torch.float16, enabled=self._device == "cuda")
            with torch.inference_mode(), half:
                results = self._network(*(part.to(self._device) for part in inputs)).half().cpu()
        except BaseException as error:
            for _, states in batch:
                states.set_exception(error)
        else:
            for (_, states), result in zip(batch, results.numpy(), strict=True):
                states.set_result(result)
