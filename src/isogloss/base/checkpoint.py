"""Reads a pretrained model's settings and weights. None of the model's own code is run."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from isogloss.base.arrays import Array
from isogloss.base.errors import InputError, needs_extra
from isogloss.base.hub import fetch

SPEECHBRAIN = "ecapa"  # its checkpoints name no type, and only this one is known
WEIGHTS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
    "embedding_model.ckpt",  # SpeechBrain's
)


class Checkpoint:
    def __init__(self, name: str) -> None:
        self.name = name

    @cached_property
    def config(self) -> dict[str, Any]:
        """SpeechBrain's hyperparams.yaml can name any code, so it only marks the family."""
        path = fetch(self.name, "config.json", "hyperparams.yaml")
        with self.reading():
            config = dict(json.loads(path.read_bytes())) if path.suffix == ".json" else {}
        is_speechbrain = not config or "speechbrain_interface" in config
        return {"model_type": SPEECHBRAIN} if is_speechbrain else config

    @property
    def model_type(self) -> str:
        return str(self.config.get("model_type"))

    def require_type(self, *model_types: str, remedy: str) -> None:
        if self.model_type not in model_types:
            raise InputError(f"{self.name} is a model of type '{self.model_type}'. {remedy}")

    @property
    def depth(self) -> int:
        """The encoder's layers."""
        with self.reading():
            return int(self.config.get("encoder_layers") or self.config["num_hidden_layers"])

    def json(self, filename: str) -> Any:
        with self.reading():
            return json.loads(fetch(self.name, filename).read_bytes())

    def __iter__(self) -> Iterator[str]:
        return iter(self._readers)

    def __contains__(self, name: str) -> bool:
        return name in self._readers

    def __getitem__(self, name: str) -> Array:
        return np.asarray(self._readers[name](), np.float32)

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except (SafetensorError, UnpicklingError, EOFError, ValueError, KeyError) as error:
            cause = str(error).partition("\n")[0][:200]
            raise InputError(
                f"{self.name} is damaged or incomplete ({cause}). Download it again."
            ) from error

    @cached_property
    def _readers(self) -> dict[str, Callable[[], Array]]:
        paths = [fetch(self.name, *WEIGHTS)]
        if paths[0].suffix == ".json":
            shards = sorted(set(self.json(paths[0].name)["weight_map"].values()))
            paths = [fetch(self.name, shard) for shard in shards]
        # What a task's head puts before the names of the weights.
        readers, prefixes = {}, ("model", self.model_type.replace("-", "_"))
        with self.reading():
            for name, reader in (pair for path in paths for pair in _tensors(path).items()):
                prefix, _, rest = name.partition(".")
                readers[rest if prefix in prefixes else name] = reader
        return readers


def _tensors(path: Path) -> dict[str, Callable[[], Array]]:
    if path.suffix == ".safetensors":
        file: Any = safe_open(path, "np")
        if all(file.get_slice(name).get_dtype() != "BF16" for name in file.keys()):  # noqa: SIM118
            return {name: partial(file.get_tensor, name) for name in file.keys()}  # noqa: SIM118
    with needs_extra(f"Reading {path.name}", "neural"):
        import safetensors.torch
        import torch
    # `weights_only` admits tensors and plain containers, and refuses all else in a pickle.
    load = partial(torch.load, map_location="cpu", weights_only=True)
    tensors = (safetensors.torch.load_file if path.suffix == ".safetensors" else load)(path)
    return {name: partial(lambda t: t.float().numpy(), tensor) for name, tensor in tensors.items()}
