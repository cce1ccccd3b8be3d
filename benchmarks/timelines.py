"""Changes of dialect along a recording: python benchmarks/timelines.py DATA

Each recording joins real clips, so its changes are cleaner than those of a conversation.
"""

import tempfile
from itertools import accumulate
from pathlib import Path

import numpy as np
from common import main, show, write_wav

import isogloss
from isogloss.audio.clip import RATE
from isogloss.audio.decode import read

TURN_S, ALONE_S, COUNT = 15, 45, 24


def recordings(corpus, folder):
    """Of three speakers of three dialects in turn, and of one speaker. Each with its changes."""
    rng, tapes = np.random.default_rng(0), {}
    for (dialect, _), rows in corpus.table.groupby(["dialect", "speaker"]).indices.items():
        tapes.setdefault(dialect, []).append(corpus.select(rows).clips())

    def speech(clips, seconds):
        waves = []
        for clip in clips:
            if sum(map(len, waves)) < seconds * RATE:
                waves.append(read(clip))
        return np.concatenate(waves)

    for number in range(COUNT):
        speakers = [tapes[name][number % len(tapes[name])] for name in rng.permutation(list(tapes))]
        turns = [speech(clips, TURN_S) for clips in speakers]
        changes = [end / RATE for end in accumulate(map(len, turns[:-1]))]
        yield write_wav(Path(folder, f"{number}.wav"), np.concatenate(turns)), changes
        yield write_wav(Path(folder, f"{number}-alone.wav"), speech(speakers[0], ALONE_S)), []


def changes(data):
    model, found, extra, whole = isogloss.train(data / "vispeech/train.csv"), [], 0, []
    with tempfile.TemporaryDirectory() as scratch:
        made = list(recordings(isogloss.read_corpus(data / "vispeech/test.csv"), scratch))
        spans = isogloss.timeline(model, [path for path, _ in made])
    for path, truth in made:
        cuts = spans["start"][spans["path"] == str(path)].to_numpy()[1:]
        found += [np.abs(cuts - at).min(initial=99) <= 3 for at in truth]
        extra += sum(np.abs(np.subtract(truth, at)).min() > 3 for at in cuts) if truth else 0
        whole += [] if truth else [not len(cuts)]
    show("Changes found within 3 s; other cuts", f"{sum(found)} of {len(found)}; {extra}")
    show("Single speakers in one span", f"{sum(whole)} of {len(whole)}")


if __name__ == "__main__":
    main(changes)
