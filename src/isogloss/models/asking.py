"""What the user knows and wants of a prediction, checked against a model's labels."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from isogloss.base.arrays import Array
from isogloss.base.errors import InputError
from isogloss.base.names import folded
from isogloss.base.wording import listing

type Prior = Mapping[str, float]


@dataclass(frozen=True)
class Asking:
    priors: dict[str, Array]  # for the targets whose classes the user named
    min_confidence: float

    @classmethod
    def of(
        cls, labels: Mapping[str, list[str]], prior: Prior | None, min_confidence: float
    ) -> Asking:
        if not 0 <= min_confidence <= 1:
            raise InputError(f"The least confidence is {min_confidence}. Give one from 0 to 1.")
        given = {folded(name): frequency for name, frequency in (prior or {}).items()}
        classes = {target: [folded(name) for name in names] for target, names in labels.items()}
        meant = {target: names for target, names in classes.items() if given.keys() >= set(names)}
        if given.keys() - {name for names in meant.values() for name in names}:
            known = "; ".join(f"{target}: {listing(names, 30)}" for target, names in labels.items())
            raise InputError(
                f"The prior names {listing(prior or ())}. Give a frequency to each class of a "
                f"target, and to nothing else. The model knows {known or 'no labels'}."
            )
        priors = {t: np.array([given[name] for name in names], float) for t, names in meant.items()}
        if not all(np.isfinite(p).all() and p.min() >= 0 and p.sum() > 0 for p in priors.values()):
            raise InputError("The prior must hold counts or shares: none negative, and not all 0.")
        return cls(priors, min_confidence)
