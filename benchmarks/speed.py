"""Time and memory: python benchmarks/speed.py DATA. The part `padded` needs the `neural` extra."""

import json
import tempfile
import time
from pathlib import Path

import numpy as np
from common import main, padded_whisper, run, run_python, show

import isogloss
from isogloss.asr.folders import converted
from isogloss.audio.inspection import Meter
from isogloss.base.graph import Graph
from isogloss.base.runtime import open_session
from isogloss.base.threads import parallel
from isogloss.features.extractor import FeatureExtractor
from isogloss.recipe.reading import read_recipe

# A good engineer's script: int8, no padding, and a clip on each core. It only encodes.
PEER = """
import csv, os, sys
from concurrent.futures import ThreadPoolExecutor
import av, ctranslate2, numpy as np
from faster_whisper.feature_extractor import FeatureExtractor

cores, mel = os.process_cpu_count(), FeatureExtractor()
model = ctranslate2.models.Whisper(
    sys.argv[1], compute_type="int8", inter_threads=cores, intra_threads=1
)

def encode(path):
    with av.open(path) as file:
        resampler = av.AudioResampler("flt", "mono", 16000)
        pieces = [p for frame in file.decode(audio=0) for p in resampler.resample(frame)]
    wave = np.concatenate([piece.to_ndarray()[0] for piece in pieces])
    features = np.ascontiguousarray(mel(wave)[None, :, :3000])
    return np.array(model.encode(ctranslate2.StorageView.from_array(features))).mean(axis=1)

paths = [
    os.path.join(os.path.dirname(table), row["path"])
    for table in sys.argv[2:]
    for row in csv.DictReader(open(table))
]
print(len(list(ThreadPoolExecutor(cores).map(encode, paths))))
"""


def evaluate(data, recipe="default"):
    train, test = data / "vispeech/train.csv", data / "vispeech/test.csv"
    with tempfile.TemporaryDirectory() as cache:
        command = ("evaluate", train, "--test", test, "--json", "--recipe", recipe)
        cold, warm = run(*command, cache=cache), run(*command, cache=cache)
        report = run(*command, "--out", Path(cache, "out"), cache=cache)
        size = Path(cache, "out/report.html").stat().st_size
    peer = run_python("-c", PEER, converted("openai/whisper-base", True), train, test)
    show(
        f"{recipe}: cold evaluate, audio seconds a second",
        f"{json.loads(cold.output)['hours'] * 3600 / cold.seconds:.0f} ({cold.seconds:.0f} s)",
        f"the script {peer.seconds:.0f} s: {peer.seconds / cold.seconds:.2f} times",
    )
    show(
        f"{recipe}: warm evaluate",
        f"{warm.seconds:.1f} s",
        f"{cold.seconds / warm.seconds:.1f} times faster than cold",
    )
    show(f"{recipe}: peak memory, cold", f"{cold.peak_mb:.0f} MiB")
    show(f"{recipe}: the report", f"{report.seconds - warm.seconds:.1f} s, {size / 1e6:.1f} MB")


def padded(data):
    corpus = isogloss.read_corpus(data / "vispeech/train.csv")
    show("Whisper-base in transformers, padded", f"{padded_whisper(corpus):.2f} clips a second")


def fast(data):
    evaluate(data, "fast")


def monte_carlo(data):
    train = data / "vispeech/train.csv"
    encode = (
        "import isogloss, sys; from isogloss.features.feature_set import extracting\n"
        "from isogloss.recipe.reading import read_recipe\n"
        "with extracting(isogloss.read_corpus(sys.argv[1]), read_recipe()): pass"
    )
    with tempfile.TemporaryDirectory() as cache:
        encoding = run_python("-c", encode, train, cache=cache)
        run("train", train, "--out", Path(cache, "model"), cache=cache)  # caches the copies too
        runs = run("evaluate", train, "--monte-carlo", 250, "--json", cache=cache)
    show(
        "250 Monte Carlo runs, warm",
        f"{runs.seconds:.0f} s, {runs.peak_mb:.0f} MiB",
        f"encoding once: {encoding.seconds:.0f} s",
    )


def predict(data):
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model")
        run("train", data / "vispeech/train.csv", "--out", model)
        clip = data / "vispeech/audio/08167.opus"
        pairs = [
            (
                run("predict", model, clip).seconds,
                run_python("-c", "import numpy, onnxruntime, av").seconds,
            )
            for _ in range(9)
        ]
    ours, imports = np.median(pairs, axis=0)
    show(
        "predict on one clip, from process start",
        f"{ours:.2f} s",
        f"imports alone {imports:.2f} s: {ours / imports:.1f} times",
    )


def encoder(data):
    """Against one large int8 product in the same runtime, on all cores."""
    graph, rng = Graph(), np.random.default_rng(0)
    product = graph.linear(
        "x", rng.normal(size=(2048, 2048)).astype("f4"), np.zeros(2048, "f4"), int8=True
    )
    session, x = (
        open_session(graph.serialise(["x"], [product])),
        rng.normal(size=(1024, 2048)).astype("f4"),
    )
    start = time.perf_counter()
    count = len(list(parallel(lambda _: session.run(None, {"x": x})[0][0, 0], range(100))))
    limit = count * 2 * x.size * 2048 / (time.perf_counter() - start) / 1e9

    model = FeatureExtractor.build(read_recipe())
    clips = isogloss.read_corpus(data / "vispeech/train.csv").clips()[::10]
    windows = [window for clip in clips for window in model.vad.windows(clip, 10, Meter())]
    start = time.perf_counter()
    frames = 2 * np.array(
        [
            len(done.frames.times_s)
            for done in parallel(lambda window: model.extract_window(window, clips[0]), windows)
        ]
    )
    seconds, width = time.perf_counter() - start, 512
    # Two convolutions, three whole layers, and a fourth that is halved but for its keys and values.
    products = frames * (6 * 80 * width + (3 + 3 * 12 + 7) * width**2) + frames**2 * 3.5 * 2 * width
    rate = 2 * products.sum() / seconds / 1e9
    show(
        "The encoder alone",
        f"{rate:.0f} GOP/s, {frames.sum() / 50 / seconds:.0f} times real time",
        f"int8 products {limit:.0f} GOP/s: {rate / limit:.0%}",
    )


main(evaluate, padded, fast, monte_carlo, predict, encoder)
