"""Every modelling choice, as one value."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from isogloss.base.errors import InputError, listing
from isogloss.base.files import PathLike
from isogloss.encoders.settings import EncoderSettings, Positive

BUILT_IN = Path(__file__).with_name("recipes")

Share = Annotated[float, Meta(ge=0, le=1)]
PlaceMethod = Literal["map", "regression", "sites"]


class RidgeSetting(Struct, frozen=True, forbid_unknown_fields=True):
    penalty: Annotated[float, Meta(ge=1e-3)]
    statistics: Share  # the weight of the statistics; the sound units have the rest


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
    encoder: EncoderSettings = EncoderSettings()
    units: Annotated[int, Meta(ge=1, le=1024)] = 128
    components: Positive = 256
    # The candidates. Held-out training speakers choose one for each target.
    ridge: Annotated[tuple[RidgeSetting, ...], Meta(min_length=1)] = (
        RidgeSetting(0.5, 0.25),
        RidgeSetting(0.1, 0.25),
        RidgeSetting(2.5, 0.25),
        RidgeSetting(0.3, 0.05),
        RidgeSetting(0.5, 0.7),
    )
    most_examples: Annotated[int, Meta(ge=20, le=20_000)] = 5000
    augment: Augment = Augment()
    places: PlaceMethod = "map"
    seed: Annotated[int, Meta(ge=0, lt=2**31)] = 0


def read_recipe(recipe: Recipe | PathLike | None = None, encoder: PathLike | None = None) -> Recipe:
    """A built-in recipe by name, or a TOML file, with `encoder` in place of its own."""
    try:
        fields = _fields(recipe)
        chosen = msgspec.convert(fields, Recipe)
    except (msgspec.ValidationError, tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(
            f"Recipe {'' if isinstance(recipe, Recipe) else recipe}: {error}. "
            f"Its keys are {listing(Recipe.__struct_fields__, 99)}."
        ) from error
    if encoder is None:
        return chosen
    settings = msgspec.structs.replace(chosen.encoder, name=os.fspath(encoder))
    return msgspec.structs.replace(chosen, encoder=settings)


def _fields(recipe: Recipe | PathLike | None) -> object:
    if not isinstance(recipe, str | os.PathLike | None):
        return msgspec.to_builtins(recipe)
    known = {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}
    path = known.get(str(recipe or "default"), Path(recipe or ""))
    if not path.is_file():
        raise InputError(
            f"There is no recipe '{recipe}'. Use a TOML file, or: {listing(known, 99)}."
        )
    return tomllib.loads(path.read_text("utf-8-sig"))
