"""The one training loop."""

import itertools
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
from lightning_fabric import Fabric
from lightning_fabric.plugins import MixedPrecision
from lightning_fabric.plugins.environments import LightningEnvironment
from safetensors import SafetensorError, safe_open

from isogloss.base.arrays import Array
from isogloss.base.cache import cache_folder, cache_key, trim_cache
from isogloss.base.errors import Finding, InputError
from isogloss.base.files import whole_path
from isogloss.base.progress import tell, track
from isogloss.base.wording import spoken_time
from isogloss.neural.body import save_tensors
from isogloss.recipe.settings import Epoch, Training

CHECKPOINT_S, SAVING_S = 120, 6
TIMED_STEPS = 3
LONG_S = 60  # a run that may take longer is announced
MOMENTUM = 0.9
VERSION = 3  # raise it when a change to the code changes what is learned, to retire checkpoints

# Turns some examples' numbers into a network's arguments. Held-out ones get no generator.
type Loader = Callable[[Array, np.random.Generator | None], Sequence[torch.Tensor]]


@dataclass(frozen=True)
class TrainingData:
    """What a network is to learn."""

    lengths: Array  # of the examples; a batch holds like ones
    held_out: Array  # a mask of the examples that decide when to stop
    load: Loader
    identity: str  # names the data and the network, so that only the same run resumes
    repeats: int = 1  # how many such runs the user is waiting for


class Progress(msgspec.Struct):
    epochs: list[Epoch]
    step: int = 0  # within the epoch
    loss: float = 0.0  # summed over those steps
    done: bool = False


class Mixed(MixedPrecision):
    """Fabric would round the inputs too, and 8 bits of precision are noise in a waveform."""

    def convert_input(self, data: Any) -> Any:
        return data


def fit(
    network: torch.nn.Module, data: TrainingData, settings: Training, seed: int, device: str
) -> list[Epoch]:
    """Leave the network, whose `forward` gives its loss, as it was in its best epoch."""
    if not settings.epochs:
        return []
    key = cache_key((VERSION, data.identity, settings, seed))
    path = cache_folder("checkpoints") / key[:2] / key[2:40]
    path.parent.mkdir(exist_ok=True)
    with torch.random.fork_rng([0] if device == "cuda" else []):
        epochs = _Run(network, data, settings, seed, device, path).finish()
    trim_cache("checkpoints")
    return epochs


