"""Says which sounds or words decided a model's answers."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from isogloss.analysis.explainer import Explained, Explainer
from isogloss.analysis.explanation import Explanation
from isogloss.analysis.phones import PhoneFinder
from isogloss.base.errors import InputError
from isogloss.base.files import (
    PathLike,
    require_replaceable,
)
from isogloss.base.progress import track
from isogloss.base.threads import parallel
from isogloss.corpus.cells import stacked
from isogloss.corpus.corpus import POSITION, Corpus
from isogloss.corpus.folders import annotation_beside
from isogloss.corpus.given import Given, sort_out
from isogloss.models.model import Model, load
from isogloss.tasks.explanations import KIND, save_explanation


def explain(
    model: Model | PathLike,
    audio: Given = (),
    *,
    text: str | None = None,
    target: str | None = None,
    label: str | None = None,
    method: str | None = None,
    steps: int = 50,
    phones: PathLike | None = None,
    phone_tier: str | None = None,
    by: str | Sequence[str] = (),
    channel: int | str | None = None,
    out: PathLike | None = None,
) -> Explanation:
    """Explain files, folders, corpora or one `text`.

    The arguments mean what the options of `isogloss explain` do.
    """
    model = model if isinstance(model, Model) else load(model)
    corpus = _joined(audio, text, channel)
    table, by = corpus.table, corpus.choose_columns(by)
    if out is not None:
        require_replaceable(Path(out), KIND)
    finder = PhoneFinder(phone_tier, None if phones is None else os.fspath(phones))
    explainer = Explainer(model, target, label, method, steps, finder)
    rows = table.reindex(columns=["speaker", "site", *POSITION, "annotation", "text"])
    reads = model.reads(corpus) and "text" in table
    clips = [] if reads else corpus.clips()

    def one(row: Any) -> Explained:
        if reads:
            return explainer.explain_text(row.text, row.speaker or None)
        clip = clips[row.Index]
        beside = row.annotation if isinstance(row.annotation, str) else ""
        annotation = beside or annotation_beside(str(clip.audio))
        return explainer.explain(
            clip, Path(annotation) if annotation else None, row.speaker or None
        )

    found = track(parallel(one, rows.itertuples()), "Explaining", len(rows))
    explanation = Explanation.of(explainer, found, table, by)
    if out is not None:
        save_explanation(explanation, Path(out))
    return explanation


def _joined(audio: Given, text: str | None, channel: int | str | None) -> Corpus:
    tables = [
        part.table
        if isinstance(part, Corpus)
        else pd.DataFrame({"path": [str(c.audio) for c in part], "speaker": ""}).assign(
            channel=np.array([clip.channel for clip in part], float)
        )
        for part in sort_out(audio, channel)
    ]
    if bool(tables) == (text is not None):
        raise InputError("Name recordings or a corpus, or else give a text.")
    return Corpus(stacked(tables or [pd.DataFrame({"text": [text], "speaker": ""})]), "The input")
