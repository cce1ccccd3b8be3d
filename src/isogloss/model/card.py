"""What a model says about itself."""

from msgspec import Struct

from isogloss.base.errors import Finding
from isogloss.recipe.settings import Epoch, Recipe, RidgeSetting


class TargetCard(Struct, frozen=True, kw_only=True):
    held_out: dict[str, float]  # for whole speakers. The settings were chosen on these same scores.
    ridge: RidgeSetting | None = None
    layers: dict[str, float] = {}  # their weights in a stack
    split: str  # what was held out: "site" or "speaker"


class Card(Struct, frozen=True):
    version: str
    recipe: Recipe
    clips: int
    speakers: int
    hours: float
    left_out: int
    speakers_known: bool
    window_s: float | None  # new audio is cut to this, where training heard no full window
    cleaning: tuple[str, ...]  # what the corpus had, and so what new audio gets
    targets: dict[str, TargetCard]
    epochs: list[Epoch]  # a network's losses
    findings: list[Finding]
    items: list[str] = []  # of the word list that it learned from
