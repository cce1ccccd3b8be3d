"""Transcription: python benchmarks/recognition.py DATA. It needs the `neural` extra."""

import tempfile
import time
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from common import interval, main, show

import isogloss
from isogloss.asr.folders import converted
from isogloss.audio.clip import RATE
from isogloss.audio.decode import read
from isogloss.base.threads import CORES
from isogloss.evaluation.error_rates import score_texts

BASE, TINY, WAV2VEC = "openai/whisper-base", "openai/whisper-tiny", "facebook/wav2vec2-base-960h"
BERT = "google-bert/bert-base-multilingual-cased"


def rate(scores, unit="words"):
    low, high = scores[unit]["interval"] or (np.nan, np.nan)
    return f"{scores[unit]['error_rate']:.3f} ({low:.3f} to {high:.3f})"


def timed(name, corpus, transcribe):
    """From the files to the texts."""
    start = time.perf_counter()
    texts = transcribe()
    seconds, length_s = (
        time.perf_counter() - start,
        sum(len(read(c)) for c in corpus.clips()) / RATE,
    )
    scores = score_texts(corpus.table, {name: texts})[0][name]
    show(
        f"{name}: word error",
        rate(scores),
        f"{seconds:.1f} s, real-time factor {seconds / length_s:.3f}",
    )


def ours(corpus, name, **settings):
    converted(name, settings.get("int8", True))  # once, and not timed; loading it is
    return lambda: [t.text for t in isogloss.transcribe(corpus, name, **settings)]


def german(data):
    """The peers run with their defaults, which search with five beams too."""
    import faster_whisper
    import transformers

    corpus = isogloss.read_corpus(data / "commonvoice/de")
    timed("isogloss", corpus, ours(corpus, BASE, language="de"))
    plain = faster_whisper.WhisperModel(str(converted(BASE, False)), cpu_threads=CORES)
    timed(
        "faster-whisper",
        corpus,
        lambda: [
            "".join(s.text for s in plain.transcribe(read(c), "de")[0]) for c in corpus.clips()
        ],
    )
    batched = faster_whisper.BatchedInferencePipeline(plain)
    waves = [read(clip) for clip in corpus.clips()]
    edges = np.cumsum([0, *map(len, waves)]) / RATE

    def in_batches():
        """It batches the spans of one recording, so the clips are joined into one."""
        spans, texts = [{"start": a, "end": b} for a, b in pairwise(edges)], [""] * len(waves)
        for one in batched.transcribe(np.concatenate(waves), "de", clip_timestamps=spans)[0]:
            texts[np.searchsorted(edges, one.start + 0.1) - 1] += one.text
        return texts

    timed("faster-whisper, batched", corpus, in_batches)
    pipeline = transformers.pipeline("automatic-speech-recognition", BASE)
    options = {"generate_kwargs": {"language": "de"}}
    timed(
        "transformers",
        corpus,
        lambda: [pipeline(read(c), **options)["text"] for c in corpus.clips()],
    )


def readers(data, first, step):
    corpus = isogloss.read_corpus(data / "accent-archive/world.csv")
    corpus = corpus.select(np.arange(first, len(corpus), step))
    return replace(
        corpus, table=corpus.table.assign(text=(data / "accent-archive/paragraph.txt").read_text())
    )


def quantised(data):
    import transformers

    corpus = readers(data, 0, 24)
    pipeline = transformers.pipeline("automatic-speech-recognition", WAV2VEC)
    timed(
        "wav2vec2-base in transformers",
        corpus,
        lambda: [pipeline(read(c))["text"] for c in corpus.clips()],
    )
    timed("wav2vec2-base, float", corpus, ours(corpus, WAV2VEC, int8=False))
    timed("wav2vec2-base, int8", corpus, ours(corpus, WAV2VEC))


def fused(data):
    """The weights are fitted on other speakers."""
    names = [BASE, TINY, WAV2VEC]
    weights = isogloss.fit_votes(readers(data, 7, 48), names, language="en")
    errors = isogloss.word_errors(
        readers(data, 0, 24), names, weights=weights, language="en", correct=BERT
    )
    for name, scores in errors.systems.items():
        show(f"{name}: word error", rate(scores), f"weights {weights}" * (name == "fused"))
    for one in (
        c
        for c in errors.comparisons
        if (c["a"], c["b"]) in [(BASE, "fused"), ("fused", "corrected")]
    ):
        show(
            f"{one['b']} less {one['a']}",
            f"{one['difference']:+.3f}",
            f"p = {one['p_adjusted']:.3f}",
        )


def telugu(data):
    """Fine-tune on Common Voice, transcribe the dialect clips, and tell their dialects by BERT."""
    corpus, dialects = (
        isogloss.read_corpus(data / name) for name in ("commonvoice/te", "telugu/corpus.csv")
    )
    with tempfile.TemporaryDirectory() as scratch:
        out, training = (
            Path(scratch, "tuned"),
            {"epochs": 2, "learning_rate": 3e-4, "batch": 4, "frozen_layers": 4},
        )
        tuned = isogloss.finetune(corpus, out, TINY, language="te", test=dialects, **training)
        show(
            "Telugu: held-out loss",
            ", ".join(f"{e.held_out:.2f}" for e in tuned.epochs),
            f"{tuned.clips} clips",
        )
        for name, scores in tuned.systems.items():
            size = (
                f"{scores['megabytes']:.0f} MB, factor {scores['latency']['real_time_factor']:.2f}"
            )
            show(
                f"Telugu, {name}: word error",
                rate(scores),
                f"characters {rate(scores, 'characters')}, {size}",
            )
        recipe = {
            "base": "satla",
            "recognition": {"recognisers": [str(out)], "language": "te"},
            "augment": {"most_copies": 1},
            "encoder": {"layers": [4]},
        }
        scores = isogloss.evaluate(dialects, recipe, folds=3).summary.targets["dialect"]["clip"]
    show(
        "Telugu: dialect by satla",
        interval(scores, "accuracy"),
        f"the majority: {scores['baseline_accuracy']:.3f}",
    )


main(german, quantised, fused, telugu)
