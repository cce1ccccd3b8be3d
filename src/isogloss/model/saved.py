"""A model's form on disk: JSON, safetensors, ONNX and CTranslate2's own."""

import dataclasses
import math
import shutil
from collections import Counter
from collections.abc import Iterator
from copy import replace
from itertools import count, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
import safetensors.numpy

from isogloss.audio.vad import Vad
from isogloss.base.arrays import Array, Arrays
from isogloss.base.errors import Finding, InputError
from isogloss.base.files import checksums, read_versioned, whole_folder, write_json
from isogloss.base.wording import counted
from isogloss.embedding.embedder import Embedder, Pooling
from isogloss.embedding.network import NetworkPooling
from isogloss.embedding.ngrams import NgramPooling
from isogloss.embedding.sounds import SoundPooling
from isogloss.encoders.encoder import Encoder, GraphEncoder, Precomputed, joined, parts_of
from isogloss.features.extractor import FeatureExtractor
from isogloss.heads.familiarity import Familiarity
from isogloss.heads.head import Head, LabelHead
from isogloss.heads.places import PlaceHead
from isogloss.model.card import Card
from isogloss.model.readme import readme
from isogloss.recipe.settings import PRECOMPUTED, Recipe, of_format_1

if TYPE_CHECKING:
    from isogloss.model.model import Model

FORMAT = 2
NAMELESS = {
    "adapted",
    "confounded-column",
    "no-speakers",
    "recording-conditions",
    "sampled-speakers",
}
WEIGHTS, ENCODER, DETECTOR, BODY = "weights.safetensors", "encoder{}.onnx", "speech.onnx", "network"
SEGMENTATION = "segmentation.onnx"


class Index(msgspec.Struct):
    format: int
    card: Card
    heads: dict[str, LabelHead | PlaceHead]
    crc32: dict[str, int]  # of the other files


def write_model(model: Model, folder: Path) -> None:
    with whole_folder(folder, "model") as draft:
        arrays, heads = _arrays("familiarity", model.familiarity), dict[str, Any]()
        arrays |= {} if model.digests is None else {"digests": model.digests}
        for at, pooling in enumerate(model.embedder.poolings):
            arrays |= _write_pooling(pooling, at, draft)
        for target, head in model.heads.items():
            arrays |= {f"weights.{target}": head.weights, f"offsets.{target}": head.offsets}
            heads[target] = replace(head, weights=None, offsets=None)
        contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        (draft / WEIGHTS).write_bytes(safetensors.numpy.save(contiguous))
        if model.embedder.extractor:
            _write_extractor(model.embedder.extractor, draft)
        card = replace(model.card, findings=_without_names(model.card.findings))
        write_json(Index(FORMAT, card, heads, checksums(draft)), draft / "model.json")
        # After the checksums, since it is there to be edited.
        (draft / "README.md").write_text(readme(card, model.heads), "utf-8")


def _without_names(findings: list[Finding]) -> list[Finding]:
    """People share models, and most findings name files or speakers."""
    counts = Counter(finding.kind for finding in findings if finding.kind not in NAMELESS)
    said = "Training had {} of this kind. `isogloss check` on the corpus gives the details."
    return [
        *(finding for finding in findings if finding.kind in NAMELESS),
        *(Finding(kind, said.format(counted(n, "finding"))) for kind, n in counts.items()),
    ]


def read_model(folder: Path) -> tuple[Card, Embedder, dict[str, Head], Familiarity, Array | None]:
    index = read_versioned(folder / "model.json", Index, FORMAT, "isogloss train")
    if index.format == 1:
        index.card = replace(index.card, recipe=of_format_1(index.card.recipe))
        for name, head in index.heads.items():  # it marked a failed map only by not listening
            if isinstance(head, PlaceHead):
                index.heads[name] = replace(head, failed=not any(head.inverse_temperature.values))
    found = checksums(folder)
    for name in {WEIGHTS, *index.crc32}:
        if name not in found or found[name] != index.crc32.get(name):
            raise InputError(f"{folder / name} is missing or damaged. Copy the whole model again.")
    arrays, card = safetensors.numpy.load((folder / WEIGHTS).read_bytes()), index.card
    extractor = _read_extractor(card.recipe, folder) if card.recipe.needs_audio else None
    poolings = tuple(_read_poolings(card.recipe, arrays, folder))
    heads: dict[str, Head] = {
        name: replace(head, weights=arrays[f"weights.{name}"], offsets=arrays[f"offsets.{name}"])
        for name, head in index.heads.items()
    }
    embedder = Embedder(extractor, poolings, card.cleaning, card.window_s or math.inf)
    return (
        card,
        embedder,
        heads,
        Familiarity(**_fields("familiarity", arrays)),
        arrays.get("digests"),
    )


