"""What the probe found."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from isogloss.base.errors import Finding
from isogloss.recipe.settings import Recipe


@dataclass(frozen=True, eq=False, repr=False)
class Outcome:
    corpus: str
    target: str
    runs: int
    recipe: Recipe
    weighted_f1: float  # on the unchanged audio
    features: pd.DataFrame  # a row a feature, with its verdict
    manipulations: pd.DataFrame
    lengths: pd.DataFrame
    clips: pd.DataFrame  # each clip's measurements, and how often it was named rightly
    after: dict[str, pd.Series]  # by manipulation: its feature, measured on a sample afterwards
    findings: list[Finding]
    seconds: dict[str, float]

    def to_dict(self) -> dict[str, Any]:
        tables = ("features", "manipulations", "lengths")
        facts = ("corpus", "target", "runs", "recipe", "weighted_f1", "findings", "seconds")
        return {name: getattr(self, name) for name in facts} | {
            name: getattr(self, name).to_dict("records") for name in tables
        }
