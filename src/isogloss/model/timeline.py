"""Cuts a long recording where its dialect changes, which is mostly where the voice does."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from isogloss.audio.clip import RATE, Clip
from isogloss.audio.inspection import Meter, inspected
from isogloss.audio.vad import Window
from isogloss.base.arrays import Array, unit_length
from isogloss.base.threads import parallel, single_threaded_blas
from isogloss.diarization.cleaning import INTERVIEWER, cleaned
from isogloss.diarization.speaker_embedding import speaker_embeddings
from isogloss.heads.head import Label
from isogloss.model.model import Model
from isogloss.model.prediction import Prediction, PredictOptions

PIECE_S = 1.5
LONGEST = 400  # pieces in a stretch. A longer span is joined from several.
CHANGE_COST = 1.5  # in seconds times the squared distance between voices
ANSWER_WEIGHT = 0.05  # of a piece's log probability, in the same unit
# Two stretches stay apart only if their voices' cosine is under this, or both are long and sure.
SAME_VOICE, LONG_S, SURE = 0.82, 10, 0.97


class Span(NamedTuple):
    start_s: float
    end_s: float
    prediction: Prediction


class Piece(NamedTuple):
    start_s: float
    end_s: float
    voice: Array
    seconds: float
    support: Array  # the log probabilities of the first target


def timeline(model: Model, clip: Clip, options: PredictOptions) -> list[Span]:
    """Spans from the first speech to the last, whose neighbours have other answers."""
    steps = set(model.embedder.cleaning) - {INTERVIEWER}  # every voice is wanted
    model = replace(model, embedder=replace(model.embedder, cleaning=()))
    clip, pieces = cleaned(clip, steps), list[Piece]()
    extractor, head = model.embedder.require_extractor(), next(iter(model.heads.values()))

    def piece(window: Window) -> Piece:
        stats = model.embedder.stats(extractor.extract_window(window, clip))
        seconds, count = np.array([stats.seconds]), len(window.samples)
        (chances,) = head.probabilities(
            head.scores(model.embedder.vector(stats)[None], seconds), seconds
        )
        start_s, end_s = (clip.start_s + window.times(np.array([0, count - 1]) / RATE)).tolist()
        (voice,) = speaker_embeddings(window.samples, np.array([count // 2]))
        return Piece(start_s, end_s, voice, stats.seconds, np.log(chances + 0.01 / len(chances)))

    def heard(meter: Meter) -> Iterator[Piece]:
        return parallel(piece, extractor.vad.windows(clip, PIECE_S, meter))

    with single_threaded_blas():
        if (inspection := inspected(heard, pieces.append)).status != "ok":
            end_s = clip.start_s + inspection.conditions.duration_s
            return [Span(clip.start_s, end_s, model.abstain(clip.path, inspection))]
    return spans_of(model, clip, pieces, options)


def spans_of(
    model: Model, clip: Clip, pieces: Sequence[Piece], options: PredictOptions
) -> list[Span]:
    middles = ((a.end_s + b.start_s) / 2 for a, b in pairwise(pieces))
    times_s = np.round([pieces[0].start_s, *middles, pieces[-1].end_s], 2).tolist()
    edges, answers = changes(pieces), dict[tuple[int, int], Prediction]()

    def answer(pair: tuple[int, int]) -> Prediction:
        part = replace(clip, start_s=times_s[pair[0]], end_s=times_s[pair[1]])
        return model.predict_clip(part, options)[0]

    def differ(first: int, middle: int, last: int) -> bool:
        sides = (first, middle), (middle, last)
        ours, theirs = (
            unit_length(np.sum([p.seconds * p.voice for p in pieces[a:b]], axis=0))
            for a, b in sides
        )
        (one, sure), (other, as_sure) = (_likeliest(answers[side]) for side in sides)
        is_long = min(answers[side].speech_s for side in sides) >= LONG_S
        return one != other and (
            ours @ theirs < SAME_VOICE or (is_long and min(sure, as_sure) >= SURE)
        )

    while True:
        new = [pair for pair in pairwise(edges) if pair not in answers]
        answers |= dict(zip(new, parallel(answer, new), strict=True))
        kept = [
            at
            for before, at, after in zip(edges, edges[1:], edges[2:], strict=False)
            if differ(before, at, after)
        ]
        if len(kept) == len(edges) - 2:
            return [Span(times_s[a], times_s[b], answers[a, b]) for a, b in pairwise(edges)]
        edges = [0, *kept, len(pieces)]


def changes(pieces: Sequence[Piece]) -> list[int]:
    """The edges of the stretches within which voice and answer vary least, at a cost for each."""
    columns = (
        [p.seconds for p in pieces],
        [p.seconds * p.voice for p in pieces],
        [p.support for p in pieces],
    )
    seconds, voices, support = (
        np.cumulative_sum(np.array(c, float), axis=0, include_initial=True) for c in columns
    )
    best, starts = np.zeros(len(pieces) + 1), np.zeros(len(pieces) + 1, int)
    for end in range(1, len(pieces) + 1):
        own = slice(max(end - LONGEST, 0), end)
        gains = np.square(voices[end] - voices[own]).sum(axis=1) / (seconds[end] - seconds[own])
        gains += ANSWER_WEIGHT * (support[end] - support[own]).max(axis=1) + best[own] - CHANGE_COST
        best[end], starts[end] = gains.max(), own.start + gains.argmax()
    edges = [len(pieces)]
    while edges[-1]:
        edges.append(int(starts[edges[-1]]))
    return edges[::-1]


def _likeliest(prediction: Prediction) -> tuple[str, float]:
    answer = next(iter(prediction.answers.values()))
    if isinstance(answer, Label):
        return next(iter(answer.probabilities.items()))
    return (
        (answer.sites[0].site, answer.sites[0].probability)
        if answer and answer.sites
        else ("", 0.0)
    )
