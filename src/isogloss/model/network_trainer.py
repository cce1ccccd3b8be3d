"""Trains a recipe's network. Held-out training speakers stop it and calibrate it."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from copy import replace
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch

from isogloss.base import hub
from isogloss.base.arrays import Array, spread_over
from isogloss.base.devices import choose_device
from isogloss.base.errors import InputError
from isogloss.base.sphere import to_vectors
from isogloss.corpus.corpus import COORDINATES
from isogloss.corpus.splits import Split, draw_groups, linked, voices
from isogloss.embedding.bodies import new_body, pretrained_body
from isogloss.embedding.embedder import Embedder
from isogloss.embedding.network import NetworkPooling, network_input
from isogloss.features.augmentation import kind_of
from isogloss.features.feature_set import FeatureSet
from isogloss.heads.calibration import HeldOut
from isogloss.heads.classes import Classes
from isogloss.heads.familiarity import Familiarity
from isogloss.heads.head import Head
from isogloss.model.card import TargetCard
from isogloss.model.examples import Examples, pool_examples
from isogloss.model.fit_result import FitResult
from isogloss.neural.body import Standardised
from isogloss.neural.classifier import Classifier
from isogloss.neural.loop import TrainingData, fit
from isogloss.recipe.settings import Recipe

FAMILIAR_ROWS = 600


def require_body(recipe: Recipe) -> None:
    if recipe.network and recipe.network.body == "tuned":
        pretrained_body(recipe)


def train_network(
    features: FeatureSet,
    rows: Array,
    units: Mapping[str, str],
    recipe: Recipe,
    split: Split,
    device: str,
    repeats: int,
) -> FitResult:
    assert recipe.network
    table, targets = features.table, list(units)
    groups = linked(*map(features.groups, units.values()))
    speakers = ~pd.Series(np.where(rows, voices(table, targets), -1)).duplicated().to_numpy()
    classes = [Classes.of(table, name, rows, speakers) for name in targets]
    held_out = _hold_out(groups, classes, recipe)
    # Held-out speakers are judged as they are. Excerpts serve only the calibration.
    entries = [
        (row, entry)
        for row, entry in features.entries_of(rows)
        if entry is (own := features.entries[row])
        or (not held_out[row] and entry.clip.transforms != own.clip.transforms)
    ]
    windows = [(entry, at) for _, entry in entries for at in range(entry.windows)]
    owners = np.repeat([row for row, _ in entries], [entry.windows for _, entry in entries])
    taught = np.bincount(owners[~held_out[owners]], minlength=len(table))
    regresses = [name == COORDINATES and recipe.places == "regression" for name in targets]
    outputs = [Output.of(c, taught, r) for c, r in zip(classes, regresses, strict=True)]

    def read(number: int) -> Array:
        return network_input(next(features.windows(*windows[number])), recipe)  # type: ignore[no-any-return]

    frozen = recipe.network.body == "frozen"
    vectors = np.array([read(n) for n in range(len(windows))] if frozen else [], np.float32)
    with torch.random.fork_rng([]):
        torch.manual_seed(recipe.seed)
        body = Standardised(vectors[~held_out[owners]]) if frozen else new_body(recipe)
        network = Classifier(body, recipe.network, [output.scores.shape[1] for output in outputs])

    def load(numbers: Array, rng: np.random.Generator | None) -> list[torch.Tensor]:
        inputs = list(vectors[numbers]) if frozen else [read(number) for number in numbers]
        truths = (part[owners[numbers]] for o in outputs for part in (o.truths, o.weights))
        return [*body.collate(inputs, rng), *map(torch.from_numpy, truths)]

    facts = [recipe, hub.version(recipe.encoder.name), [entry.key for _, entry in entries]]
    digest = hashlib.sha256(repr(facts).encode() + held_out[owners].tobytes())
    digest.update(
        b"".join(o.truths[owners].tobytes() + o.weights[owners].tobytes() for o in outputs)
    )
    lengths = np.array([entry.inspection.speech_s / entry.windows for entry, _ in windows])
    data = TrainingData(
        lengths ** (not frozen), held_out[owners], load, digest.hexdigest(), repeats
    )
    epochs = fit(network, data, recipe.training, recipe.seed, choose_device(device))

    network.eval()
    edges, layers = np.cumsum([0, *network.sizes]), network.layers()
    spans = np.column_stack([edges[:-1], edges[1:], regresses])
    if frozen:  # the standardising joins the first layer
        first = layers[0][0] / body.spread.cpu().numpy()
        layers[0] = first, layers[0][1] - first @ body.mean.cpu().numpy()
    pooling = NetworkPooling(recipe, None if frozen else body, layers, spans)
    embedder = Embedder(features.extractor, (pooling,))

    def pooled(chosen: Array) -> Examples:
        return pool_examples(features, chosen, targets, embedder, recipe.most_examples)

    examples, heads, cards = pooled(rows & held_out), {}, {}
    for name, output, (start, end, _) in zip(targets, outputs, spans, strict=True):
        heads[name], score = output.head(examples, groups, slice(start, end), recipe)
        cards[name] = TargetCard(held_out=score, split=units[name])

    def familiarity() -> Familiarity:
        sample = np.flatnonzero(rows)[spread_over(int(rows.sum()), FAMILIAR_ROWS)]
        return pooled(np.isin(np.arange(len(rows)), sample)).familiarity()

    kinds = Counter(
        "windows"
        if entry is features.entries[row]
        else kind_of(entry.clip, features.entries[row].clip)
        for (entry, _), row in zip(windows, owners, strict=True)
    )
    return FitResult(split, recipe, rows, embedder, heads, cards, familiarity, kinds, epochs)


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


@dataclass(frozen=True)
class Output:
    """What the network is taught of one target, and how its outputs become calibrated scores."""

    classes: Classes
    truths: Array  # each row's class, or its place as three standardised numbers
    weights: Array  # each row's in the loss
    shares: Array  # the classes' in that loss
    scores: Array  # (classes, outputs) and (classes,): from outputs to scores as a ridge gives them
    offsets: Array

    @classmethod
    def of(cls, classes: Classes, taught: Array, regresses: bool) -> Output:
        """`taught` is how many windows of each row are trained on."""
        known, numbers = classes.numbers >= 0, classes.numbers.clip(0)
        shares = np.bincount(numbers, taught * known, len(classes.names))
        if not shares.any():
            raise InputError("Too few training speakers are left to learn from. Add more.")
        shares, weights = shares / shares.sum(), known.astype(np.float32)
        if regresses:
            sites = to_vectors([(site.latitude, site.longitude) for site in classes.sites])
            offsets = sites - shares @ sites
            spread = np.sqrt(shares @ np.square(offsets).sum(axis=1)) + 1e-9
            truths = (offsets / spread).astype(np.float32)[numbers]
            return cls(
                classes, truths, weights, shares, spread * np.linalg.pinv(sites).T, 0 * shares
            )
        if not classes.sites:  # every label counts alike
            even = (shares > 0) / np.count_nonzero(shares)
            weights, shares = weights * (even / shares.clip(1e-9)).astype(np.float32)[numbers], even
        return cls(classes, numbers, weights, shares, np.eye(len(shares)), -shares)

    def head(
        self, examples: Examples, groups: Array, span: slice, recipe: Recipe
    ) -> tuple[Head, dict[str, float]]:
        numbers = self.classes.numbers[examples.rows]
        outputs = examples.matrix.toarray()
        scores = outputs[:, span] @ self.scores.T + self.offsets
        shares = np.broadcast_to(self.shares, scores.shape)
        facts = numbers, groups[examples.rows], examples.seconds, examples.whole
        held_out = HeldOut(scores, shares, *facts).select(numbers >= 0)
        head, scaling, score = self.classes.calibrate(held_out, self.shares, recipe.places).finish()
        weights = np.zeros((len(self.scores), outputs.shape[1]), np.float32)
        weights[:, span] = scaling.T @ self.scores
        offsets = (self.offsets @ scaling).astype(np.float32)
        return replace(head, weights=weights, offsets=offsets), score
