"""What the benchmarks share. Each takes the folder of corpora, and the parts to run."""

import argparse
import logging
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from isogloss.audio.clip import RATE
from isogloss.audio.decode import read
from isogloss.features.feature_set import extracting
from isogloss.recipe.reading import read_recipe


def main(*parts):
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path, help="the folder that holds vispeech/ and the others")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(by_name)}; default: all")
    arguments = parser.parse_args()
    logging.getLogger("isogloss").setLevel(logging.ERROR)
    for name in arguments.parts or by_name:
        by_name[name](arguments.data.resolve())


def show(what, figure, baseline=""):
    print(f"{what:<62} {figure:<30} {baseline}".rstrip(), flush=True)


def write_wav(path, wave, rate=RATE, saved_as=None):
    frame = av.AudioFrame.from_ndarray(np.asarray(wave, np.float32)[None], "flt", "mono")
    frame.sample_rate = rate
    with av.open(path, "w") as file:
        rate, layout = saved_as or (rate, "mono")
        stream = file.add_stream("pcm_s16le", rate, layout=layout)
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return path


class Run(NamedTuple):
    seconds: float
    peak_mb: float
    output: str


# A child's peak memory starts from its parent's, so a small process stands between.
MEASURE = (
    "import resource, subprocess, sys, time; start = time.perf_counter(); "
    "subprocess.run(sys.argv[1:], check=True); "
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def run_python(*arguments, cache=None):
    """Time a new Python process, from its start. Memory is as Linux counts it."""
    command = [sys.executable, "-c", MEASURE, sys.executable, *map(str, arguments)]
    environment = os.environ | ({"ISOGLOSS_CACHE": str(cache)} if cache else {})
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    if done.returncode:
        sys.exit(done.stderr)
    output, _, figures = done.stdout.rstrip().rpartition("\n")
    seconds, kilobytes = map(float, figures.split())
    return Run(seconds, kilobytes / 1024, output)


def run(*arguments, cache=None):
    return run_python("-m", "isogloss", *arguments, cache=cache)


def padded_whisper(corpus, device="cpu"):
    """Clips a second of Whisper-base in transformers, each clip padded to 30 s."""
    import torch
    from transformers import WhisperFeatureExtractor, WhisperModel

    encoder, features = (
        WhisperModel.from_pretrained("openai/whisper-base").encoder.eval().to(device),
        WhisperFeatureExtractor(),
    )
    clips, times = corpus.clips(), []
    for clip in clips[:: len(clips) // 30]:
        start = time.perf_counter()
        with torch.inference_mode():
            mel = features(read(clip), sampling_rate=RATE, return_tensors="pt").input_features
            encoder(mel.to(device)).last_hidden_state.mean(dim=1).cpu()
        times.append(time.perf_counter() - start)
    return 1 / np.median(times)  # every clip costs the same


def last_layer_means(corpus):
    """The usual baseline's features: the mean of Whisper-base's last layer, without padding."""
    with extracting(corpus, read_recipe({"encoder": {"layers": [6]}})) as features:
        clips = (
            [window.frames for window in features.windows_of([row])] for row in range(len(corpus))
        )
        return np.array(
            [np.average([w.means[0] for w in c], 0, [len(w.times_s) for w in c]) for c in clips]
        )


def interval(scores, measure):
    low, high = scores["intervals"][measure]
    return f"{scores[measure]:.3f} ({low:.3f} to {high:.3f})"


def first_clips(corpus, clips, speakers=None):
    """So many clips of each speaker, from so many speakers of each dialect."""
    table = corpus.table
    rank = table.groupby("dialect")["speaker"].transform(lambda own: own.factorize()[0])
    return corpus.select(
        (table.groupby("speaker").cumcount() < clips) & (rank < (speakers or np.inf))
    )


def write_table(corpus, path):
    corpus.table.drop(columns="_origin").to_csv(path, index=False)
    return path
