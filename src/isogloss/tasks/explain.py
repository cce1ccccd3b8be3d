"""Says which sounds or words decided a model's answers."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from isogloss.asr.formats import in_a_row
from isogloss.asr.words import Word
from isogloss.base.errors import InputError
from isogloss.base.files import (
    PathLike,
    require_replaceable,
    whole_folder,
    write_json,
)
from isogloss.base.names import distinct_stems
from isogloss.base.progress import tell, track
from isogloss.base.threads import parallel
from isogloss.corpus.annotations import Turn
from isogloss.corpus.cells import stacked
from isogloss.corpus.corpus import POSITION, Corpus
from isogloss.corpus.given import Given, sort_out
from isogloss.corpus.links import annotation_beside
from isogloss.corpus.tables import write_csv
from isogloss.diarization.writing import write_textgrid
from isogloss.explanation.explainer import NAMED_PEAKS, Explained, Explainer
from isogloss.explanation.explanation import Explanation
from isogloss.explanation.folds import HEARD, NEW, REFITTED, has_heard, refitted
from isogloss.explanation.phones import PhoneFinder
from isogloss.explanation.words import WordFinder
from isogloss.heads.familiarity import MIN_FAMILIARITY
from isogloss.model.model import Model, load
from isogloss.model.prediction import PredictOptions
from isogloss.recipe.settings import DEFAULT_RECOGNISER

KIND = "explanation"
MOST_RECOGNISED = 24  # clips, since recognising one takes far longer than explaining it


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
    recogniser: PathLike | None = DEFAULT_RECOGNISER,
    language: str | None = None,
    min_familiarity: float = MIN_FAMILIARITY,
    by: str | Sequence[str] = (),
    channel: int | str | None = None,
    out: PathLike | None = None,
) -> Explanation:
    """Explain files, folders, corpora or one `text`.

    The arguments mean what the options of `isogloss explain` do.
    """
    model = model if isinstance(model, Model) else load(model)
    corpus = _joined(audio, text, channel)
    corpus = corpus if text is not None else model.as_learned(corpus)
    table, by = corpus.table, corpus.choose_columns(by)
    if out is not None:
        require_replaceable(Path(out), KIND)
    finder = PhoneFinder(phone_tier, None if phones is None else os.fspath(phones))
    explainer = Explainer(model, target, label, method, steps, finder)
    basis, explainers, folds = NEW, [explainer], np.zeros(len(table), int)
    if len(table) > 1 and has_heard(model, corpus):
        basis = HEARD
        if refits := refitted(model, corpus, explainer.target):
            basis, (models, folds) = REFITTED, refits
            classes = model.labels.get(explainer.target, ())
            make = partial(
                Explainer, target=explainer.target, label=label, phones=finder, classes=classes
            )
            first = make(models[0])
            explainers = [make(one, like=first) for one in models]
    rows = table.reindex(columns=["speaker", "site", *POSITION, "annotation", "text", "item"])
    words = WordFinder(os.fspath(recogniser) if recogniser else None, language)
    options = PredictOptions.of({}, min_familiarity=min_familiarity)
    recognised = _sample(table, explainer.target)
    reads = model.reads(corpus) and "text" in table
    clips = [] if reads else corpus.clips()

    def one(row: Any) -> Explained:
        own = explainers[int(folds[row.Index])]
        if reads:
            return own.explain_text(row.text, row.speaker or None, min_familiarity=min_familiarity)
        clip = clips[row.Index]
        beside = row.annotation if isinstance(row.annotation, str) else ""
        annotation = beside or annotation_beside(str(clip.audio))
        path, speaker = Path(annotation) if annotation else None, row.speaker or None
        if not (found := own.explain(clip, path, speaker, options)).peaks:
            return found
        said = next((cell for cell in (row.item, row.text) if isinstance(cell, str) and cell), "")
        source, turns = words.from_corpus(clip, found.duration_s, path, speaker, said)
        if not turns and row.Index in recognised:
            said = row.text if isinstance(row.text, str) and row.text else said
            moments_s = [peak.time_s for peak in found.peaks[:NAMED_PEAKS]]
            source, turns = words.listen(clip, found.duration_s, said, moments_s)
        return replace(found, words=turns, words_from=source)

    found = track(parallel(one, rows.itertuples()), "Explaining", len(rows))
    explanation = Explanation.of(explainer, found, table, by, basis)
    if out is not None:
        save_explanation(explanation, Path(out))
    return explanation


def _sample(table: pd.DataFrame, target: str) -> set[int]:
    """What the recogniser hears: a clip of each speaker in turn, from every class alike."""
    table = table.assign(_clip=table.groupby("speaker").cumcount(), _class=table.get(target, ""))
    table = table.assign(_turn=table.groupby(["_class", "_clip"], dropna=False).cumcount())
    return set(table.sort_values(["_clip", "_turn"], kind="stable").index[:MOST_RECOGNISED])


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


def save_explanation(explanation: Explanation, folder: Path) -> None:
    from isogloss.report.explanation import render_explanation
    from isogloss.report.templates import write_report

    recordings: dict[str, list[Explained]] = {}
    for clip in (clip for clip in explanation.clips if clip.peaks):
        recordings.setdefault(str(clip.prediction.path), []).append(clip)
    with whole_folder(folder, KIND) as draft:
        findings = write_report(render_explanation(explanation), draft, folder)
        write_csv(explanation.peaks, draft / "peaks.csv")
        write_csv(explanation.markers, draft / "markers.csv")
        write_json(
            explanation.summary() | {"clips": [c.to_dict() for c in explanation.clips]},
            draft / "explanation.json",
        )
        for stem, clips in zip(distinct_stems(recordings), recordings.values(), strict=True):
            (draft / "textgrids").mkdir(exist_ok=True)
            _write_tiers(clips, draft / "textgrids" / f"{stem}.TextGrid")
    tell(findings)


def _write_tiers(clips: Sequence[Explained], path: Path) -> None:
    peaks = [
        Word(
            f"{rank}: {peak.sound} ({clip.answer})",
            max(peak.time_s - 0.05, 0),
            peak.time_s + 0.05,
            1,
        )
        for clip in clips
        for rank, peak in enumerate(clip.peaks, 1)
    ]
    sounds = [Word(t.text, t.start_s, t.end_s, 1) for clip in clips for t in clip.sounds.turns]
    tiers: dict[str, list[Turn]] = {
        "peaks": in_a_row(peaks),
        f"{clips[0].sounds.kind}s": in_a_row(sounds),
    }
    write_textgrid(tiers, max(c.clip.start_s + c.duration_s for c in clips if c.clip), path)
