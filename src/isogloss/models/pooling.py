"""What every model does with speech: pool any number of windows into one vector."""

from dataclasses import dataclass, field
from typing import Protocol

from isogloss.base.arrays import Array
from isogloss.encoders.heard import Heard


@dataclass(slots=True)
class Totals:
    """Sums over windows. They add up, so short clips pool exactly into a longer example."""

    seconds: float = 0.0
    sums: dict[str, Array] = field(default_factory=dict)

    def __iadd__(self, other: "Totals") -> "Totals":
        self.seconds += other.seconds
        for name, part in other.sums.items():
            self.sums[name] = self.sums[name] + part if name in self.sums else part
        return self


class Pooling(Protocol):
    @property
    def size(self) -> int: ...

    def totals(self, heard: Heard) -> Totals: ...

    def vector(self, totals: Totals) -> Array:
        """Every score is a weighted sum of this, plus a constant."""

    def gist(self, totals: Totals) -> Array:
        """A shorter vector, by which another language stands out."""