def _write_extractor(extractor: FeatureExtractor, folder: Path) -> None:
    (folder / DETECTOR).write_bytes(extractor.vad.graph)
    if extractor.segmentation:
        (folder / SEGMENTATION).write_bytes(extractor.segmentation)
    for at, encoder in enumerate(parts_of(extractor.encoder)):
        if isinstance(encoder, GraphEncoder):
            (folder / ENCODER.format(at or "")).write_bytes(encoder.graph)
    if extractor.transcriber:
        for number, source in enumerate(extractor.transcriber.folders, 1):
            shutil.copytree(source, folder / "recognisers" / f"{number}" / source.name)


def _read_extractor(recipe: Recipe, folder: Path) -> FeatureExtractor:
    encoder: Encoder | None = None
    if recipe.encoder.name == PRECOMPUTED:
        encoder = Precomputed(recipe.encoder.window_s)
    elif recipe.has_frozen_encoder:
        paths = (folder / ENCODER.format(at or "") for at in range(len(recipe.encoders)))
        encoder = joined([GraphEncoder(path.read_bytes(), str(path)) for path in paths])
    transcriber = None
    if recipe.hears != "audio":
        from isogloss.asr.transcriber import Transcriber

        # Their folders' names say what they were made from.
        numbers = range(1, len(recipe.recognition.recognisers) + 1)
        folders = [max(folder.glob(f"recognisers/{number}/[!.]*")) for number in numbers]
        transcriber = Transcriber(recipe.recognition, folders)
    vad = Vad((folder / DETECTOR).read_bytes())
    extractor = FeatureExtractor.of(recipe, vad, encoder, transcriber)
    if (folder / SEGMENTATION).is_file():
        return replace(extractor, segmentation=(folder / SEGMENTATION).read_bytes())
    return extractor


def _write_pooling(pooling: Pooling, place: int, folder: Path) -> Arrays:
    if not isinstance(pooling, NetworkPooling):
        is_sounds = isinstance(pooling, SoundPooling)
        return _arrays(f"sounds{place or ''}" if is_sounds else "ngrams", pooling)
    if pooling.body:
        (folder / BODY).mkdir()
        pooling.body.save(folder / BODY)
    arrays = {"network.spans": pooling.spans}
    for at, (weights, biases) in enumerate(pooling.layers):
        arrays |= {f"network.weights{at}": weights, f"network.biases{at}": biases}
    return arrays


def _read_poolings(recipe: Recipe, arrays: Arrays, folder: Path) -> Iterator[Pooling]:
    for own in takewhile(bool, (_fields(f"sounds{at or ''}", arrays) for at in count())):
        yield SoundPooling(**own)
    if own := _fields("ngrams", arrays):
        yield NgramPooling(**own)
    if own := _fields("network", arrays):
        layers = [(own[f"weights{at}"], own[f"biases{at}"]) for at in range(len(own) // 2)]
        yield NetworkPooling.load(recipe, folder / BODY, layers, own["spans"])


def _arrays(prefix: str, part: Any) -> Arrays:
    arrays = {f"{prefix}.{f.name}": getattr(part, f.name) for f in dataclasses.fields(part)}
    return {name: array for name, array in arrays.items() if array is not None}


def _fields(prefix: str, arrays: Arrays) -> Arrays:
    return {k.partition(".")[2]: a for k, a in arrays.items() if k.partition(".")[0] == prefix}
