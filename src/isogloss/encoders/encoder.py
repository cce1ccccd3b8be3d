"""Encoders turn a window of speech into states, of shape (layers, frames, width)."""

import hashlib
import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Protocol

import numpy as np

from isogloss.audio.clip import RATE, AudioError, Clip
from isogloss.audio.mel import levelled
from isogloss.audio.vad import Window
from isogloss.base.arrays import Array
from isogloss.base.errors import InputError
from isogloss.base.runtime import open_session
from isogloss.encoders.family import LAYERS_KEY
from isogloss.encoders.registry import family_of_graph

FRAME_S = 0.04
PER_ENCODER = 100  # among joined encoders, layer 4 of the second is number 104


class Encoder(Protocol):
    layers: tuple[int, ...]

    def identity(self, clip: Clip) -> str:
        """Names all that, with the clip's audio, decides its states."""

    def states(self, window: Window, clip: Clip) -> Array: ...


class GraphEncoder:
    """An ONNX graph: one of ours, or any that maps a 16 kHz wave to an embedding or to frames."""

    def __init__(self, graph: bytes, name: str) -> None:
        self.graph, self._name, self._digest = graph, name, ""
        try:
            self._session = open_session(graph)
            (self._input,) = self._session.get_inputs()
        except Exception as error:  # the runtime's errors share no base class
            raise self._unfit(error) from error
        self._notes = self._session.get_modelmeta().custom_metadata_map
        self._family = family_of_graph(self._notes)
        self.layers = tuple(map(int, self._notes.get(LAYERS_KEY, "1").split()))

    def __reduce__(self) -> tuple[type[GraphEncoder], tuple[bytes, str]]:
        return GraphEncoder, (self.graph, self._name)

    def identity(self, clip: Clip) -> str:
        self._digest = self._digest or hashlib.sha256(self.graph).hexdigest()
        return self._digest

    def states(self, window: Window, clip: Clip) -> Array:
        """Windows are never batched: int8 scales would let one change another's frames."""
        wave = levelled(window.samples)
        if self._family:
            heard = self._family.front_end(wave, self._notes)
            states: Array = self._session.run(None, {self._input.name: heard[None]})[0]
            return states.reshape(states.shape[-3:])
        try:
            heard = wave if len(self._input.shape) == 1 else wave[None]
            output = self._session.run(None, {self._input.name: heard})[0]
        except Exception as error:
            raise self._unfit(error) from error
        rows = np.asarray(output, np.float32).reshape(-1, output.shape[-1])
        count = _frame_count(window)
        return rows[None, np.arange(count) * len(rows) // count]

    def _unfit(self, error: Exception) -> InputError:
        return InputError(
            f"{self._name} does not run ({str(error)[:200]}). Give one ONNX file whose only input "
            "is a 16 kHz wave of any length, as float32."
        )


class GpuEncoder:
    def __init__(self, run: Callable[[Array], Array], layers: Sequence[int], key: str) -> None:
        self._run, self.layers, self._key = run, tuple(layers), key

    def identity(self, clip: Clip) -> str:
        return self._key

    def states(self, window: Window, clip: Clip) -> Array:
        return self._run(levelled(window.samples))


class JoinedEncoder:
    """All the layers of several encoders. Narrower ones are filled up with zeros."""

    def __init__(self, parts: Sequence[Encoder]) -> None:
        self.parts = tuple(parts)
        self.layers = tuple(PER_ENCODER * at + n for at, p in enumerate(parts) for n in p.layers)

    def identity(self, clip: Clip) -> str:
        return " ".join(part.identity(clip) for part in self.parts)

    def states(self, window: Window, clip: Clip) -> Array:
        parts = [part.states(window, clip) for part in self.parts]
        _, counts, widths = np.transpose([part.shape for part in parts])
        states = np.zeros((len(self.layers), counts.min(), widths.max()), np.float32)
        for state, layer in zip(states, chain.from_iterable(parts), strict=True):
            state[:, : layer.shape[1]] = layer[: len(state)]
        return states


def joined(parts: Sequence[Encoder]) -> Encoder:
    return JoinedEncoder(parts) if len(parts) > 1 else parts[0]


def parts_of(encoder: Encoder | None) -> tuple[Encoder, ...]:
    return encoder.parts if isinstance(encoder, JoinedEncoder) else (encoder,) if encoder else ()


class Precomputed:
    """Embeddings made elsewhere. `talk.npy`, beside `talk.wav`, has a row for each chunk."""

    layers: tuple[int, ...] = (1,)

    def __init__(self, chunk_s: float) -> None:
        self._chunk_s, self._width = chunk_s, 0

    def identity(self, clip: Clip) -> str:
        return hashlib.sha256(self._rows(clip).data).hexdigest()

    def states(self, window: Window, clip: Clip) -> Array:
        rows = self._rows(clip)
        times = clip.start_s + window.times(np.arange(_frame_count(window)) * FRAME_S)
        return rows[None, np.minimum(times // self._chunk_s, len(rows) - 1).astype(int)]

    def _rows(self, clip: Clip) -> Array:
        if clip.transforms or not isinstance(clip.audio, Path):
            raise InputError(
                "Precomputed embeddings describe files as they are, so they cannot follow changed "
                "or uploaded audio. Export their model to ONNX, and name that with --encoder."
            )
        path = clip.audio.with_suffix(".npy")
        try:
            rows = _read_rows(path, path.stat().st_mtime_ns)
        except (OSError, ValueError, IndexError, EOFError) as error:
            raise AudioError(
                f"its embeddings, {path.name}, are missing or are not finite numbers. Save them "
                "with numpy.save, a row for each chunk."
            ) from error
        self._width = self._width or rows.shape[1]
        if rows.shape[1] != self._width:
            raise InputError(
                f"{path} has {rows.shape[1]} columns, and others have {self._width}. Make all "
                "embeddings with one model."
            )
        return rows


@lru_cache(maxsize=64)
def _read_rows(path: Path, _version: int) -> Array:
    rows = np.asarray_chkfinite(np.atleast_1d(np.load(path, allow_pickle=False)), np.float32)
    return np.ascontiguousarray(rows.reshape(max(rows[..., 0].size, 1), -1))


def _frame_count(window: Window) -> int:
    return math.ceil(len(window.samples) / RATE / FRAME_S)
