"""What the benchmarks share. Each takes the folder of corpora, and the parts to run."""

import argparse
import logging
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from isogloss.audio.clip import RATE
from isogloss.base.threads import parallel
from isogloss.encoders.cache import FrameCache
from isogloss.encoders.encoder import Encoder
from isogloss.encoders.settings import EncoderSettings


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


def write_wav(path, wave, rate=RATE):
    frame = av.AudioFrame.from_ndarray(np.asarray(wave, np.float32)[None], "flt", "mono")
    frame.sample_rate = rate
    with av.open(path, "w") as file:
        stream = file.add_stream("pcm_s16le", rate, layout="mono")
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


def last_layer_means(corpus):
    """The usual baseline's features: the mean of Whisper-base's last layer, without padding."""
    with FrameCache(Encoder.build(EncoderSettings(layers=(6,), full_rate_layers=6))) as cache:

        def mean(clip):
            windows = list(cache.frames(cache.add(clip)))
            return np.average([w.means[0] for w in windows], 0, [len(w.steps) for w in windows])

        return np.array(list(parallel(mean, corpus.clips())))