class _Run:
    """Each step seeds itself, so a checkpoint needs no generator's state."""

    def __init__(
        self,
        network: torch.nn.Module,
        data: TrainingData,
        settings: Training,
        seed: int,
        device: str,
        path: Path,
    ) -> None:
        self.network, self.data, self.settings = network, data, settings
        self.seed, self.path = seed, path
        plugins: list[Any] = [LightningEnvironment()]  # or Fabric takes SLURM for a distributed run
        if device == "cuda" and settings.mixed_precision:
            has_bfloat = torch.cuda.is_bf16_supported(False)
            plugins.append(Mixed("bf16-mixed" if has_bfloat else "16-mixed", device))
        self.fabric = Fabric(accelerator=device, devices=1, plugins=plugins)
        trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
        self.model, self.optimiser = self.fabric.setup(network, _optimiser(trained, settings))
        frozen = {name for name, p in network.named_parameters() if not p.requires_grad}
        self.weights = {k: v for k, v in network.state_dict().items() if k not in frozen}
        self.best: dict[str, torch.Tensor] = {}
        self.progress, self.due = self.resume(), time.monotonic() + CHECKPOINT_S
        self.steps = math.ceil((~data.held_out).sum() / settings.batch / settings.accumulate)

    def finish(self) -> list[Epoch]:
        progress, settings, started = self.progress, self.settings, time.monotonic()
        left = (settings.epochs - len(progress.epochs)) * self.steps - progress.step
        for done, _ in enumerate(track(self.learn(), "Training", left, "step"), 1):
            if done == 1:  # it also pays for setting up
                started = time.monotonic()
            elif done == TIMED_STEPS + 1:
                self.announce((time.monotonic() - started) / TIMED_STEPS, left)
            if time.monotonic() > self.due:
                self.save()
        self.network.load_state_dict(self.best, strict=False)
        self.network.eval().zero_grad()
        return progress.epochs

    def learn(self) -> Iterator[None]:
        progress, settings = self.progress, self.settings
        while not progress.done:
            rng = np.random.default_rng([self.seed, len(progress.epochs)])
            batches = _batches(self.data.lengths, ~self.data.held_out, settings.batch, rng)
            steps = itertools.batched(batches, settings.accumulate, strict=False)
            for step in itertools.islice(steps, progress.step, None):
                progress.loss += self.step(step, len(progress.epochs) * self.steps + progress.step)
                progress.step += 1
                yield
            progress.epochs.append(Epoch(progress.loss / self.steps, self.held_out_loss()))
            progress.step, progress.loss = 0, 0.0
            waited = int(np.argmin([epoch.held_out for epoch in progress.epochs][::-1]))
            if not waited:
                self.best = {k: v.detach().to("cpu", copy=True) for k, v in self.weights.items()}
            if waited >= settings.patience or len(progress.epochs) == settings.epochs:
                progress.done = True
                self.save()

    def step(self, batches: Sequence[Array], number: int) -> float:
        rng = np.random.default_rng([self.seed, 1, number])
        torch.manual_seed(rng.integers(2**62))
        self.model.train()
        for group in self.optimiser.param_groups:
            group["lr"] = learning_rate(self.settings, number, self.steps * self.settings.epochs)
        total = 0.0
        for batch in batches:
            loss = self.model(*self.fabric.to_device(self.data.load(batch, rng))) / len(batches)
            self.fabric.backward(loss)
            total += loss.item()
        if self.settings.clip:
            self.fabric.clip_gradients(
                self.model, self.optimiser, max_norm=self.settings.clip, error_if_nonfinite=False
            )
        self.optimiser.step()
        self.optimiser.zero_grad()
        return _finite(total)

    def held_out_loss(self) -> float:
        self.model.eval()
        data, total = self.data, 0.0
        with torch.no_grad():
            for batch in _batches(data.lengths, data.held_out, self.settings.batch):
                arguments = self.fabric.to_device(data.load(batch, None))
                total += self.model(*arguments).item() * len(batch)
        return _finite(total / int(data.held_out.sum()))

    def announce(self, step_s: float, left: int) -> None:
        # A held-out example needs no backward pass, which takes two thirds of a step.
        held_out = self.data.held_out.mean()
        pace = step_s * (1 + held_out / (1 - held_out) / 3)
        seconds = pace * (left + (self.data.repeats - 1) * self.steps * self.settings.epochs)
        if seconds > LONG_S:
            runs = f" for {self.data.repeats} networks" if self.data.repeats > 1 else ""
            message = (
                f"Training will take up to {spoken_time(seconds)}{runs} on the "
                f"{'GPU' if self.fabric.device.type == 'cuda' else 'CPU'}. If you stop it, the "
                "same command resumes."
            )
            tell([Finding("forecast", message)])

    def save(self) -> None:
        started = time.monotonic()
        tensors = {f"best/{name}": tensor for name, tensor in self.best.items()}
        if not self.progress.done:
            tensors |= {f"now/{k}": v.to("cpu", copy=True) for k, v in self.weights.items()}
            for number, state in self.optimiser.state_dict()["state"].items():
                tensors |= {f"{number}/{name}": tensor for name, tensor in state.items()}
        notes = {"progress": msgspec.json.encode(self.progress).decode()}
        with whole_path(self.path) as draft:
            save_tensors(tensors, draft, notes)
        took_s = time.monotonic() - started  # a huge network must not spend its time on saving
        self.due = time.monotonic() + CHECKPOINT_S * max(took_s / SAVING_S, 1)

    def resume(self) -> Progress:
        parts: dict[str, dict[str, torch.Tensor]] = {"best": {}, "now": {}}
        try:
            with safe_open(self.path, "pt") as file:
                progress = msgspec.json.decode(file.metadata()["progress"], type=Progress)
                for key in file.keys():  # noqa: SIM118
                    part, _, name = key.partition("/")
                    parts.setdefault(part, {})[name] = file.get_tensor(key).clone()
        except FileNotFoundError, SafetensorError:
            return Progress([])
        self.path.touch()
        self.best = parts.pop("best")
        self.network.load_state_dict(parts.pop("now"), strict=False)
        state = {int(number): tensors for number, tensors in parts.items()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state})
        return progress


def learning_rate(settings: Training, step: int, steps: int) -> float:
    rate = settings.learning_rate / (1 + settings.decay * step)
    if settings.schedule == "cosine":
        rate *= (1 + math.cos(math.pi * step / steps)) / 2
    return rate * min((step + 1) / (settings.warm_up * steps + 1), 1)


def _optimiser(parameters: list[torch.Tensor], settings: Training) -> torch.optim.Optimizer:
    if settings.optimiser == "sgd":
        return torch.optim.SGD(parameters, settings.learning_rate, MOMENTUM)
    decay = settings.weight_decay if settings.optimiser == "adamw" else 0.0
    return torch.optim.AdamW(parameters, settings.learning_rate, weight_decay=decay)


def _batches(
    lengths: Array, chosen: Array, size: int, rng: np.random.Generator | None = None
) -> list[Array]:
    """Of examples of like length. With a generator, they differ from epoch to epoch."""
    numbers = np.flatnonzero(chosen)
    jitter = rng.uniform(0.85, 1.15, len(numbers)) if rng else 1
    ordered = numbers[np.argsort(lengths[numbers] * jitter, kind="stable")]
    batches = np.array_split(ordered, math.ceil(len(ordered) / size))
    return [batches[at] for at in rng.permutation(len(batches))] if rng else batches


def _finite(loss: float) -> float:
    if not math.isfinite(loss):
        raise InputError("Training diverged. Lower `training.learning_rate`, or set `clip`.")
    return loss
