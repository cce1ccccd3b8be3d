"""Finds a recipe by its name, its file or its keys."""

import os
import tomllib
from collections.abc import Collection, Mapping
from copy import replace
from pathlib import Path
from typing import Any

import msgspec

from isogloss.base.errors import InputError
from isogloss.base.files import PathLike
from isogloss.base.marks import ITEMS
from isogloss.base.wording import listing
from isogloss.recipe.settings import KNOWN_LAYERS, EncoderSettings, Recipe, Recognition

BUILT_IN = Path(__file__).with_name("built_in")
WORD_LIST_NGRAMS = (1, 3)  # its forms are short, and each n-gram belongs to one item


type RecipeLike = Recipe | PathLike | Mapping[str, Any] | None


def read_recipe(
    recipe: RecipeLike = None,
    encoder: PathLike | None = None,
    *,
    adapt: bool = False,
    seed: int | None = None,
) -> Recipe:
    """A built-in recipe by name, a TOML file or its keys, with `encoder` in place of its own."""
    try:
        changes: dict[str, Any] = {"adapt": True} if adapt else {}
        changes |= {} if seed is None else {"seed": seed}
        changes |= {"encoder": {"name": os.fspath(encoder)}, "join": []} if encoder else {}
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
    return chosen.with_encoders(lambda own: own if own.layers else _with_usual_layers(own, chosen))


def _with_usual_layers(encoder: EncoderSettings, recipe: Recipe) -> EncoderSettings:
    layers = (-1,) if recipe.network else KNOWN_LAYERS.get(encoder.name, ())
    return replace(encoder, layers=layers if encoder.has_layers else (1,))


def recipe_for(
    corpus: str,
    columns: Collection[str],
    given: RecipeLike,
    encoder: PathLike | None,
    *,
    adapt: bool = False,
    seed: int | None = None,
) -> Recipe:
    """A corpus of transcripts is learned from its text, where the recipe can do without audio."""
    recipe = read_recipe(given, encoder, adapt=adapt, seed=seed)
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
        if ITEMS in columns and recipe.ngrams == Recipe().ngrams:
            recipe = replace(recipe, ngrams=WORD_LIST_NGRAMS)
        return replace(recipe, hears="text", recognition=Recognition(), join=(), stack=False)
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
