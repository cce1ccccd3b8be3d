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
from isogloss.corpus.splits import Split, k_fold, shuffled_groups, strata_of
from isogloss.evaluation.answers import answer
from isogloss.features.cache import ClipCache
from isogloss.features.extractor import FeatureExtractor
from isogloss.features.feature_set import FeatureSet, extracting
from isogloss.model.fitting import fit
from isogloss.recipe.reading import read_recipe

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
    with extracting(corpus, read_recipe()) as clean:
        groups, strata = clean.groups("speaker"), strata_of(table, ["dialect"])
        split = k_fold(groups, strata, 4, seed=0)[0]
        members = shuffled_groups(
            groups[split.train], strata[split.train], np.random.default_rng(0)
        )
        tens = [
            np.isin(groups, np.concatenate([m[at : at + 10] for m in members]))
            for at in range(0, 50, 10)
        ]
        test = corpus.select(split.test)
        changes = [
            {},
            {"transforms": (Noise(5),)},
            {"transforms": (Telephone(),), "most_speech_s": 3},
        ]
        tests = [
            clean.of_other_clips(test.table, [replace(c, **change) for c in test.clips()])
            for change in changes
        ]

        def accuracies(features, rows, recipe, tests):
            ((model,),) = fit(features, ["dialect"], recipe, [Split(rows, split.test)])
            for heard in tests:
                (found,) = answer(heard, model.embedder, [model.heads], [np.ones(len(test), bool)])
                found = found[found["level"] == "clip"]
                yield np.mean(found["dialect_predicted"] == truth[split.test][found["row"]])

        show(
            f"Clip accuracy on {len(test)} clips",
            "ten, all, 5 dB, G.711",
            "copies",
        )
        for name, shares in TRIED.items():
            recipe = read_recipe({"augment": shares})
            features = clean.with_copies(split.train, recipe)
            few = np.mean([next(accuracies(features, rows, recipe, tests)) for rows in tens])
            scores = [few, *accuracies(features, split.train, recipe, tests)]
            show(
                name,
                ", ".join(f"{score:.3f}" for score in scores),
                len(features.copies),
            )


def costs(data):
    corpus = isogloss.read_corpus(data / "vispeech/train.csv")
    corpus = corpus.select(np.arange(400))
    extractor = FeatureExtractor.build(read_recipe())
    with tempfile.TemporaryDirectory() as os.environ["ISOGLOSS_CACHE"]:
        start = time.perf_counter()
        features = FeatureSet.of_audio(corpus.table, corpus.clips(), ClipCache(extractor))
        plain = time.perf_counter() - start
        for name, shares in TRIED.items():
            if name != "default":  # "none" comes first, so the excerpts are in the cache
                start = time.perf_counter()
                features.with_copies(features.usable, read_recipe({"augment": shares}))
                show(
                    f"{name}: time added to encoding",
                    f"{(time.perf_counter() - start) / plain:.0%}",
                )


main(gains, costs)
