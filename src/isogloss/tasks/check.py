"""Says what is in a corpus, and what would mislead a model."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from msgspec import Struct

from isogloss.audio.inspection import Inspection
from isogloss.audio.silero import silero_vad
from isogloss.base.errors import Finding, InputError
from isogloss.base.files import PathLike
from isogloss.base.progress import track
from isogloss.base.threads import parallel
from isogloss.corpus.audit import audit
from isogloss.corpus.corpus import COORDINATES, Corpus, is_known
from isogloss.corpus.duplicates import find_originals
from isogloss.corpus.labels import label_findings, require_learnable
from isogloss.corpus.options import FAULT
from isogloss.corpus.reading import as_corpus
from isogloss.corpus.sources import Source
from isogloss.corpus.usable import audio_findings
from isogloss.features.feature_set import text_findings
from isogloss.model.forecast import Forecast, forecast
from isogloss.recipe.reading import RecipeLike, read_recipe


class Checked(Struct, frozen=True):
    clips: int
    speakers: int
    hours: float
    findings: list[Finding]
    labels: dict[str, dict[str, dict[str, Any]]]  # target, label: speakers, clips and minutes
    forecast: Forecast | None

    @property
    def is_faulty(self) -> bool:
        """Whether some of the corpus cannot be read."""
        return any(finding.kind in (FAULT, "unreadable") for finding in self.findings)


def check(
    corpus: Corpus | Source,
    recipe: RecipeLike = None,
    *,
    targets: str | Sequence[str] | None = None,
    encoder: PathLike | None = None,
) -> Checked:
    """Listen to every clip, list all problems in one go, and forecast a run of the recipe."""
    corpus, recipe = as_corpus(corpus, strict=False), read_recipe(recipe, encoder)
    table, findings = corpus.table, list(corpus.findings)
    chosen = corpus.choose_targets(targets) if targets else []
    try:
        chosen = chosen or corpus.choose_targets()
        require_learnable(corpus, chosen)
    except InputError as error:
        findings.append(Finding("nothing-to-learn", str(error)))

    inspections: list[Inspection] = []
    if "path" in table and len(table):
        heard = parallel(silero_vad().inspect, corpus.clips(), ahead=64)
        inspections = list(track(heard, "Listening", len(corpus)))
        findings += audio_findings(table, inspections)
    elif "text" in table:
        findings += text_findings(table[table["text"].str.strip() == ""])
    findings += [
        *label_findings(table, chosen),
        *audit(table, inspections, find_originals(inspections), chosen),
    ]

    minutes = pd.Series([i.conditions.duration_s / 60 for i in inspections] or 0.0, table.index)
    sizes = {
        "speakers": ("speaker", "nunique"),
        "clips": ("speaker", "size"),
        "minutes": ("_minutes", "sum"),
    }
    labels = {
        target: table.assign(_minutes=minutes)[is_known(table, target)]
        .groupby("site" if target == COORDINATES else target)
        .agg(**sizes)
        .to_dict("index")
        for target in chosen
    }
    hours, expected = float(minutes.sum() / 60), None
    try:
        if inspections and recipe.needs_audio:
            expected = forecast(corpus.clips(), inspections, table["speaker"].nunique(), recipe)
    except InputError as error:  # the rest of the check needs no model and no network
        findings.append(Finding("no-forecast", str(error)))
    return Checked(len(corpus), table["speaker"].nunique(), hours, findings, labels, expected)
