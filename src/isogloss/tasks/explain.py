"""Says which sounds or words decided a model's answers."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from isogloss.analysis.atlas import Atlas, Home
from isogloss.analysis.explainer import Explained, Explainer
from isogloss.analysis.explanation import Explanation
from isogloss.analysis.markers import compare_kurtosis, find_markers
from isogloss.analysis.phones import PhoneFinder
from isogloss.audio.clip import parse_channel
from isogloss.base.errors import InputError
from isogloss.base.files import (
    PathLike,
    require_replaceable,
)
from isogloss.base.progress import track
from isogloss.base.threads import parallel
from isogloss.corpus.cells import PARSERS, folded
from isogloss.corpus.corpus import POSITION, Corpus
from isogloss.corpus.folders import annotation_beside
from isogloss.corpus.layouts import audio_files, is_corpus
from isogloss.corpus.reading import read_corpus
from isogloss.models.model import Model, load
from isogloss.tasks.explanations import KIND, save_explanation
from isogloss.tasks.transcribe import Sources


def explain(
    model: Model | PathLike,
    audio: Sources = (),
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
    classes = model.labels.get(explainer.target, [])
    spelling = {folded(name): name for name in classes}
    truths = table.get(explainer.target if classes else "dialect", pd.Series("", table.index))
    rows = table.reindex(columns=["speaker", "site", *POSITION, "annotation", "text"]).assign(
        dialect=[spelling.get(folded(truth), truth) for truth in truths]
    )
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

    atlas, explained, dialects = Atlas(classes), [], []
    found = track(parallel(one, rows.itertuples()), "Explaining", len(rows))
    for row, clip in zip(rows.itertuples(), found, strict=True):
        # What speaks for a wrong answer marks no dialect.
        counts = not classes or bool(label) or row.dialect in ("", clip.answer)
        dialects.append((clip.answer if classes else row.dialect or "all") if counts else "")
        if clip.clip and clip.attribution and (use := clip.attribution.unit_use):
            speaker, dialect = (
                row.speaker or Path(str(clip.clip.audio)).stem,
                row.dialect or clip.answer,
            )
            home = Home(speaker, dialect, row.site, row.latitude, row.longitude)
            atlas.add(home, (clip.answer if classes else "") if counts else None, clip.clip, use)
            if len(rows) > 1:  # the atlas has it now, and it is large
                clip = replace(clip, attribution=replace(clip.attribution, unit_use=None))
        explained.append(clip)

    spiky = table.assign(
        kurtosis=[c.attribution.kurtosis if c.attribution else np.nan for c in explained]
    )
    spiky["speaker"] = spiky["speaker"].mask(spiky["speaker"] == "", spiky.index.astype(str))
    explanation = Explanation(
        explainer.target,
        explainer.method,
        explained,
        find_markers(explained, dialects),
        compare_kurtosis(spiky, by),
        list(atlas.telling_units()) if len(rows) > 1 else [],
    )
    if out is not None:
        save_explanation(explanation, Path(out))
    return explanation


def _joined(audio: Sources, text: str | None, channel: int | str | None) -> Corpus:
    sources = audio if isinstance(audio, Sequence) and not isinstance(audio, str) else [audio]
    if bool(sources) == (text is not None):
        raise InputError("Name recordings or a corpus, or else give a text.")
    tables = [pd.DataFrame({"text": [text], "speaker": ""})] if text is not None else []
    for source in sources:
        if isinstance(source, str | os.PathLike) and not is_corpus(path := Path(source)):
            files = [str(file) for file in audio_files(path)]
            side = np.nan if channel is None else parse_channel(channel)
            tables.append(pd.DataFrame({"path": files, "speaker": "", "channel": side}))
        else:
            tables.append(
                (
                    source if isinstance(source, Corpus) else read_corpus(source, channel=channel)
                ).table
            )
    table = pd.concat(tables, ignore_index=True)
    return Corpus(
        table.fillna({column: "" for column in table if column not in PARSERS}), "The input"
    )
