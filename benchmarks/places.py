"""Maps and regions: python benchmarks/places.py DATA"""

import numpy as np
from common import main, show

import isogloss
from isogloss.audio.clip import RATE
from isogloss.audio.decode import read
from isogloss.base.sphere import distances_km, paired_km, to_vectors

CORPORA = ("dutch-words/corpus.csv", "accent-archive/world.csv", "frisian/corpus.csv")


def errors(data):
    for name in CORPORA:
        corpus = isogloss.read_corpus(data / name)
        for method in ("map", "regression", "sites"):
            result = isogloss.evaluate(
                corpus, isogloss.Recipe(places=method), targets="coordinates"
            )
            scores = result.summary.targets["coordinates"]["speaker"]
            low, high = scores["intervals"]["mean_km"]
            show(
                f"{name}, {method}: mean (interval), median km",
                f"{scores['mean_km']:.1f} ({low:.0f} to {high:.0f}), {scores['median_km']:.1f}",
                f"centre {scores['baseline_km']:.1f}, beaten: {scores['beats_baseline']}; "
                f"coverage {scores['coverage']:.3f}, median area {scores['median_area_km2']:,.0f} "
                "km²",
            )


def seeds(data):
    """With 106 speakers, the deal of the folds alone moves the score."""
    result = isogloss.evaluate(data / CORPORA[0], targets="coordinates", seeds=5)
    runs = result.summary.targets["coordinates"]["speaker"]["runs"]["mean_km"]
    each = ", ".join(f"{km:.1f}" for km in runs["values"])
    show(f"{CORPORA[0]}, map: mean km over five seeds", f"{runs['mean']:.1f}", each)


def two_homes(data):
    """Join unseen speakers from far apart, each of whom is placed well alone."""
    for name, far_km in zip(CORPORA, (150, 5000), strict=False):
        corpus = isogloss.read_corpus(data / name)
        unseen = corpus.table["site"].isin(sorted(set(corpus.table["site"]))[::4])
        model, test = (
            isogloss.train(corpus.select(~unseen), targets="coordinates"),
            corpus.select(unseen),
        )

        def near(wave, homes, model=model, far_km=far_km):
            place = model.predict(wave, RATE)["coordinates"]
            if place is None:
                return np.zeros(len(homes))
            sites = to_vectors([(site.latitude, site.longitude) for site in place.sites])
            return (distances_km(np.array(homes), sites) < far_km / 3) @ [
                s.probability for s in place.sites
            ]

        speakers = []
        for rows in test.table.groupby("speaker").indices.values():
            own = test.select(rows)
            wave = np.concatenate([np.pad(read(clip), RATE // 2) for clip in own.clips()])[
                : 20 * RATE
            ]
            home = to_vectors(own.table[["latitude", "longitude"]].iloc[0])
            if near(wave, [home])[0] > 0.5:
                speakers.append((wave / wave.std() / 20, home))
        pairs = [
            (a, b)
            for n, a in enumerate(speakers)
            for b in speakers[:n]
            if paired_km(a[1], b[1]) > far_km
        ]
        chosen = np.random.default_rng(0).permutation(len(pairs))[:40]
        lesser = np.array(
            [near(np.append(a[0], b[0]), [a[1], b[1]]).min() for a, b in (pairs[n] for n in chosen)]
        )
        show(
            f"{name}: {len(lesser)} pairs, both homes get 10% or more",
            f"{(lesser >= 0.1).mean():.2f}",
            f"the lesser home's median share: {np.median(lesser):.2f}",
        )


main(errors, seeds, two_homes)
