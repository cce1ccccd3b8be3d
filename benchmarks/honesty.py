"""False alarms of the tests and the audit: python benchmarks/honesty.py DATA"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from common import main, show, write_wav

import isogloss
from isogloss.audio.clip import RATE
from isogloss.audio.decode import read, resample
from isogloss.audio.silero import silero_vad
from isogloss.base.threads import parallel
from isogloss.corpus.audit import audit
from isogloss.corpus.duplicates import find_originals
from isogloss.evaluation.comparison import compare_clips
from isogloss.evaluation.engine import Engine
from isogloss.evaluation.plan import Plan
from isogloss.features.feature_set import extracting
from isogloss.recipe.reading import read_recipe


def equal_models(_):
    """Two equally good models. Each is good or bad at a speaker in its own way."""
    rng = np.random.default_rng(0)
    for speakers in (5, 10, 30, 100):
        alarms = []
        for _ in range(600):
            group = np.tile(np.repeat(np.arange(speakers), rng.integers(1, 25, speakers)), 2)
            side = np.arange(len(group)) * 2 // len(group)
            skill = (
                1.5
                + rng.normal(0, 1, speakers)[group]
                + rng.normal(0, 0.8, (2, speakers))[side, group]
            )
            right = rng.random(len(group)) < 1 / (1 + np.exp(-skill))
            pair = pd.DataFrame(
                {
                    "group": group,
                    "side": side,
                    "run": 0,
                    "clip": 0,
                    "label": "a",
                    "label_predicted": np.where(right, "a", "b"),
                }
            )
            alarms.append(compare_clips(pair, "label")["p"] < 0.05)
        show(
            f"compare finds a difference between equals, {speakers} speakers",
            f"{np.mean(alarms):.3f}",
        )


def conditions(data):
    corpus, detector = (
        isogloss.read_corpus(data / "accent-archive/ten-accents.csv"),
        silero_vad(),
    )
    table, clips = corpus.table, corpus.clips()
    heard = list(parallel(detector.inspect, clips))

    def alarm(table, heard):
        return next(
            (
                f.message
                for f in audit(table, heard, ["dialect"], find_originals(heard))
                if f.kind == "recording-conditions"
            ),
            "",
        )

    with tempfile.TemporaryDirectory() as scratch:

        def narrow(n):
            path = write_wav(Path(scratch, f"{n}.wav"), resample(read(clips[n]), RATE, 8000), 8000)
            return detector.inspect(replace(clips[n], audio=path))

        narrowed = list(parallel(narrow, range(len(clips))))
    named = [
        f"{label}, mostly by bandwidth"
        in alarm(table, np.where(table["dialect"] == label, narrowed, heard))
        for label in table["dialect"].unique()
    ]
    show("ten-accents: a class cut off at 4 kHz is named", f"{sum(named)} of {len(named)}")
    rng = np.random.default_rng(0)
    dealt = [
        alarm(table.assign(dialect=rng.permutation(table["dialect"])), heard) for _ in range(100)
    ]
    show(
        "ten-accents: alarms with labels dealt at random",
        f"{sum(map(bool, dealt))} of {len(dealt)}",
    )


def shared_units(data):
    """The same Monte Carlo runs, with one inventory and with one fitted for each run."""
    for name, runs in (("vispeech/train.csv", 15), ("dutch-words/corpus.csv", 40)):
        corpus, recipe = isogloss.read_corpus(data / name), read_recipe()
        plan = Plan.make(corpus, None, ["dialect"], None, 10, 1, runs)
        with extracting(corpus, recipe) as heard:
            features = heard.with_copies(plan.training, recipe)
            engine, splits = Engine(features, ["dialect"], recipe), plan.splits(features, 0)
            scores = []
            for answers in (engine.run_sharing_units(splits), engine.run(splits)):
                clips = answers[answers["level"] == "clip"]
                scores.append(
                    np.mean(
                        clips["dialect_predicted"].to_numpy()
                        == corpus.table["dialect"].to_numpy()[clips["row"]]
                    )
                )
        show(
            f"{name}: clip accuracy of {runs} runs, units shared",
            f"{scores[0]:.4f}",
            f"fitted for each run: {scores[1]:.4f}",
        )


main(equal_models, conditions, shared_units)
