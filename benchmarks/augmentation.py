"""What each augmentation gains, for its time: python benchmarks/augmentation.py DATA

It chooses the default, so it uses vispeech/train.csv alone: a quarter of its speakers test.
"""

import os
import tempfile
import time
from dataclasses import replace

import numpy as np
from common import main, show

import isogloss
from isogloss.audio.transforms import Noise, Telephone
from isogloss.corpus.groups import shuffled_groups
from isogloss.encoders.cache import ClipCache
from isogloss.evaluation.answers import answer
from isogloss.evaluation.splits import k_fold, strata_of
from isogloss.models.learning import learn
from isogloss.models.lessons import Lesson
from isogloss.models.listening import build_listener, listening
from isogloss.models.material import Material
from isogloss.models.recipe import read_recipe

NONE = {"narrowband": 0.0, "telephone": 0.0, "noise": 0.0}
TRIED = {
    "none": NONE,
    **{
        kind: NONE | {kind: 0.1}
        for kind in ("narrowband", "telephone", "noise", "speed", "masks", "voices")
    },
    "default": {},
}


def gains(data):
    corpus = isogloss.read_corpus(data / "vispeech/train.csv")
    table, truth = corpus.table, corpus.table["dialect"].to_numpy()
    with listening(corpus, read_recipe()) as clean:
        groups, strata = clean.groups("speaker"), strata_of(table, ["dialect"])
        trial = k_fold(groups, strata, 4, seed=0)[0]
        members = shuffled_groups(
            groups[trial.train], strata[trial.train], np.random.default_rng(0)
        )
        tens = [
            np.isin(groups, np.concatenate([m[at : at + 10] for m in members]))
            for at in range(0, 50, 10)
        ]
        test = corpus.select(trial.test)
        changes = [
            {},
            {"transforms": (Noise(5),)},
            {"transforms": (Telephone(),), "most_speech_s": 3},
        ]
        tests = [
            clean.of_other_clips(test.table, [replace(c, **change) for c in test.clips()])
            for change in changes
        ]

        def accuracies(material, rows, recipe, tests):
            ((model,),) = learn(material, ["dialect"], recipe, [Lesson(rows, {"dialect": groups})])
            for heard in tests:
                (found,) = answer(heard, model.pooling, [model.readers], [np.ones(len(test), bool)])
                found = found[found["level"] == "clip"]
                yield np.mean(found["dialect_predicted"] == truth[trial.test][found["row"]])

        show(
            f"Clip accuracy on {len(test)} clips",
            "ten, all, 5 dB, G.711",
            "copies",
        )
        for name, shares in TRIED.items():
            recipe = read_recipe({"augment": shares})
            material = clean.with_copies(trial.train, recipe)
            few = np.mean([next(accuracies(material, rows, recipe, tests)) for rows in tens])
            scores = [few, *accuracies(material, trial.train, recipe, tests)]
            show(
                name,
                ", ".join(f"{score:.3f}" for score in scores),
                len(material.copies),
            )


def costs(data):
    corpus = isogloss.read_corpus(data / "vispeech/train.csv")
    corpus = corpus.select(np.arange(400))
    listener = build_listener(read_recipe())
    with tempfile.TemporaryDirectory() as os.environ["ISOGLOSS_CACHE"]:
        start = time.perf_counter()
        material = Material.of_audio(corpus.table, corpus.clips(), ClipCache(listener))
        plain = time.perf_counter() - start
        for name, shares in TRIED.items():
            if name != "default":  # "none" comes first, so the excerpts are in the cache
                start = time.perf_counter()
                material.with_copies(material.usable, read_recipe({"augment": shares}))
                show(
                    f"{name}: time added to encoding",
                    f"{(time.perf_counter() - start) / plain:.0%}",
                )


main(gains, costs)
