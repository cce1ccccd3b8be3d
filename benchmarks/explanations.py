"""Are explanations faithful, and fast? python benchmarks/explanations.py DATA"""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import first_clips, main, show, write_wav

import isogloss
from isogloss.audio.clip import RATE, Clip, Samples
from isogloss.audio.decode import read
from isogloss.base.threads import parallel
from isogloss.explanation.explainer import Explainer

PIECE = 640  # samples that go or stay together
DRAWS = 3
# Gradients pass through the default model's own four layers of Whisper-base.
NETWORK = {"base": "fischbach", "encoder": {"layers": [4]}, "network": {"pooling": "statistics"}}


def tables(data):
    return [isogloss.read_corpus(data / f"vispeech/{name}.csv") for name in ("train", "test")]


def score(model, wave, answer):
    embedding, _ = model.embedder.embed(Clip(Samples.of(wave, RATE)))
    head = model.heads["dialect"]
    return head.read([embedding])[0][0, head.names.index(answer)]


def drops(model, clip):
    """What the score loses when the highest tenth of the speech is cut out, and a random tenth."""
    wave, found = read(clip.clip), clip.attribution
    pieces = ((found.times_s * RATE + PIECE / 2) // PIECE).astype(int)
    heard = np.unique(pieces)
    ranked = heard[
        np.argsort(-np.bincount(pieces, found.curve)[heard] / np.bincount(pieces)[heard])
    ]
    count, rng = max(len(heard) // 10, 1), np.random.default_rng(0)
    owner = (np.arange(len(wave)) + PIECE // 2) // PIECE
    # The random tenth has the same runs, moved: many small cuts harm more than a few long ones.
    top = np.isin(heard, ranked[:count])
    cuts = [top, *(np.roll(top, rng.integers(1, len(top))) for _ in range(DRAWS))]
    whole = score(model, wave, clip.answer)
    lost = [whole - score(model, wave[~np.isin(owner, heard[cut])], clip.answer) for cut in cuts]
    return lost[0], np.mean(lost[1:])


def judge(name, model, clips):
    clips = [clip for clip in clips if clip.attribution]
    top, random = np.mean(list(parallel(lambda clip: drops(model, clip), clips)), axis=0)
    errors = [clip.attribution.error for clip in clips]
    show(
        f"{name}: the score's fall on {len(clips)} clips",
        f"{top:.3f}",
        f"a random tenth: {random:.3f}; {top / random:.1f} times",
    )
    show(
        f"{name}: the shares miss the score by",
        f"{np.median(errors):.2g} (median)",
        f"{max(errors):.2g} at most",
    )


def faithful(data):
    train, test = tables(data)
    model = isogloss.train(train)
    judge("Shares", model, isogloss.explain(model, test.select(np.arange(0, 1500, 15))).clips)

    network, few = isogloss.train(first_clips(train, 3), NETWORK), test.clips()[::150]
    seconds = []
    for explainer in (Explainer(model), Explainer(network)):
        explainer.explain(replace(few[0], end_s=1.0))
        start = time.perf_counter()
        clips = list(parallel(explainer.explain, few))
        seconds.append(time.perf_counter() - start)
    judge("Integrated gradients", network, clips)
    show(
        "Shares: time for these clips",
        f"{seconds[0]:.2f} s",
        f"gradients {seconds[1]:.0f} s: {seconds[1] / seconds[0]:.0f} times",
    )


def cue(data):
    """A warble of 0.1 s, at the speech's level, in the clips of every second speaker."""
    rng, times = np.random.default_rng(0), np.arange(RATE // 10) / RATE
    warble = 2.3 * np.sin(2 * np.pi * (2500 * times + 9000 * times**2)) * np.hanning(len(times))
    with tempfile.TemporaryDirectory() as scratch:
        sides = []
        for corpus in (first_clips(corpus, 3, 30) for corpus in tables(data)):
            rows, marked = [], corpus.table["speaker"].factorize()[0] % 2
            for clip, is_marked in zip(corpus.clips(), marked, strict=True):
                wave = read(clip).copy()
                start = rng.integers(len(wave) // 5, 3 * len(wave) // 4)
                wave[start : start + len(times)] += is_marked * wave.std() * warble
                rows.append(
                    (
                        str(write_wav(Path(scratch, f"{clip.audio.stem}.wav"), wave / 2)),
                        start / RATE + 0.05,
                    )
                )
            paths, cues = zip(*rows, strict=True)
            sides.append(
                replace(
                    corpus,
                    table=corpus.table.assign(
                        path=paths, dialect=marked.astype(str), cue=list(map(str, cues))
                    ),
                )
            )
        test = sides[1].select(sides[1].table["dialect"] == "1")
        clips = isogloss.explain(isogloss.train(sides[0]), test, label="1").clips
    pairs = zip(clips, test.table["cue"].astype(float), strict=True)
    hits = [abs(clip.peaks[0].time_s - at) <= 0.1 for clip, at in pairs if clip.peaks]
    show(
        "The top peak is within 0.1 s of a planted cue",
        f"{sum(hits)} of {len(clips)}",
        f"{len(clips) - len(hits)} got no answer",
    )


main(faithful, cue)
