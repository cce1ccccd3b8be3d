"""Diarization, and the choice of the informant: python benchmarks/interviews.py DATA"""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from assembled import assemble
from common import main, run, show
from reference import speakers_words
from scipy.optimize import linear_sum_assignment

import isogloss
from isogloss.audio.clip import RATE, Clip
from isogloss.audio.decode import read
from isogloss.corpus.annotations import read_tiers
from isogloss.diarization.interviews import interviews_in, sample_embeddings

STEP_S = 0.01


def diarize(clip):
    """Each recording alone, with no help from the others."""
    return interviews_in([clip], sample_embeddings(()))[0].voices.turns


def activity(spans, length_s):
    active = np.zeros(int(length_s / STEP_S), bool)
    for start, end, *_ in spans:
        active[round(start / STEP_S) : round(end / STEP_S)] = True
    return active


def errors(reference, found):
    """Seconds of speech, confusion, misses and false alarms. No collar, and overlap counts."""
    true, said = (np.array([activity(s, 60) for s in v or [[]]], float) for v in (reference, found))
    shared = true @ said.T
    right = shared[linear_sum_assignment(-shared)].sum()
    true, said = true.sum(axis=0), said.sum(axis=0)
    confused = np.minimum(true, said).sum() - right
    return np.array(
        [true.sum(), confused, (true - said).clip(0).sum(), (said - true).clip(0).sum()]
    )


def conversations(data):
    totals = {"two speakers": 0, "all": 0}
    for path in sorted((data / "conversations").glob("*.flac")):
        reference = [tier.turns for tier in read_tiers(path.with_suffix(".rttm"))]
        found = diarize(Clip(path))
        counts = errors(reference, found)
        show(
            f"{path.stem}: {len(reference)} voices, {len(found)} found",
            f"confusion {counts[1] / counts[0]:.3f}",
            f"DER {counts[1:].sum() / counts[0]:.3f}",
        )
        totals["all"] += counts
        totals["two speakers"] += counts * (len(reference) == 2)
    for name, counts in totals.items():
        show(
            name,
            f"confusion {counts[1] / counts[0]:.3f}",
            f"DER {counts[1:].sum() / counts[0]:.3f}",
        )


def monologues(data):
    paths = sorted(data.glob("accent-archive/audio/*"))[5::12]
    whole = sum(len(diarize(Clip(path))) == 1 for path in paths)
    show("Monologues that stay whole", f"{whole} of {len(paths)}")


def scored(audio, out):
    """Against the model-labelled words: voices found, informants kept, and shares of the words."""
    words = {who: activity(own, 400) for who, own in speakers_words(audio).items()}
    asking = words.pop("I")
    voices = [activity(tier.turns, 400) for tier in read_tiers(out / f"turns/{audio.stem}.rttm")]
    table = isogloss.read_corpus(out).table
    clips = table[table["recording"] == audio.stem].groupby("speaker")[["start", "end"]]
    kept = np.array([activity(own.to_numpy(), 400) for _, own in clips], float)
    true = np.array([*words.values(), asking], float)
    shared, alone = true @ kept.T, np.sum(voices, axis=0) < 2
    pairs = linear_sum_assignment(-shared[:-1])
    return {
        "three voices": len(voices) == 3,
        "both kept": sorted(shared.argmax(axis=0)) == [0, 1],
        "own": shared[pairs].sum(),
        "in clips": shared.sum(),
        "own, alone": ((true * alone) @ kept.T)[pairs].sum(),
        "said, alone": (true[:-1] * alone).sum(),
        "said": true[:-1].sum(),
    }


def sogndal(data):
    """Every second interview, from the first, helped to choose the settings."""
    folder, sheet = data / "sogndal/interviews", data / "sogndal/informants.csv"
    paths = sorted(folder.iterdir())
    for way in ("no option", "the sheet", "each alone"):
        with tempfile.TemporaryDirectory() as scratch:
            outs = [Path(scratch, path.stem if way == "each alone" else "out") for path in paths]
            if way == "each alone":
                for path, out in zip(paths, outs, strict=True):
                    isogloss.prepare(path, out)
            else:
                options = ["--sheet", sheet] * (way == "the sheet")
                result = run("prepare", folder, *options, "--out", outs[0], cache=Path(scratch))
                speed = sum(len(read(Clip(path))) for path in paths) / RATE / result.seconds
                show(f"{way}: times real time", f"{speed:.0f}", f"peak {result.peak_mb:.0f} MB")
            scores = pd.DataFrame(map(scored, paths, outs, strict=True))
        for part, own in (("tuned on", scores[::2]), ("the rest", scores[1::2])):
            total = own.sum()
            show(
                f"{way}, {part}: three voices, both kept",
                f"{total['three voices']:.0f} and {total['both kept']:.0f} of {len(own)}",
                f"own speaker's {total['own'] / total['in clips']:.3f}, kept "
                f"{total['own, alone'] / total['said, alone']:.3f} "
                f"({total['own'] / total['said']:.3f} with overlap)",
            )


def informants(data):
    with tempfile.TemporaryDirectory() as scratch:
        folder, out = Path(scratch, "interviews"), Path(scratch, "out")
        folder.mkdir()
        truth = assemble(data / "vispeech/test.csv", folder)
        result = run("prepare", folder, "--out", out, "--json", cache=scratch)
        table = isogloss.read_corpus(out / "corpus.csv").table
        tallies = []
        for path, turns in truth.items():
            kept = activity(
                table.loc[table["recording"] == path.stem, ["start", "end"]].to_numpy(), 700
            )
            own, other = (
                activity([t for t in turns if t[2] == side], 700) for side in (True, False)
            )
            tallies.append(
                [
                    (kept & own & ~other).sum(),
                    (kept & (own | other)).sum(),
                    (kept & own).sum(),
                    own.sum(),
                ]
            )
        pure, spoken, caught, total = np.array(tallies).T
        show(
            "Speech kept that is the informant's alone",
            f"{pure.sum() / spoken.sum():.3f}",
            f"worst interview {(pure / spoken).min():.3f}",
        )
        show(
            "Informant's speech that is kept",
            f"{caught.sum() / total.sum():.3f}",
            f"worst interview {(caught / total).min():.3f}",
        )
        rules = [row["rule"] for row in json.loads(result.output)["recordings"]]
        show("Rules used", str({rule: rules.count(rule) for rule in set(rules)}))
        audio_s = sum(turns[-1][1] for turns in truth.values())
        show(
            "prepare, times real time",
            f"{audio_s / result.seconds:.0f}",
            f"peak {result.peak_mb:.0f} MB",
        )


def memory(data):
    for minutes in (10, 180):
        with tempfile.TemporaryDirectory() as scratch:
            (path,) = assemble(data / "vispeech/test.csv", Path(scratch), 1, minutes)
            result = run("prepare", path, "--out", Path(scratch, "out"), cache=scratch)
        show(
            f"prepare on one recording of {minutes} minutes",
            f"peak {result.peak_mb:.0f} MB",
            f"{60 * minutes / result.seconds:.0f} times real time",
        )


main(sogndal, conversations, monologues, informants, memory)
