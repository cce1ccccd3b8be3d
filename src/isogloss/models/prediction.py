"""What a model says of a recording or a speaker."""

from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

from isogloss.models.labels import Label
from isogloss.models.places import LIKELIEST, Place

type Status = Literal["ok", "no-speech", "too-short", "unfamiliar", "error"]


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

    def __getitem__(self, target: str) -> Any:
        return self.answers[target]

    def to_dict(self) -> dict[str, Any]:
        """As `isogloss predict --json` prints it."""
        answers = msgspec.to_builtins(self.answers)
        for answer in answers.values():
            if answer and "sites" in answer:
                del answer["sites"][LIKELIEST:]
        extras = {"speaker": self.speaker, "message": self.message, "known": self.known}
        return {
            "path": self.path,
            "status": self.status,
            "speech_s": round(self.speech_s, 2),
            **answers,
            **{key: value for key, value in extras.items() if value},
        }
