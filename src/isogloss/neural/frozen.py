"""A frozen encoder in PyTorch: for a GPU, and for export."""

import contextlib
import io
import threading
import warnings
from concurrent.futures import Future

import numpy as np
import torch

from isogloss.audio.clip import RATE
from isogloss.base.arrays import Array
from isogloss.neural.body import AudioBody, pooled
from isogloss.recipe.settings import EncoderSettings

BATCH_S = 640  # of audio


class Frozen(torch.nn.Module):
    def __init__(self, body: AudioBody, settings: EncoderSettings) -> None:
        super().__init__()
        self.body, self.layers, self.thinned = body, settings.layers, settings.thinned
        self.eval().requires_grad_(False)

    def forward(self, waves: torch.Tensor) -> torch.Tensor:
        return self.body.frames(waves, self.layers, self.thinned)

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
    """Many threads each hand in a wave. One at a time runs all that wait with its own length.

    Lengths are whole VAD frames, so they repeat, and no batch needs padding.
    """

    def __init__(self, network: Frozen, device: str) -> None:
        self._network, self._device = network.to(device), device
        self._waiting: dict[int, list[tuple[Array, Future[Array]]]] = {}
        self._list, self._turn = threading.Lock(), threading.Lock()

    def __call__(self, wave: Array) -> Array:
        states: Future[Array] = Future()
        with self._list:
            self._waiting.setdefault(len(wave), []).append((wave, states))
        while not states.done():
            with self._turn:
                if not states.done():
                    self._run(len(wave))
        return states.result()

    def _run(self, length: int) -> None:
        with self._list:
            waiting, size = self._waiting[length], max(BATCH_S * RATE // length, 1)
            batch, self._waiting[length] = waiting[:size], waiting[size:]
        try:
            (waves,) = self._network.body.collate([wave for wave, _ in batch])
            half = torch.autocast(self._device, torch.float16, enabled=self._device == "cuda")
            with torch.inference_mode(), half:
                results = self._network(waves.to(self._device)).half().cpu().numpy()
        except BaseException as error:
            for _, states in batch:
                states.set_exception(error)
        else:
            for (_, states), result in zip(batch, results, strict=True):
                states.set_result(result.astype(np.float32))
