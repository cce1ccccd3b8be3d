"""Interviews put together from single speakers' clips, so that the truth is known."""

import numpy as np
from common import write_wav

import isogloss
from isogloss.audio.clip import RATE
from isogloss.audio.decode import read


def assemble(table, folder, count=20, minutes=10, seed=0):
    """Write the interviews. Gives each file's turns as (start, end, is_informant).

    One interviewer recurs, and talks most in every fourth. Speakers have only a minute or two of
    speech, so their clips repeat.
    """
    rng, corpus = np.random.default_rng(seed), isogloss.read_corpus(table)
    sizes = corpus.table["speaker"].value_counts()
    interviewer, *informants = rng.permutation(sizes.index[sizes >= 10])[: count + 1]
    waves = {
        name: [read(clip) for clip in corpus.select(corpus.table["speaker"] == name).clips()]
        for name in (interviewer, *informants)
    }
    truth = {}
    for number, informant in enumerate(informants):
        tape, turns, at = rng.normal(0, 5e-4, (minutes * 60 + 90) * RATE), [], 0.5
        most_clips = (
            {interviewer: 1, informant: 5} if number % 4 else {interviewer: 4, informant: 2}
        )
        while at < minutes * 60:
            for name in (interviewer, informant):
                for _ in range(rng.integers(most_clips[name]) + 1):
                    wave = waves[name][rng.integers(len(waves[name]))]
                    tape[int(at * RATE) :][: len(wave)] += wave * 0.05 / wave.std()
                    turns.append((at, at + len(wave) / RATE, name == informant))
                    at = turns[-1][1] + rng.uniform(0.1, 0.6)
                at += rng.uniform(-0.4, 0.6)  # some answers start before the question ends
        truth[write_wav(folder / f"{informant}.wav", tape[: int((at + 1) * RATE)])] = turns
    return truth
