"""A model's parts, and their form on disk: JSON, safetensors and ONNX."""

import dataclasses
import zlib
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import safetensors.numpy

from isogloss.audio.speech import SpeechDetector
from isogloss.base.arrays import Array
from isogloss.base.errors import InputError
from isogloss.base.files import read_versioned, whole_folder, write_json
from isogloss.encoders.encoder import Encoder
from isogloss.models.card import Card
from isogloss.models.familiarity import Familiarity
from isogloss.models.pooling import Pooling
from isogloss.models.reader import Head, Reader

FORMAT = 1


@dataclass(frozen=True, eq=False, repr=False)
class Parts:
    card: Card
    encoder: Encoder
    pooling: Pooling
    familiarity: Familiarity
    readers: dict[str, Reader]


class Index(msgspec.Struct):
    format: int
    card: Card
    heads: dict[str, Head]
    crc32: dict[str, int]  # of the other files


def write_parts(parts: Parts, folder: Path) -> None:
    arrays = _arrays("pooling", parts.pooling) | _arrays("familiarity", parts.familiarity)
    for target, reader in parts.readers.items():
        arrays |= {f"weights.{target}": reader.weights, f"offsets.{target}": reader.offsets}
    files = {
        "weights.safetensors": safetensors.numpy.save(
            {k: np.ascontiguousarray(a) for k, a in arrays.items()}
        ),
        "encoder.onnx": parts.encoder.graph,
        "speech.onnx": parts.encoder.detector.graph,
    }
    heads = {target: reader.head for target, reader in parts.readers.items()}
    sums = {name: zlib.crc32(content) for name, content in files.items()}
    with whole_folder(folder, "model") as draft:
        write_json(Index(FORMAT, parts.card, heads, sums), draft / "model.json")
        for name, content in files.items():
            (draft / name).write_bytes(content)


def read_parts(folder: Path) -> Parts:
    index = read_versioned(folder / "model.json", Index, FORMAT, "isogloss train")

    def content(name: str) -> bytes:
        path = folder / name
        if not path.is_file() or zlib.crc32(data := path.read_bytes()) != index.crc32.get(name):
            raise InputError(f"{path} is missing or damaged. Copy the whole model again.")
        return data

    arrays = safetensors.numpy.load(content("weights.safetensors"))

    def fields(prefix: str) -> dict[str, Array]:
        return {key.removeprefix(prefix): a for key, a in arrays.items() if key.startswith(prefix)}

    detector = SpeechDetector(content("speech.onnx"))
    return Parts(
        index.card,
        Encoder(content("encoder.onnx"), detector, index.card.recipe.encoder.window_s),
        Pooling(**fields("pooling.")),
        Familiarity(**fields("familiarity.")),
        {
            target: Reader(head, arrays[f"weights.{target}"], arrays[f"offsets.{target}"])
            for target, head in index.heads.items()
        },
    )


def _arrays(prefix: str, part: Pooling | Familiarity) -> dict[str, Array]:
    return {f"{prefix}.{f.name}": getattr(part, f.name) for f in dataclasses.fields(part)}
