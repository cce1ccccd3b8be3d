"""Dialect and place from transcripts: python benchmarks/text.py DATA"""

import json
import time

from common import interval, main, run, show
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import isogloss
import isogloss.tasks.evaluate  # so that no time includes an import


def swiss(data):
    train, test = (data / f"swiss-german-text/{name}.csv" for name in ("train", "test"))
    corpora = [isogloss.read_corpus(path, no_speakers=True) for path in (train, test)]
    tables = [corpus.table for corpus in corpora]
    peers = {"SVM": LinearSVC(), "SVM with probabilities": CalibratedClassifierCV(LinearSVC())}
    for name, peer in peers.items():
        start = time.perf_counter()
        ngrams = TfidfVectorizer(analyzer="char", ngram_range=(1, 5), sublinear_tf=True)
        svm = make_pipeline(ngrams, peer).fit(tables[0]["text"], tables[0]["dialect"])
        baseline = f1_score(tables[1]["dialect"], svm.predict(tables[1]["text"]), average="macro")
        took = f"{time.perf_counter() - start:.1f} s"
        show(f"Swiss German, n-gram {name}: macro F1", f"{baseline:.3f}", took)
    start = time.perf_counter()
    isogloss.evaluate(corpora[0], test=corpora[1])
    show("Swiss German, isogloss.evaluate", "", f"{time.perf_counter() - start:.1f} s")
    sides = {
        "dev": ("--split", "part"),
        "test": ("--test", test),
        "test, adapting": ("--test", test, "--adapt"),
    }
    for name, options in sides.items():
        done = run("evaluate", train, "--no-speakers", "--json", *options)
        scores = json.loads(done.output)["targets"]["dialect"]["clip"]
        show(
            f"Swiss German, {name}: macro F1",
            interval(scores, "macro_f1"),
            f"{done.seconds:.0f} s, {done.peak_mb:.0f} MiB",
        )


def bert(data):
    """`satla` on given text, small enough for a CPU. It needs the `neural` extra."""
    corpus = isogloss.read_corpus(data / "swiss-german-text/train.csv", no_speakers=True)
    corpus = corpus.select(corpus.table.index % 5 == 0)
    recipe = {
        "base": "satla",
        "encoder": {"layers": [4]},
        "training": {"learning_rate": 2e-4, "epochs": 2},
    }
    for name, own in (("satla, 4 layers, 2 epochs", recipe), ("text", "text")):
        scores = isogloss.evaluate(corpus, own, split="part").summary.targets["dialect"]["clip"]
        show(f"A fifth of Swiss German, dev, {name}", interval(scores, "macro_f1"))


def norwegian(data):
    done = run("evaluate", data / "norwegian-text/corpus.csv", "--split", "site", "--json")
    area, place = (
        json.loads(done.output)["targets"][t]["speaker"] for t in ("dialect", "coordinates")
    )
    show(
        "Norwegian: speakers' area",
        interval(area, "accuracy"),
        f"{done.seconds:.0f} s, {done.peak_mb:.0f} MiB",
    )
    show(
        "Norwegian: mean error in km",
        interval(place, "mean_km"),
        f"the centre: {place['baseline_km']:.0f}; coverage {place['coverage']:.3f}",
    )


main(swiss, bert, norwegian)
