"""Trains a recipe's network. Held-out training speakers stop it and calibrate it."""

import hashlib
from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch

from isogloss.base import hub
from isogloss.base.arrays import Array, spread_over
from isogloss.base.checkpoint import Checkpoint
from isogloss.base.devices import choose_device
from isogloss.base.errors import InputError
from isogloss.corpus.corpus import COORDINATES
from isogloss.corpus.groups import draw_groups, linked, voices
from isogloss.encoders.building import audio_checkpoint
from isogloss.models.blocks import Sparse
from isogloss.models.examples import Examples, pool_examples
from isogloss.models.familiarity import Familiarity
from isogloss.models.lessons import Learned, Lesson
from isogloss.models.material import Material
from isogloss.models.network import NetworkPooling, network_input
from isogloss.models.outputs import Output
from isogloss.models.recipe import Recipe
from isogloss.models.targets import Classes
from isogloss.neural.body import AudioBody, Body, Standardised
from isogloss.neural.classifier import Classifier
from isogloss.neural.cnn_lstm import CnnLstmBody
from isogloss.neural.loop import Course, fit

FAMILIAR_ROWS = 600


def require_body(recipe: Recipe) -> None:
    if recipe.network and recipe.network.body == "tuned":
        _checkpoint(recipe)


def train_network(
    material: Material,
    rows: Array,
    targets: Sequence[str],
    recipe: Recipe,
    lesson: Lesson,
    device: str,
    repeats: int,
) -> Learned:
    assert recipe.network
    table, groups = material.table, linked(*lesson.groups.values())
    speakers = ~pd.Series(np.where(rows, voices(table, targets), -1)).duplicated().to_numpy()
    classes = [Classes.of(table, name, rows, speakers) for name in targets]
    held_out = _hold_out(groups, classes, recipe)
    # Held-out speakers are judged as they are. Excerpts serve only the calibration.
    hearings = [
        (row, entry)
        for row, entry in material.hearings(rows)
        if entry is (own := material.entries[row])
        or (not held_out[row] and entry.clip.transforms != own.clip.transforms)
    ]
    windows = [(entry, at) for _, entry in hearings for at in range(entry.windows)]
    owners = np.repeat([row for row, _ in hearings], [entry.windows for _, entry in hearings])
    taught = np.bincount(owners[~held_out[owners]], minlength=len(table))
    regresses = [name == COORDINATES and recipe.places == "regression" for name in targets]
    outputs = [Output.of(c, taught, r) for c, r in zip(classes, regresses, strict=True)]

    def read(number: int) -> Array:
        return network_input(next(material.windows(*windows[number])), recipe)  # type: ignore[no-any-return]

    frozen = recipe.network.body == "frozen"
    vectors = np.array([read(n) for n in range(len(windows))] if frozen else [], np.float32)
    with torch.random.fork_rng([]):
        torch.manual_seed(recipe.seed)
        body = Standardised(vectors[~held_out[owners]]) if frozen else _body(recipe)
        network = Classifier(body, recipe.network, [output.scores.shape[1] for output in outputs])

    def load(numbers: Array, rng: np.random.Generator | None) -> list[torch.Tensor]:
        inputs = list(vectors[numbers]) if frozen else [read(number) for number in numbers]
        truths = (part[owners[numbers]] for o in outputs for part in (o.truths, o.weights))
        return [*body.collate(inputs, rng), *map(torch.from_numpy, truths)]

    facts = [recipe, hub.version(recipe.encoder.name), [entry.key for _, entry in hearings]]
    digest = hashlib.sha256(repr(facts).encode() + held_out[owners].tobytes())
    digest.update(
        b"".join(o.truths[owners].tobytes() + o.weights[owners].tobytes() for o in outputs)
    )
    lengths = np.array([entry.inspection.speech_s / entry.windows for entry, _ in windows])
    course = Course(lengths ** (not frozen), held_out[owners], load, digest.hexdigest(), repeats)
    epochs = fit(network, course, recipe.training, recipe.seed, choose_device(device))

    network.eval()
    edges, layers = np.cumsum([0, *network.sizes]), network.layers()
    spans = np.column_stack([edges[:-1], edges[1:], regresses])
    if frozen:  # the standardising joins the first layer
        first = layers[0][0] / body.spread.cpu().numpy()
        layers[0] = first, layers[0][1] - first @ body.mean.cpu().numpy()
    pooling = NetworkPooling(recipe, None if frozen else body, layers, spans)

    def pooled(chosen: Array) -> Examples:
        layout = {"outputs": (Sparse, pooling.size)}
        return pool_examples(material, chosen, targets, pooling, recipe.most_examples, layout)

    examples = pooled(rows & held_out)
    readers, fits = {}, {}
    for name, output, (start, end, _) in zip(targets, outputs, spans, strict=True):
        readers[name], fits[name] = output.reader(examples, groups, slice(start, end), recipe)

    def familiarity() -> Familiarity:
        sample = np.flatnonzero(rows)[spread_over(int(rows.sum()), FAMILIAR_ROWS)]
        return pooled(np.isin(np.arange(len(rows)), sample)).familiarity()

    return Learned(lesson, recipe, rows, pooling, readers, fits, familiarity, epochs)


def _hold_out(groups: Array, classes: Sequence[Classes], recipe: Recipe) -> Array:
    """The rows that decide when to stop. Each target needs some."""
    rng, held_out = np.random.default_rng(recipe.seed), np.zeros(len(groups), bool)
    for own in sorted(classes, key=lambda own: bool(own.sites)):
        known = own.numbers >= 0
        if (held_out & known).any():
            continue
        strata = own.numbers[known] * (not own.sites)
        if not len(drawn := draw_groups(groups[known], strata, recipe.training.held_out, rng)):
            raise InputError(
                "A network needs a label with two training speakers, so that one can tell it "
                "when to stop. Add speakers, or use the default recipe."
            )
        held_out |= np.isin(groups, drawn)
    return held_out


def _checkpoint(recipe: Recipe) -> tuple[Checkpoint, int]:
    name = recipe.encoder.name
    checkpoint = Checkpoint(name) if recipe.hears == "text" else audio_checkpoint(name)
    if recipe.hears == "text" and checkpoint.hears_audio:
        raise InputError(f"{name} hears audio. For text, name a model such as BERT.")
    return checkpoint, recipe.encoder.layers_of(checkpoint.depth)[-1]


def _body(recipe: Recipe) -> Body:
    assert recipe.network
    if recipe.network.body == "cnn-lstm":
        body: Body = CnnLstmBody()
    else:
        from isogloss.neural.bodies import audio_body, text_body

        body = (text_body if recipe.hears == "text" else audio_body)(*_checkpoint(recipe))
    if isinstance(body, AudioBody):
        body.statistics = recipe.network.pooling == "statistics"
    body.freeze(recipe.training.frozen_layers)
    return body
