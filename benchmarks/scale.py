"""Time and memory for an archive: python benchmarks/scale.py DATA

The corpora are vispeech's 6.2 hours, once and ten times, each time at another speed and cut into
1.2 s rows. The larger has 186,000 rows, as the Austrian corpus has.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import main, run, show, write_wav

import isogloss
from isogloss.audio.decode import read
from isogloss.audio.transforms import Speed
from isogloss.base.threads import parallel

ROWS, ROW_S = 18_600, 1.2


def derive(data, folder, times):
    """One recording for each speaker and speed. Its speakers stay who they were."""
    corpora = [isogloss.read_corpus(data / f"vispeech/{name}.csv") for name in ("train", "test")]
    table = pd.concat([corpus.table for corpus in corpora], ignore_index=True)
    clips = [clip for corpus in corpora for clip in corpus.clips()]

    def rows_of(own):
        wave, (speaker, dialect) = (
            np.concatenate([read(clips[r]) for r in own]),
            table.loc[own[0], ["speaker", "dialect"]],
        )
        rows = []
        for turn in range(times):
            changed = Speed(0.9 + 0.01 * turn)(wave)
            path = write_wav(folder / f"{speaker}-{turn}.wav", changed)
            rows += [
                (path, speaker, dialect, n * ROW_S, (n + 1) * ROW_S)
                for n in range(int(len(changed) / 16_000 / ROW_S))
            ]
        return rows

    rows = [
        row for own in parallel(rows_of, table.groupby("speaker").indices.values()) for row in own
    ]
    derived = pd.DataFrame(rows, columns=["path", "speaker", "dialect", "start", "end"])
    derived.sample(ROWS * times, random_state=0).sort_index().round(2).to_csv(
        folder / "corpus.csv", index=False
    )
    return folder / "corpus.csv"


def measure(data, times, check):
    with tempfile.TemporaryDirectory() as scratch:
        corpus, cache = derive(data, Path(scratch), times), Path(scratch, "cache")
        name = f"{ROWS * times:,} rows, {ROWS * times * ROW_S / 3600:.1f} hours"
        if check:
            done = run("check", corpus, "--json", cache=cache)
            forecast = {
                key: round(value, 1) for key, value in json.loads(done.output)["forecast"].items()
            }
            show(f"{name}: check", f"{done.seconds:.0f} s, {done.peak_mb:.0f} MiB", forecast)
        done = run("train", corpus, "--out", Path(scratch, "model"), cache=cache)
        size = sum(path.stat().st_blocks for path in cache.glob("frames/*/*")) * 512 / 1e9
        show(
            f"{name}: train, cold",
            f"{done.seconds:.0f} s, {done.peak_mb:.0f} MiB",
            f"cache {size:.1f} GB",
        )
        done = run("evaluate", corpus, "--folds", 2, "--json", cache=cache)
        accuracy = json.loads(done.output)["targets"]["dialect"]["speaker"]["accuracy"]
        show(
            f"{name}: evaluate, warm, 2 folds",
            f"{done.seconds:.0f} s, {done.peak_mb:.0f} MiB",
            f"speakers {accuracy:.3f}",
        )


def once(data):
    measure(data, 1, check=True)


def tenfold(data):
    measure(data, 10, check=False)


main(once, tenfold)
