"""What each augmentation gains, for its time: python benchmarks/augmentation.py DATA

It chooses the default, so it uses vispeech/train.csv alone: a quarter of its speakers test.
"""

import os
import tempfile
import time
from dataclasses import replace

import numpy as np
from common import main, show
from isogloss.models.trainer import Trainer

import isogloss
from isogloss.audio.transforms import Noise, Telephone
from isogloss.encoders.cache import FrameCache
from isogloss.encoders.encoder import Encoder
from isogloss.evaluation.answers import answer
from isogloss.evaluation.splits import k_fold, shuffled_groups, strata_of
from isogloss.models.material import Material
from isogloss.models.recipe import Augment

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
    with FrameCache(Encoder.build(isogloss.Recipe().encoder)) as cache:
        clean = Material.encode(table, corpus.clips(), cache)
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
            Material.encode(test.table, [replace(c, **change) for c in test.clips()], cache)
            for change in changes
        ]

        def accuracies(material, rows, recipe, tests):
            trainer = Trainer(material, rows, ["dialect"], recipe)
            model = {"dialect": trainer.readers([trainer.fit("dialect", rows, groups)])[0]}
            for heard in tests:
                (found,) = answer(heard, trainer.pooling, [model], [np.ones(len(test), bool)])
                found = found[found["level"] == "clip"]
                yield np.mean(found["dialect_predicted"] == truth[trial.test][found["row"]])

        show(
            f"Clip accuracy on {len(test)} clips",
            "ten, all, 5 dB, G.711",
            "copies",
        )
        for name, shares in TRIED.items():
            recipe = isogloss.Recipe(augment=Augment(**shares))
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
    encoder = Encoder.build(isogloss.Recipe().encoder)
    with tempfile.TemporaryDirectory() as os.environ["ISOGLOSS_CACHE"]:
        start = time.perf_counter()
        material = Material.encode(corpus.table, corpus.clips(), FrameCache(encoder))
        plain = time.perf_counter() - start
        for name, shares in TRIED.items():
            if name != "default":  # "none" comes first, so the excerpts are in the cache
                start = time.perf_counter()
                material.with_copies(material.usable, isogloss.Recipe(augment=Augment(**shares)))
                show(
                    f"{name}: time added to encoding",
                    f"{(time.perf_counter() - start) / plain:.0%}",
                )


main(gains, costs)
