"""What is asked of a prediction, and what it says of a recording or a speaker."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
import numpy as np

from isogloss.base.arrays import Array
from isogloss.base.errors import InputError
from isogloss.base.names import folded
from isogloss.base.wording import listing
from isogloss.heads.familiarity import MIN_FAMILIARITY
from isogloss.heads.head import Label
from isogloss.heads.places import LIKELIEST, Place

type Status = Literal["ok", "no-speech", "too-short", "unfamiliar", "error"]
type Prior = Mapping[str, float]


@dataclass(frozen=True)
class Prediction:
    """`prediction["dialect"]` is the answer for that target, or None unless the status is ok."""

    path: str | None
    status: Status
    speech_s: float
    answers: dict[str, Label | Place | None]
    speaker: str | None = None
    message: str = ""  # why there is no answer
    known: dict[str, list[str]] = field(
        default_factory=dict
    )  # when unfamiliar: what the model knows
    familiarity: float | None = None  # about the share of known speech that is less familiar
    caveats: list[str] = field(default_factory=list)  # on the answers
    role: str | None = None  # of one voice among a recording's
    left_out: list[dict[str, str | float]] = field(default_factory=list)  # its other voices

    def __getitem__(self, target: str) -> Any:
        return self.answers[target]

    def to_dict(self) -> dict[str, Any]:
        """As `isogloss predict --json` prints it."""
        answers = msgspec.to_builtins(self.answers)
        for answer in answers.values():
            if answer and "sites" in answer:
                del answer["sites"][LIKELIEST:]
        extras = {
            "speaker": self.speaker,
            "role": self.role,
            "message": self.message,
            "caveats": self.caveats,
            "known": self.known,
            "left_out": self.left_out,
        }
        return {
            "path": self.path,
            "status": self.status,
            "speech_s": round(self.speech_s, 2),
            "familiarity": self.familiarity and round(self.familiarity, 4),
            **answers,
            **{key: value for key, value in extras.items() if value},
        }


@dataclass(frozen=True)
class PredictOptions:
    priors: dict[str, Array]  # for the targets whose classes the user named
    min_confidence: float
    min_familiarity: float = MIN_FAMILIARITY

    @classmethod
    def of(
        cls,
        labels: Mapping[str, list[str]],
        prior: Prior | None = None,
        min_confidence: float = 0.0,
        min_familiarity: float = MIN_FAMILIARITY,
    ) -> PredictOptions:
        for name, least in ("confidence", min_confidence), ("familiarity", min_familiarity):
            if not 0 <= least <= 1:
                raise InputError(f"The least {name} is {least}. Give one from 0 to 1.")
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
        return cls(priors, min_confidence, min_familiarity)
