"""What a trainer is asked, and what it gives back, whatever the recipe."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from isogloss.base.arrays import Array
from isogloss.models.card import TargetFit
from isogloss.models.familiarity import Familiarity
from isogloss.models.pooling import Pooling
from isogloss.models.reader import Reader
from isogloss.models.recipe import Recipe
from isogloss.neural.settings import Epoch


@dataclass(frozen=True, eq=False)
class Lesson:
    rows: Array  # a mask of the rows whose labels may be seen
    groups: Mapping[str, Array]  # for each target: the rows that are held out together


@dataclass(frozen=True, eq=False)
class Learned:
    lesson: Lesson
    recipe: Recipe  # with the layers that were chosen
    rows: Array  # those that were used
    pooling: Pooling
    readers: dict[str, Reader]
    fits: dict[str, TargetFit]
    familiarity: Callable[[], Familiarity]  # only a model that is kept needs it
    epochs: list[Epoch] = field(default_factory=list)
