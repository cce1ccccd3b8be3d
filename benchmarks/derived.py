"""Corpora of shapes that no setting was chosen on, made from the real ones."""

import numpy as np
import pandas as pd
from common import first_clips, write_table, write_wav

import isogloss
from isogloss.audio.clip import RATE
from isogloss.audio.decode import read
from isogloss.base.threads import parallel


def sample(data, folder, speakers):
    """Four clips of so many speakers of each Vietnamese dialect, with made-up sites."""
    corpus = first_clips(isogloss.read_corpus(data / "vispeech/train.csv"), 4, speakers)
    site = corpus.table["speaker"].factorize()[0] % 30
    area = corpus.table["dialect"].factorize()[0]
    corpus.table[["site", "latitude", "longitude"]] = np.transpose(
        [100 * area + site, 10 + 5 * area + site / 10, 105 + site % 5 / 4]
    )
    return write_table(corpus, folder / "corpus.csv")


def sentences(data, folder, clips):
    corpus = isogloss.read_corpus(data / "commonvoice/de")
    order = corpus.table.groupby("speaker").cumcount().sort_values(kind="stable").index
    return write_table(corpus.select(order[:clips]), folder / "corpus.csv")


def long_files(data, folder):
    """Twelve stereo recordings of ten minutes, at 48 kHz."""
    corpus = isogloss.read_corpus(data / "vispeech/test.csv")
    rows = []
    for dialect, own in corpus.table.groupby("dialect"):
        for speaker in own["speaker"].value_counts().index[:4]:
            clips = corpus.select(corpus.table["speaker"] == speaker).clips()
            wave = np.resize(np.concatenate([read(clip) for clip in clips]), 600 * RATE)
            path = write_wav(folder / f"{speaker}.wav", wave, saved_as=(48_000, "stereo"))
            rows.append((path, speaker, dialect))
    return _table(rows, folder)


def tiny_files(data, folder):
    """5,000 files of half a second."""
    corpus = isogloss.read_corpus(data / "vispeech/test.csv")

    def pieces(row):
        wave, labels = read(clips[row]), corpus.table.loc[row, ["speaker", "dialect"]]
        parts = wave[RATE // 2 :][: 2 * RATE].reshape(4, -1) if len(wave) > 3 * RATE else []
        return [(write_wav(folder / f"{row}-{n}.wav", w), *labels) for n, w in enumerate(parts)]

    clips = corpus.clips()
    return _table(
        [row for own in parallel(pieces, range(len(clips))) for row in own][:5000], folder
    )


def many_classes(data, folder, classes):
    """Two stretches of 3 s from each of 579 readers, whose classes are bands of longitude."""
    table = isogloss.read_corpus(data / "accent-archive/world.csv").table
    band = table["longitude"].rank(method="first").sub(1) * classes // len(table)
    table = table[["path", "speaker"]].assign(dialect=band.map("band {:.0f}".format))
    parts = [table.assign(start=start, end=start + 3) for start in (2, 7)]
    pd.concat(parts).to_csv(folder / "corpus.csv", index=False)
    return folder / "corpus.csv"


def _table(rows, folder):
    table = pd.DataFrame(rows, columns=["path", "speaker", "dialect"])
    table.to_csv(folder / "corpus.csv", index=False)
    return folder / "corpus.csv"
