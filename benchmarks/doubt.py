"""Rooms, crowds, unlearned accents, leaks and markers: python benchmarks/doubt.py DATA

The variable RECIPE names another recipe for `surroundings`, `two_speakers` and `unlearned`.
"""

import os
import tempfile
from dataclasses import replace
from functools import cache
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from common import first_clips, main, show, write_wav
from scipy.signal import fftconvolve
from sklearn.metrics import roc_auc_score

import isogloss
from isogloss.audio.clip import RATE, Clip
from isogloss.audio.decode import read
from isogloss.heads.familiarity import MIN_FAMILIARITY

DEALS = 20
RECIPE = os.environ.get("RECIPE")


@cache
def vietnamese(data):
    return isogloss.train(data / "vispeech/train.csv", RECIPE)


def relabelled(corpus, **columns):
    return replace(corpus, table=corpus.table.assign(**columns))


def surroundings(data):
    """Every third test clip, with the three rooms, or the three crowds at 10 dB, in turn."""
    test = isogloss.read_corpus(data / "vispeech/test.csv")
    test = test.select(np.arange(0, len(test), 3))
    waves = [read(clip) for clip in test.clips()]
    rooms, crowds = (
        cycle([read(Clip(path)) for path in sorted((data / "acoustics" / kind).iterdir())])
        for kind in ("rooms", "noise")
    )

    def in_room(wave):
        heard = fftconvolve(wave, next(rooms))[: len(wave)]
        return heard * wave.std() / heard.std()

    def in_crowd(wave):
        noise = np.resize(next(crowds)[len(wave) % RATE :], len(wave))
        return wave + noise * wave.std() / noise.std() / 10**0.5

    for name, change in ("clean", np.asarray), ("rooms", in_room), ("crowds", in_crowd):
        found = vietnamese(data).predict(list(map(change, waves)), RATE, min_familiarity=0)
        answers = pd.DataFrame(
            (p["dialect"].label == truth, max(p["dialect"].probabilities.values()), p.familiarity)
            if p.status == "ok"
            else (False, 1 / 3, 0)
            for p, truth in zip(found, test.table["dialect"], strict=True)
        ).set_axis(["right", "sure", "familiarity"], axis=1)
        gaps = (
            (answers["right"] - answers["sure"]).groupby((answers["sure"] * 10).astype(int)).sum()
        )
        answered = answers["familiarity"] >= MIN_FAMILIARITY
        show(
            f"{name}: accuracy on all {len(answers)}, and on those answered",
            f"{answers['right'].mean():.3f}, {answers['right'][answered].mean():.3f}",
            f"answered {answered.mean():.3f}, ECE {gaps.abs().sum() / len(found):.3f}",
        )


def two_speakers(data):
    """Ten seconds each of a northern and a southern test speaker, against twenty of one."""
    test, tapes = isogloss.read_corpus(data / "vispeech/test.csv"), {}
    for (dialect, _), rows in test.table.groupby(["dialect", "speaker"]).indices.items():
        tape = np.concatenate([read(clip) for clip in test.select(rows[:8]).clips()])
        if len(tape) >= 20 * RATE:
            tapes.setdefault(dialect, []).append(tape[: 20 * RATE])
    _, north, south = tapes.values()
    pairs = [np.append(a[: 10 * RATE], b[: 10 * RATE]) for a, b in zip(north, south, strict=False)]
    for name, waves in (
        ("pairs", pairs),
        ("one speaker", [w for own in tapes.values() for w in own]),
    ):
        found = vietnamese(data).predict(waves, RATE, min_familiarity=0)
        sure = sum(max(p["dialect"].probabilities.values()) >= 0.8 for p in found)
        told = sum(bool(p.caveats) for p in found)
        show(f"{name}: said to disagree; one label at 80%", f"{told} and {sure} of {len(found)}")


def unlearned(data):
    """Each accent is left out in turn, with a fifth of the other accents' speakers."""
    corpus, rows = isogloss.read_corpus(data / "accent-archive/ten-accents.csv"), []
    table = corpus.table
    for turn, accent in enumerate(sorted(table["dialect"].unique())):
        is_new = table["dialect"] == accent
        tested = is_new | (table.groupby("dialect").cumcount() % 5 == turn % 5)
        model = isogloss.train(corpus.select(~tested), RECIPE, targets="dialect")
        found = model.predict_speakers(corpus.select(tested), min_familiarity=0)
        degrees, new = np.array([p.familiarity for p in found]), is_new[tested].to_numpy()
        flagged = degrees < MIN_FAMILIARITY
        caught = (degrees[new] < np.quantile(degrees[~new], 0.05)).mean()
        rows.append(
            (roc_auc_score(new, -degrees), caught, flagged[new].mean(), flagged[~new].mean())
        )
    auc, caught, new, known = np.mean(rows, axis=0)
    show("AUC; its speakers flagged at 5% false alarms", f"{auc:.3f}; {caught:.3f}")
    show("Flagged by default: its speakers; the others", f"{new:.3f}; {known:.3f}")


def leaks(data):
    corpus = isogloss.read_corpus(data / "accent-archive/ten-accents.csv")
    once = corpus.table[corpus.table["dialect"] == "arabic"][:40][["path", "speaker"]]
    once = once.assign(start=0, end=12)
    spans = once.assign(speaker=once["speaker"] + "b", start=2, end=14)
    coins = [np.random.default_rng(seed).permutation(["heads", "tails"] * 20) for seed in range(5)]
    with tempfile.TemporaryDirectory() as scratch:
        clips = enumerate(isogloss.read_corpus(spans).clips())
        paths = [write_wav(Path(scratch, f"{n}.wav"), read(clip) / 4) for n, clip in clips]
        copies = spans.assign(path=paths, start=0, end=None)
        for name, more in ("no copy", []), ("overlaps", [spans]), ("trimmed copies", [copies]):
            tables = (pd.concat(t.assign(dialect=coin) for t in (once, *more)) for coin in coins)
            scores = [isogloss.evaluate(t, folds=5).scores["accuracy"].iat[0] for t in tables]
            show(f"Five coins' labels, with {name}", f"{np.mean(scores):.3f}", np.round(scores, 2))
    corpus = isogloss.read_corpus(data / "vispeech/train.csv")
    enough = corpus.table.groupby("speaker")["path"].transform("size") >= 8
    corpus = first_clips(corpus.select(enough), 8, 10)
    for name, ids in ("speakers' ids", "speaker"), ("an id for each clip", "path"):
        scores = isogloss.evaluate(relabelled(corpus, speaker=corpus.table[ids])).scores
        show(f"240 clips of 30 speakers, with {name}", f"{scores['accuracy'].iat[0]:.3f}")


def markers(data):
    corpus = isogloss.read_corpus(data / "dutch-words/corpus.csv")
    labels, found = corpus.table.groupby("site")["dialect"].first(), []
    for deal in range(DEALS + 1):
        dealt = np.random.default_rng(deal).permutation(labels) if deal else labels
        own = relabelled(corpus, dialect=corpus.table["site"].map(pd.Series(dealt, labels.index)))
        explanation = isogloss.explain(isogloss.train(own, targets="dialect"), own, recogniser=None)
        found.append((len(explanation.markers), len(explanation.units)))
        show(f"deal {deal}" if deal else "true labels", "{} markers, {} sounds".format(*found[-1]))
    show("Deals with none of either", f"{found[1:].count((0, 0))} of {DEALS}")


main(surroundings, two_speakers, unlearned, leaks, markers)
