"""What a trainer gives back, whatever the recipe."""

from collections.abc import Callable
from dataclasses import dataclass, field

from isogloss.base.arrays import Array
from isogloss.corpus.splits import Split
from isogloss.embedding.embedder import Embedder
from isogloss.heads.familiarity import Familiarity
from isogloss.heads.head import Head
from isogloss.model.card import TargetCard
from isogloss.recipe.settings import Epoch, Recipe


@dataclass(frozen=True, eq=False)
class FitResult:
    split: Split
    recipe: Recipe  # with the layers that were chosen
    rows: Array  # those that were used
    embedder: Embedder
    heads: dict[str, Head]
    targets: dict[str, TargetCard]
    familiarity: Callable[[], Familiarity]  # only a model that is kept needs it
    examples: dict[str, int]  # how many of each kind it learned from
    epochs: list[Epoch] = field(default_factory=list)
