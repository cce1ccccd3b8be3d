"""Atlases against transcriptions, places and listeners: python benchmarks/atlases.py DATA"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from common import interval, main, run, show
from sklearn.metrics import adjusted_rand_score

import isogloss
from isogloss.dialectometry.tapes import cut_tapes, read_items


def dutch(data):
    """Every second site chose the settings. The rest are reported, and then all."""
    corpus = isogloss.read_corpus(data / "dutch-words/items.csv")
    theirs = pd.read_csv(data / "dutch-words/transcription-distances.tsv", sep="\t", index_col=0)
    for smoothing in (0.4, 0):
        atlas = isogloss.distances(corpus, clusters=4, smoothing=smoothing)
        names, truth = atlas.sites.index, corpus.table.groupby("site")["dialect"].first()
        for part, own in (
            ("other sites", np.arange(1, len(names), 2)),
            ("all", np.arange(len(names))),
        ):
            pairs = atlas.pairs[atlas.pairs["a"].isin(own) & atlas.pairs["b"].isin(own)]
            transcribed = theirs.loc[names, names].to_numpy()[pairs["a"], pairs["b"]]
            r = (
                np.corrcoef(pairs["distance"], other)[0, 1]
                for other in (transcribed, np.log(pairs["km"]))
            )
            rand = adjusted_rand_score(truth[names[own]], atlas.areas.clusters[own])
            show(
                f"Smoothing {smoothing}, {part}: r, r with log km, Rand",
                "{:.3f}, {:.3f}, {:.3f}".format(*r, rand),
            )


def _with_ratings(corpus, **options):
    found = isogloss.distances(corpus, reference="role=reference", **options).reference
    ratings = pd.to_numeric(corpus.table.set_index("speaker")["rating"], errors="coerce")
    return f"{found.set_index('speaker')['distance'].corr(ratings):.3f}"


def rated(data):
    corpus = isogloss.read_corpus(data / "accent-archive/rated.csv")
    show("r with listeners' ratings, pooled", _with_ratings(corpus))
    show(
        "With the item `paragraph`",
        _with_ratings(replace(corpus, table=corpus.table.assign(item="paragraph"))),
    )


def tapes(data):
    """The rated speakers and ten of the reference, cut into the paragraph's words."""
    corpus, passage = (
        isogloss.read_corpus(data / "accent-archive/rated.csv"),
        data / "accent-archive/paragraph.txt",
    )
    roles = corpus.table["role"]
    corpus = corpus.select((roles == "rated") | (roles.groupby(roles).cumcount() < 10))
    show(
        "r with listeners' ratings, word by word",
        _with_ratings(corpus, items=passage, language="en"),
    )


def cuts(data):
    """Against the model-labelled times of wav2vec2-base, in 12 readings."""
    corpus = isogloss.read_corpus(data / "accent-archive/rated.csv")
    corpus, gaps = corpus.select(np.arange(0, len(corpus), 14)), []
    found = cut_tapes(corpus, read_items(data / "accent-archive/paragraph.txt"), "en")
    for row, heard in enumerate(isogloss.transcribe(corpus, "facebook/wav2vec2-base-960h")):
        own, texts = (
            found[found["row"] == row].set_index("item"),
            [w.text.lower() for w in heard.words],
        )
        for word, text in zip(heard.words, texts, strict=True):
            if texts.count(text) == 1 and text in own.index and f"{text} (2)" not in own.index:
                gaps.append(
                    own.loc[text, ["start", "end"]].to_numpy(float) - (word.start_s, word.end_s)
                )
    within = (np.abs(np.mean(gaps, axis=1)) < 0.1).mean()
    show(
        f"{len(gaps)} words: median gap of starts and ends",
        str(np.median(gaps, axis=0).round(3)),
        f"middles within 0.1 s: {within:.0%}",
    )


def placing(data):
    scores = isogloss.evaluate(data / "atlases/Dutch613.txt").summary.targets["coordinates"][
        "speaker"
    ]
    show(
        "Dutch613: km to a held-out site",
        interval(scores, "mean_km"),
        f"coverage {scores['coverage']:.3f}",
    )


def times(data):
    for name in ("dutch-words/items.csv", "atlases/Dutch613.txt"):
        with tempfile.TemporaryDirectory() as scratch:
            run(
                "distances",
                data / "frisian/corpus.csv",
                "--out",
                Path(scratch, "first"),
                cache=scratch,
            )
            done = run("distances", data / name, "--out", Path(scratch, "atlas"), cache=scratch)
        show(f"{name}, cold", f"{done.seconds:.1f} s, {done.peak_mb:.0f} MiB")


main(dutch, rated, tapes, cuts, placing, times)
