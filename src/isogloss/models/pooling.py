"""What every model does with speech: pool any number of windows into one vector."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Protocol

from isogloss.base.arrays import Array
from isogloss.encoders.heard import Heard

BATCH_S = 60


@dataclass(slots=True)
class Totals:
    """Sums over windows. They add up, so short clips pool exactly into a longer example."""

    seconds: float = 0.0
    sums: dict[str, Array] = field(default_factory=dict)

    def __iadd__(self, other: Totals) -> Totals:
        self.seconds += other.seconds
        for name, part in other.sums.items():
            self.sums[name] = self.sums[name] + part if name in self.sums else part
        return self


class Pooling(Protocol):
    @property
    def size(self) -> int: ...

    def totals(self, *windows: Heard) -> Totals: ...

    def vector(self, totals: Totals) -> Array:
        """Every score is a weighted sum of this, plus a constant."""

    def gist(self, totals: Totals) -> Array:
        """A shorter vector, by which another language stands out."""


def totals_of(pooling: Pooling, windows: Iterable[Heard]) -> Totals:
    """In batches, since a short window alone costs more in calls than in work."""
    totals, batch, seconds = Totals(), [], 0.0
    for heard in windows:
        batch.append(heard)
        if (seconds := seconds + heard.seconds) > BATCH_S:
            totals += pooling.totals(*batch)
            batch, seconds = [], 0.0
    if batch:
        totals += pooling.totals(*batch)
    return totals
