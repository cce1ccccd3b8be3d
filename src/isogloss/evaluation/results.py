"""An evaluation's results, and their form on disk."""

from copy import replace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from isogloss.base.errors import Finding, InputError
from isogloss.base.files import read_versioned, write_json
from isogloss.corpus.tables import FORMULA, write_csv
from isogloss.evaluation.scores import Scores
from isogloss.model.card import TargetCard
from isogloss.recipe.settings import Epoch, Recipe, of_format_1

FORMAT = 2
TABLES = {"clip": "predictions.csv", "speaker": "speakers.csv"}


class Protocol(msgspec.Struct, frozen=True):
    unit: str  # what is resampled: "site" or "speaker"
    folds: int
    runs: int
    monte_carlo: bool  # these runs share one label-free inventory of sound units


class Fitted(msgspec.Struct, frozen=True):
    """What training one of the models chose and went through."""

    run: int
    fold: int
    layers: tuple[int, ...]
    epochs: list[Epoch]  # a network's losses
    # Format 1 has none of these.
    clips: int = 0
    speakers: int = 0
    examples: dict[str, int] = {}  # by kind
    units: int = 0
    targets: dict[str, TargetCard] = {}


class Summary(msgspec.Struct, frozen=True, kw_only=True):
    """What `isogloss evaluate --json` prints."""

    format: int = FORMAT
    split: str
    findings: list[Finding]
    targets: Scores
    speaker_held_out: Scores | None = None  # the honest scores beside those of a random split
    corpus: str
    test: str | None
    clips: int
    speakers: int
    hours: float
    left_out: int
    speakers_known: bool
    protocol: Protocol
    recipe: Recipe
    fitted: list[Fitted]
    versions: dict[str, str]
    revisions: dict[str, str] = {}  # of the pretrained models from the hub
    sites: int = 0


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    summary: Summary
    answers: pd.DataFrame  # a row for each test clip and test speaker of each run

    def to_dict(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self.summary, enc_hook=lambda number: number.item()))

    def level(self, level: str) -> pd.DataFrame:
        rows = self.answers[self.answers["level"] == level].drop(columns="level")
        of_clips = ["path", "start", "end", "text"] if level == "speaker" else []
        return rows.drop(columns=of_clips, errors="ignore").reset_index(drop=True)


def write_results(results: Results, folder: Path) -> None:
    write_json(results.to_dict(), folder / "results.json")
    for level, name in TABLES.items():
        write_csv(results.level(level), folder / name)


def read_results(folder: Path) -> Results:
    summary = read_versioned(folder / "results.json", Summary, FORMAT, "isogloss evaluate --out")
    if summary.format == 1:
        summary = replace(summary, recipe=of_format_1(summary.recipe))
    text = ["path", "text", "speaker", "site", "group", "nearest_site"]
    for target in summary.targets:
        text += [
            target,
            *(f"{target}_{end}" for end in ("predicted", "from_site", "from_coordinates")),
        ]
    parts = []
    for level, name in TABLES.items():
        try:
            part = pd.read_csv(
                folder / name, dtype=dict.fromkeys(text, str), keep_default_na=False, na_values=[""]
            )
            part = part.fillna(dict.fromkeys(text, "")).replace(rf"^'{FORMULA}", "", regex=True)
            parts.append(part.assign(level=level, row=part["row"], group=part["group"]))
        except (OSError, ValueError, KeyError) as error:
            raise InputError(f"{folder / name} is missing or damaged. Evaluate again.") from error
    return Results(summary, pd.concat(parts, ignore_index=True))
