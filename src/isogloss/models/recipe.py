"""Every modelling choice, as one value."""

import os
import tomllib
from collections.abc import Collection, Mapping
from copy import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from isogloss.base.errors import InputError
from isogloss.base.files import PathLike
from isogloss.base.wording import listing
from isogloss.encoders.settings import KNOWN_LAYERS, EncoderSettings
from isogloss.neural.settings import Network, Positive, Training
from isogloss.recognition.settings import Recognition

BUILT_IN = Path(__file__).with_name("recipes")

type Share = Annotated[float, Meta(ge=0, le=1)]
type Length = Annotated[int, Meta(ge=1, le=12)]
type PlaceMethod = Literal["map", "regression", "sites"]


class RidgeSetting(Struct, frozen=True, forbid_unknown_fields=True):
    penalty: Annotated[float, Meta(ge=1e-3)]
    statistics: Share = 0.25  # their part of the audio's weight; the sound units have the rest
    text: Share = 0.0  # its weight beside the audio, where a recipe hears both


class Augment(Struct, frozen=True, forbid_unknown_fields=True):
    """The share of the training windows that get a copy of each kind."""

    narrowband: Share = 0.04  # recorded at 8 kHz
    telephone: Share = 0.03  # G.711
    noise: Share = 0.05
    speed: Share = 0.0
    masks: Share = 0.0  # SpecAugment
    voices: Share = 0.0
    conversion: Literal["shift", "knnvc"] = "shift"
    references: str | None = None  # a folder with a recording of each reference voice
    most_copies: Positive = 500  # of each kind but voices


class Recipe(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    hears: Literal["audio", "text", "both"] = "audio"
    encoder: EncoderSettings = EncoderSettings()
    units: Annotated[int, Meta(ge=1, le=1024)] = 128
    components: Positive = 256
    # With recognisers, text comes from the audio; without, from the `text` column.
    recognition: Recognition = Recognition()
    ngrams: tuple[Length, Length] = (2, 6)
    vocabulary: Annotated[int, Meta(ge=1, le=2**20)] = 65_536
    # The candidates. Held-out training speakers choose one for each target.
    ridge: Annotated[tuple[RidgeSetting, ...], Meta(min_length=1)] = (
        RidgeSetting(0.5, 0.25),
        RidgeSetting(0.1, 0.25),
        RidgeSetting(2.5, 0.25),
        RidgeSetting(0.3, 0.05),
        RidgeSetting(0.5, 0.7),
    )
    most_examples: Annotated[int, Meta(ge=20, le=20_000)] = 5000
    network: Network | None = None  # in place of the ridge regression
    training: Training = Training()
    adapt: bool = False  # also learn from unlabelled clips, by the model's own surest answers
    augment: Augment = Augment()
    places: PlaceMethod = "map"
    seed: Annotated[int, Meta(ge=0, lt=2**31)] = 0

    def __post_init__(self) -> None:
        if self.ngrams[0] > self.ngrams[1]:
            raise ValueError("`ngrams` names the shortest length, then the longest")
        if (
            self.network
            and self.hears != "audio"
            and (self.hears, self.network.body) != ("text", "tuned")
        ):
            raise ValueError('a network hears audio, or else text with `body = "tuned"`')
        if self.network and self.network.body == "tuned" and not self.encoder.has_layers:
            raise ValueError('an ONNX file or precomputed embeddings need `body = "frozen"`')

    @property
    def needs_audio(self) -> bool:
        return self.hears != "text" or bool(self.recognition.recognisers)

    @property
    def has_frozen_encoder(self) -> bool:
        return self.hears != "text" and (not self.network or self.network.body == "frozen")

    @property
    def has_sound_units(self) -> bool:
        return self.hears != "text" and not self.network


type RecipeLike = Recipe | PathLike | Mapping[str, Any] | None


def read_recipe(
    recipe: RecipeLike = None, encoder: PathLike | None = None, *, adapt: bool = False
) -> Recipe:
    """A built-in recipe by name, a TOML file or its keys, with `encoder` in place of its own."""
    try:
        changes: dict[str, Any] = {"adapt": True} if adapt else {}
        changes |= {"encoder": {"name": os.fspath(encoder)}} if encoder else {}
        chosen = msgspec.convert(_merged(_fields(recipe), changes), Recipe)
    except (msgspec.ValidationError, tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(
            f"Recipe {recipe if isinstance(recipe, str | os.PathLike) else ''}: {error}. "
            f"Its keys are base, {listing(Recipe.__struct_fields__, 99)}."
        ) from error
    if chosen.recognition.correct:
        raise InputError("Correction would erase the forms that tell a dialect. Drop `correct`.")
    if chosen.hears == "both" and not chosen.recognition.recognisers:
        raise InputError("A recipe that hears both needs `recognition.recognisers`. Name one.")
    if chosen.encoder.layers:
        return chosen
    layers = (-1,) if chosen.network else KNOWN_LAYERS.get(chosen.encoder.name, ())
    layers = layers if chosen.encoder.has_layers else (1,)
    return replace(chosen, encoder=replace(chosen.encoder, layers=layers))


def recipe_for(
    corpus: str,
    columns: Collection[str],
    given: RecipeLike,
    encoder: PathLike | None,
    *,
    adapt: bool = False,
) -> Recipe:
    """A corpus of transcripts is learned from its text, where the recipe can do without audio."""
    recipe = read_recipe(given, encoder, adapt=adapt)
    if encoder and not recipe.network and (recipe.hears == "text" or "path" not in columns):
        raise InputError(
            "Text is counted in n-grams, with no encoder. Drop --encoder, or add `--recipe satla`."
        )
    if "path" not in columns:
        if recipe.hears == "both" or (recipe.network and recipe.hears == "audio"):
            raise InputError(
                f"{corpus} has no `path` column, and this recipe needs audio. Add one, or use "
                "the recipe `text` or `satla`."
            )
        return replace(recipe, hears="text", recognition=Recognition())
    if not recipe.needs_audio and "text" not in columns:
        raise InputError(
            f"{corpus} has no `text` column. Add one, or name `recognition.recognisers` in the "
            "recipe, as `recognised-text` does."
        )
    return recipe


def _fields(recipe: RecipeLike, folder: Path = Path(), depth: int = 0) -> dict[str, Any]:
    """With those of the recipe that its `base` names beneath them."""
    if isinstance(recipe, Recipe):
        return dict(msgspec.to_builtins(recipe))
    if isinstance(recipe, Mapping):
        fields = dict(recipe)
    else:
        known = {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}
        path = known.get(str(recipe or "default"), folder / (recipe or ""))
        if not path.is_file():
            raise InputError(
                f"There is no recipe '{recipe}'. Use a TOML file, or: {listing(known, 99)}."
            )
        fields, folder = tomllib.loads(path.read_text("utf-8-sig")), path.parent
    if (base := fields.pop("base", None)) is None:
        return fields
    if depth > 10:
        raise InputError(f"The recipe '{base}' is its own `base`. Name another.")
    return _merged(_fields(str(base), folder, depth + 1), fields)


def _merged(fields: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(fields)
    for key, value in changes.items():
        both = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = _merged(merged[key], value) if both else value
    return merged
