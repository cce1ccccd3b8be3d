"""Judges recognisers by a corpus's own text, and fits the weights of their votes on it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import Struct

from isogloss.asr.transcriber import Transcriber
from isogloss.asr.transcript import Transcript
from isogloss.asr.voting import align, fit_weights
from isogloss.asr.words import comparable, joined
from isogloss.audio.transforms import Noise
from isogloss.base.arrays import spread_over
from isogloss.base.errors import Finding, InputError
from isogloss.base.files import Paths
from isogloss.base.progress import tell
from isogloss.base.wording import counted
from isogloss.corpus.corpus import ORIGIN, Corpus
from isogloss.corpus.reading import as_corpus
from isogloss.corpus.sources import Source
from isogloss.evaluation.curves import SNRS_DB
from isogloss.evaluation.error_rates import Scores, score_texts
from isogloss.tasks.transcribe import clips_of, recognition, transcribe_clips

NOISY_CLIPS = 100


class WordErrors(Struct, frozen=True):
    """What `isogloss transcribe --score --json` prints."""

    systems: dict[str, Scores]
    comparisons: list[Scores]
    findings: list[Finding]


def word_errors(
    corpus: Corpus | Source,
    recognisers: Paths = (),
    *,
    by: str | Sequence[str] | None = None,
    noise: bool = False,
    keep_case: bool = False,
    device: str = "auto",
    **settings: Any,
) -> WordErrors:
    """Word and character error rates, by `dialect` unless `by` names other columns."""
    corpus = transcribed(as_corpus(corpus))
    columns = corpus.choose_columns(
        [c for c in ["dialect"] if c in corpus.table] if by is None else by
    )
    transcriber = Transcriber.build(recognition(recognisers, settings), device)
    return judge(transcriber, corpus, columns, noise=noise, keep_case=keep_case)


def judge(
    transcriber: Transcriber,
    corpus: Corpus,
    by: Sequence[str] = (),
    *,
    noise: bool = False,
    keep_case: bool = False,
) -> WordErrors:
    corpus, transcripts = _readable(transcriber, corpus)
    names = next((list(t.hypotheses) for t in transcripts if t.hypotheses), transcriber.names)

    def texts(heard: Sequence[Transcript]) -> dict[str, list[str]]:
        """A clip in which no speech was found counts as deleted."""
        return {
            n: [joined(t.hypotheses[n].words) if t.hypotheses else "" for t in heard] for n in names
        }

    systems, comparisons = score_texts(corpus.table, texts(transcripts), by, keep_case=keep_case)
    length_s = sum(t.inspection.conditions.duration_s for t in transcripts)
    for name, scores in systems.items():
        took_s = [t.hypotheses[name].took_s for t in transcripts if t.hypotheses] or [0.0]
        median_s, slow_s = np.quantile(took_s, [0.5, 0.95]).tolist()
        factor = sum(took_s) / max(length_s, 1e-9)
        scores["latency"] = {"median_s": median_s, "p95_s": slow_s, "real_time_factor": factor}
        scores["noise"] = []
    sample = corpus.select(spread_over(len(corpus), NOISY_CLIPS))
    for snr in SNRS_DB if noise else ():
        clips = [(replace(clip, transforms=(Noise(snr),)), who) for clip, who in clips_of(sample)]
        noisy = texts(list(transcribe_clips(transcriber, clips)))
        for name, scores in score_texts(sample.table, noisy, keep_case=keep_case)[0].items():
            rates = {unit: scores[unit]["error_rate"] for unit in ("words", "characters")}
            systems[name]["noise"].append({"snr_db": snr, **rates})
    return WordErrors(systems, comparisons, list(corpus.findings))


def fit_votes(
    corpus: Corpus | Source, recognisers: Paths, *, device: str = "auto", **settings: Any
) -> list[float]:
    """The weights under which these recognisers' votes make the fewest errors on the corpus."""
    corpus, chosen = transcribed(as_corpus(corpus)), recognition(recognisers, settings)
    if len(chosen.recognisers) < 2:
        raise InputError("Weights need two recognisers or more. Name another.")
    transcriber = Transcriber.build(chosen, device)
    corpus, transcripts = _readable(transcriber, corpus)
    places = [
        align([t.hypotheses[name].words for name in transcriber.names]) if t.hypotheses else []
        for t in transcripts
    ]
    return fit_weights(places, list(corpus.table["text"]), len(chosen.recognisers))


def transcribed(corpus: Corpus) -> Corpus:
    """Its clips that have text."""
    has_text = np.array([bool(comparable(text)) for text in corpus.table.get("text", ())], bool)
    if not has_text.any():
        raise InputError(f"{corpus.name} has no transcripts. Add them as a `text` column.")
    if not has_text.all():
        message = f"`text` is missing for {counted((~has_text).sum(), 'clip')}, which are left out."
        corpus = replace(corpus, findings=(*corpus.findings, *tell([Finding("no-text", message)])))
    return corpus.select(has_text)


def _readable(transcriber: Transcriber, corpus: Corpus) -> tuple[Corpus, list[Transcript]]:
    transcripts = list(transcribe_clips(transcriber, clips_of(corpus)))
    failed = tell(
        Finding("unreadable", f"{origin}: {t.path}: {t.inspection.cause}")
        for origin, t in zip(corpus.table[ORIGIN], transcripts, strict=True)
        if t.status == "error"
    )
    if len(failed) == len(corpus):
        raise InputError(f"No clip of {corpus.name} can be read. Run `isogloss check`.")
    corpus = replace(corpus, findings=(*corpus.findings, *failed))
    fine = np.array([t.status != "error" for t in transcripts])
    return corpus.select(fine), [t for t in transcripts if t.status != "error"]
