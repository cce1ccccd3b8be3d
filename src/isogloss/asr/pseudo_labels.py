"""Gives untranscribed speech a teacher's words, for a student to learn from."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from isogloss.asr.transcriber import Transcriber
from isogloss.asr.words import Word, comparable, joined
from isogloss.audio.clip import AudioError, Clip, fingerprint
from isogloss.audio.silero import silero_vad
from isogloss.base.cache import cache_folder, cache_key, recalled, remember
from isogloss.base.errors import Finding
from isogloss.base.progress import tell, track
from isogloss.base.threads import parallel
from isogloss.base.wording import counted
from isogloss.corpus.corpus import Corpus
from isogloss.recipe.settings import Recognition

SPAN_S = 15  # a longer clip is cut between two lines

type Span = tuple[float, float | None, str]


def pseudo_labelled(corpus: Corpus, settings: Recognition, device: str) -> Corpus:
    """Rows without `text` get the teacher's, and a long one becomes several."""
    table = corpus.table.assign(text=corpus.table.get("text", ""))
    if not (lacking := [row for row, text in enumerate(table["text"]) if not comparable(text)]):
        return corpus
    clips, teacher = corpus.clips(), Transcriber.build(settings, device)
    spans = [[(c.start_s, c.end_s, text)] for c, text in zip(clips, table["text"], strict=True)]
    heard = parallel(lambda row: _cached_spans(clips[row], teacher), lacking)
    for row, own in zip(lacking, track(heard, "Transcribing", len(lacking)), strict=True):
        spans[row] = own or spans[row]
    start, end, text = zip(*(span for own in spans for span in own), strict=True)
    table = table.iloc[np.repeat(np.arange(len(table)), list(map(len, spans)))]
    table = table.assign(start=start, end=np.array(end, float), text=text)
    message = (
        f"The `text` of {counted(len(lacking), 'clip')} is model-labelled, by {teacher.names[0]}. "
        "Errors on them are against that teacher's words."
    )
    findings = (*corpus.findings, *tell([Finding("model-labelled", message)]))
    return replace(corpus, table=table.reset_index(drop=True), findings=findings)


def _cached_spans(clip: Clip, teacher: Transcriber) -> list[Span]:
    try:
        key = cache_key((teacher.identity, fingerprint(clip)))
    except AudioError:
        return []
    path = cache_folder("frames") / key[:2] / key[2:40]
    if (known := recalled(path)) is None:
        lines = teacher.transcribe(clip, silero_vad()).lines()
        known = remember(path, json.dumps(list(_spans(clip, lines))).encode())
    return list(json.loads(known))


def _spans(clip: Clip, lines: Sequence[Word]) -> Iterator[Span]:
    start_s, first = clip.start_s, 0
    for at in range(1, len(lines)):
        if lines[at].end_s - lines[first].start_s > SPAN_S:
            cut_s = (lines[at - 1].end_s + lines[at].start_s) / 2
            yield start_s, cut_s, joined(lines[first:at])
            start_s, first = cut_s, at
    if lines:
        yield start_s, clip.end_s, joined(lines[first:])
