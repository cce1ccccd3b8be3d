"""A model's parts, and their form on disk: JSON, safetensors, ONNX and CTranslate2's own."""

import dataclasses
import shutil
import zlib
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import safetensors.numpy

from isogloss.audio.speech import SpeechDetector
from isogloss.base.arrays import Array
from isogloss.base.errors import InputError, needs_extra
from isogloss.base.files import read_versioned, whole_folder, write_json
from isogloss.encoders.encoder import Encoder, GraphEncoder, Precomputed
from isogloss.encoders.listener import Listener
from isogloss.encoders.settings import PRECOMPUTED
from isogloss.models.assembly import assemble_listener
from isogloss.models.card import Card
from isogloss.models.familiarity import Familiarity
from isogloss.models.linear import LinearPooling
from isogloss.models.network import NetworkPooling
from isogloss.models.ngrams import NgramPooling
from isogloss.models.pooling import Pooling
from isogloss.models.reader import Head, Reader
from isogloss.models.recipe import Recipe
from isogloss.models.sounds import SoundPooling

FORMAT = 1
WEIGHTS, ENCODER, DETECTOR, BODY = "weights.safetensors", "encoder.onnx", "speech.onnx", "network"
SEGMENTATION = "segmentation.onnx"

type Arrays = dict[str, Array]


@dataclass(frozen=True, eq=False, repr=False)
class Parts:
    card: Card
    listener: Listener | None  # a model of transcripts has none
    pooling: Pooling
    familiarity: Familiarity
    readers: dict[str, Reader]


class Index(msgspec.Struct):
    format: int
    card: Card
    heads: dict[str, Head]
    crc32: dict[str, int]  # of the other files


def write_parts(parts: Parts, folder: Path) -> None:
    with whole_folder(folder, "model") as draft:
        arrays = _write_pooling(parts.pooling, draft) | _arrays("familiarity", parts.familiarity)
        for target, reader in parts.readers.items():
            arrays |= {f"weights.{target}": reader.weights, f"offsets.{target}": reader.offsets}
        contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        (draft / WEIGHTS).write_bytes(safetensors.numpy.save(contiguous))
        if parts.listener:
            _write_listener(parts.listener, draft)
        files = sorted(path for path in draft.rglob("*") if path.is_file())
        sums = {path.relative_to(draft).as_posix(): _crc32(path) for path in files}
        heads = {target: reader.head for target, reader in parts.readers.items()}
        write_json(Index(FORMAT, parts.card, heads, sums), draft / "model.json")


def read_parts(folder: Path) -> Parts:
    index = read_versioned(folder / "model.json", Index, FORMAT, "isogloss train")
    for name in {WEIGHTS, *index.crc32}:
        if not (folder / name).is_file() or _crc32(folder / name) != index.crc32.get(name):
            raise InputError(f"{folder / name} is missing or damaged. Copy the whole model again.")
    arrays, recipe = safetensors.numpy.load((folder / WEIGHTS).read_bytes()), index.card.recipe
    return Parts(
        index.card,
        _read_listener(recipe, folder) if recipe.needs_audio else None,
        _read_pooling(recipe, arrays, folder),
        Familiarity(**_fields("familiarity", arrays)),
        {
            target: Reader(head, arrays[f"weights.{target}"], arrays[f"offsets.{target}"])
            for target, head in index.heads.items()
        },
    )


def _write_listener(listener: Listener, folder: Path) -> None:
    (folder / DETECTOR).write_bytes(listener.detector.graph)
    if listener.segmentation:
        (folder / SEGMENTATION).write_bytes(listener.segmentation)
    if isinstance(listener.encoder, GraphEncoder):
        (folder / ENCODER).write_bytes(listener.encoder.graph)
    if listener.scribe:
        from isogloss.recognition.transcriber import Transcriber

        assert isinstance(listener.scribe, Transcriber)
        for number, source in enumerate(listener.scribe.folders, 1):
            shutil.copytree(source, folder / "recognisers" / f"{number}" / source.name)


def _read_listener(recipe: Recipe, folder: Path) -> Listener:
    encoder: Encoder | None = None
    if recipe.encoder.name == PRECOMPUTED:
        encoder = Precomputed(recipe.encoder.window_s)
    elif recipe.has_frozen_encoder:
        encoder = GraphEncoder((folder / ENCODER).read_bytes(), str(folder / ENCODER))
    scribe = None
    if recipe.hears != "audio":
        from isogloss.recognition.transcriber import Transcriber

        # Their folders' names say what they were made from.
        numbers = range(1, len(recipe.recognition.recognisers) + 1)
        folders = [max(folder.glob(f"recognisers/{number}/[!.]*")) for number in numbers]
        scribe = Transcriber(recipe.recognition, folders)
    detector = SpeechDetector((folder / DETECTOR).read_bytes())
    listener = assemble_listener(recipe, detector, encoder, scribe)
    if (folder / SEGMENTATION).is_file():
        return dataclasses.replace(listener, segmentation=(folder / SEGMENTATION).read_bytes())
    return listener


def _write_pooling(pooling: Pooling, folder: Path) -> Arrays:
    if isinstance(pooling, LinearPooling):
        return _arrays("sounds", pooling.sounds) | _arrays("ngrams", pooling.ngrams)
    assert isinstance(pooling, NetworkPooling)
    if pooling.body:
        (folder / BODY).mkdir()
        pooling.body.save(folder / BODY)
    arrays = {"network.spans": pooling.spans}
    for at, (weights, biases) in enumerate(pooling.layers):
        arrays |= {f"network.weights{at}": weights, f"network.biases{at}": biases}
    return arrays


def _read_pooling(recipe: Recipe, arrays: Arrays, folder: Path) -> Pooling:
    if not recipe.network:
        sounds, ngrams = _fields("sounds", arrays), _fields("ngrams", arrays)
        return LinearPooling(
            SoundPooling(**sounds) if sounds else None, NgramPooling(**ngrams) if ngrams else None
        )
    body, own = None, _fields("network", arrays)
    if recipe.network.body != "frozen":
        with needs_extra("This model", "neural"):
            from isogloss.neural.bodies import saved_body
        body = saved_body(folder / BODY)
        body.statistics = recipe.network.pooling == "statistics" and recipe.hears == "audio"
    layers = [(own[f"weights{at}"], own[f"biases{at}"]) for at in range(len(own) // 2)]
    return NetworkPooling(recipe, body, layers, own["spans"])


def _arrays(prefix: str, part: SoundPooling | NgramPooling | Familiarity | None) -> Arrays:
    fields = dataclasses.fields(part) if part else ()
    return {f"{prefix}.{field.name}": getattr(part, field.name) for field in fields}


def _fields(prefix: str, arrays: Arrays) -> Arrays:
    return {k.partition(".")[2]: a for k, a in arrays.items() if k.partition(".")[0] == prefix}


def _crc32(path: Path) -> int:
    total = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            total = zlib.crc32(block, total)
    return total
