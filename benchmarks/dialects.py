"""Accuracy, calibration and abstention: python benchmarks/dialects.py DATA"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import last_layer_means, main, show, write_wav
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import isogloss
from isogloss.audio.clip import RATE
from isogloss.audio.decode import read, resample
from isogloss.recipe.settings import Augment, EncoderSettings


def tables(data):
    return [isogloss.read_corpus(data / f"vispeech/{name}.csv") for name in ("train", "test")]


def clip_scores(*arguments, **options):
    return isogloss.evaluate(*arguments, **options).summary.targets["dialect"]["clip"]


def vispeech(data):
    train, test = tables(data)
    svm = make_pipeline(StandardScaler(), SVC()).fit(
        last_layer_means(train), train.table["dialect"]
    )
    baseline = svm.score(last_layer_means(test), test.table["dialect"])
    levels = isogloss.evaluate(train, test=test).summary.targets["dialect"]
    for level in ("clip", "speaker"):
        low, high = levels[level]["intervals"]["accuracy"]
        show(
            f"vispeech, {level} accuracy",
            f"{levels[level]['accuracy']:.3f} ({low:.3f} to {high:.3f})",
            f"last layer's mean, SVM: {baseline:.3f}" * (level == "clip"),
        )
        show(f"vispeech, {level} calibration error", f"{levels[level]['ece']:.3f}")


def telephone(data):
    train, test = tables(data)
    with tempfile.TemporaryDirectory() as scratch:
        paths = [
            str(write_wav(Path(scratch, f"{n}.wav"), resample(read(clip), RATE, 8000), 8000))
            for n, clip in enumerate(test.clips())
        ]
        narrow = replace(test, table=test.table.assign(path=paths))
        losses = [
            100
            * (
                clip_scores(train, recipe, test=test)["accuracy"]
                - clip_scores(train, recipe, test=narrow)["accuracy"]
            )
            for recipe in (
                isogloss.Recipe(),
                isogloss.Recipe(augment=Augment(narrowband=0, telephone=0)),
            )
        ]
    show(
        "vispeech, points lost at 8 kHz", f"{losses[0]:.1f}", f"without the copies: {losses[1]:.1f}"
    )


def accents(data):
    corpus = isogloss.read_corpus(data / "accent-archive/ten-accents.csv")
    result = isogloss.evaluate(corpus, targets="dialect", split="site")
    features, labels, folds = (
        last_layer_means(corpus),
        corpus.table["dialect"],
        result.predictions["fold"],
    )
    ridge = make_pipeline(
        StandardScaler(), RidgeClassifierCV(np.logspace(0, 4, 9), class_weight="balanced")
    )
    right = sum(
        (
            ridge.fit(features[folds != f], labels[folds != f]).predict(features[folds == f])
            == labels[folds == f]
        ).sum()
        for f in folds.unique()
    )
    scores = result.summary.targets["dialect"]["clip"]
    show(
        "ten-accents, accuracy and balanced",
        f"{scores['accuracy']:.3f}, {scores['balanced_accuracy']:.3f}",
        f"last layer's mean, ridge: {right / len(labels):.3f}",
    )


def unfamiliar(data):
    def share(model, paths):
        return f"{np.mean([p.status == 'unfamiliar' for p in model.predict_files(paths)]):.3f}"

    train, test = tables(data)
    model = isogloss.train(train)
    show(
        "Vietnamese model: German clips unfamiliar",
        share(model, list(data.glob("commonvoice/de/clips/*"))),
    )
    show("Vietnamese model: unseen Vietnamese clips unfamiliar", share(model, test.table["path"]))
    world, narrow = (
        isogloss.read_corpus(data / f"accent-archive/{name}.csv")
        for name in ("world", "narrowband")
    )
    show(
        "world.csv model: narrowband.csv unfamiliar",
        share(isogloss.train(world), narrow.table["path"]),
    )


def variants(data):
    train, test = tables(data)
    recipes = {
        "default": None,
        "float32": isogloss.Recipe(encoder=EncoderSettings(int8=False)),
        "fast": "fast",
    }
    for name, recipe in recipes.items():
        inside = clip_scores(train, recipe, monte_carlo=60)["accuracy"]
        show(
            f"vispeech, {name}: clip accuracy",
            f"{clip_scores(train, recipe, test=test)['accuracy']:.3f} on test.csv",
            f"{inside:.3f} within train.csv",
        )


main(vispeech, telephone, accents, unfamiliar, variants)
