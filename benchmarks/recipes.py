"""Every recipe side by side: python benchmarks/recipes.py DATA. It needs the `neural` extra."""

import json
import tempfile
import time
from pathlib import Path

from common import first_clips, interval, main, padded_whisper, run, show, write_table

import isogloss
from isogloss.features.cache import ClipCache
from isogloss.features.extractor import FeatureExtractor
from isogloss.recipe.reading import read_recipe

VIETNAMESE = '[recognition]\nlanguage = "vi"'
# Each row: a built-in recipe, and what is changed in it, for a CPU and for the models at hand.
ROWS = {
    "default": ("default", ""),
    "fast": ("fast", ""),
    "accurate": ("accurate", ""),
    "default, Whisper-tiny, layers chosen": ("default", '[encoder]\nname = "openai/whisper-tiny"'),
    "fischbach": ("fischbach", ""),
    "matos-xlsr, wav2vec2-base, layer 6, rate 3e-4, 30 epochs": (
        "matos-xlsr",
        '[encoder]\nname = "facebook/wav2vec2-base-960h"\nlayers = [6]\n'
        "[training]\nlearning_rate = 3e-4\nepochs = 30",
    ),
    "matos-cnn-lstm, rate 1e-3, 20 epochs": (
        "matos-cnn-lstm",
        "[training]\nlearning_rate = 1e-3\nepochs = 20",
    ),
    "gutscher, Whisper-tiny, rate 2e-4, 4 epochs, no copies": (
        "gutscher",
        '[encoder]\nname = "openai/whisper-tiny"\n[augment]\nnoise = 0\nmasks = 0\n'
        "[training]\nlearning_rate = 2e-4\nbatch = 8\nepochs = 4",
    ),
    "audio-text": ("audio-text", VIETNAMESE),
    "recognised-text, words cached": ("recognised-text", VIETNAMESE),
    "satla, 4 layers, 3 epochs, words cached": (
        "satla",
        f"{VIETNAMESE}\n[encoder]\nlayers = [4]\n[training]\nlearning_rate = 1e-4\nbatch = "
        "16\nepochs = 3",
    ),
}


def recipe_file(folder, name):
    base, changes = ROWS[name]
    path = Path(folder, "recipe.toml")
    path.write_text(f'base = "{base}"\n{changes}\n')
    return path


def clip_scores(done):
    return json.loads(done.output)["targets"]["dialect"]["clip"]


def accurate(data):
    train, test = data / "vispeech/train.csv", data / "vispeech/test.csv"
    clips_a_second = padded_whisper(isogloss.read_corpus(train))
    with tempfile.TemporaryDirectory() as cache:
        done = run("evaluate", train, "--test", test, "--recipe", "accurate", "--json", cache=cache)
    result = json.loads(done.output)
    times = result["clips"] / clips_a_second / done.seconds
    show("accurate: vispeech, clip accuracy", interval(clip_scores(done), "accuracy"))
    show(
        "accurate: cold evaluate, audio seconds a second",
        f"{result['hours'] * 3600 / done.seconds:.0f} ({done.seconds:.0f} s, {done.peak_mb:.0f} "
        "MiB)",
        f"{times:.1f} times padded Whisper-base",
    )


def accents(data):
    table = data / "accent-archive/ten-accents.csv"
    scores = clip_scores(
        run(
            "evaluate",
            table,
            "--recipe",
            "accurate",
            "--target",
            "dialect",
            "--split",
            "site",
            "--json",
        )
    )
    show(
        "accurate: ten accents",
        interval(scores, "accuracy"),
        f"balanced {scores['balanced_accuracy']:.3f}",
    )


def table(data):
    """Three clips of each speaker: 40 training speakers a dialect, and all of test.csv's."""
    with tempfile.TemporaryDirectory() as scratch:
        train, test = (
            write_table(
                first_clips(isogloss.read_corpus(data / f"vispeech/{n}.csv"), 3, 40),
                Path(scratch, f"{n}.csv"),
            )
            for n in ("train", "test")
        )
        for number, name in enumerate(ROWS):
            recipe, out = recipe_file(scratch, name), Path(scratch, f"result{number}")
            done = run(
                "evaluate",
                train,
                "--test",
                test,
                "--recipe",
                recipe,
                "--json",
                "--out",
                out,
                cache=Path(scratch, "cache"),
            )
            (fitted,) = json.loads(done.output)["fitted"]
            losses = [epoch["training"] for epoch in fitted["epochs"]]
            learned = (
                f"loss {losses[0]:.2f} to {losses[-1]:.2f}"
                if losses
                else f"layers {fitted['layers']}"
            )
            p = isogloss.compare(Path(scratch, "result0"), out)[0]["p_adjusted"] if number else 1
            cost = (
                f"{done.seconds:.0f} s, {done.peak_mb:.0f} MiB, {learned}, p = {p:.3f} against "
                "the default"
            )
            show(name, interval(clip_scores(done), "accuracy"), cost)


def gpu(data):
    """From the files to their cached frames, beside the padded loop on the same card."""
    import torch

    if not torch.cuda.is_available():
        return show("GPU", "there is none")
    train, test = (isogloss.read_corpus(data / f"vispeech/{n}.csv") for n in ("train", "test"))
    padded, extractor = padded_whisper(train, "cuda"), FeatureExtractor.build(read_recipe(), "cuda")
    with tempfile.TemporaryDirectory() as scratch:
        cache = ClipCache(extractor, Path(scratch))
        list(cache.add_all(test.clips()[:50]))
        started = time.perf_counter()
        ours = len(list(cache.add_all(train.clips()))) / (time.perf_counter() - started)
    show("GPU: clips encoded a second", f"{ours:.0f}", f"padded loop: {padded:.0f}")
    found = isogloss.train(train, device="cuda").predict(
        list(test.table["path"]), min_familiarity=0
    )
    labels = [p["dialect"] and p["dialect"].label for p in found]
    return show(
        "Trained on the GPU, predicting on the CPU",
        f"{(test.table['dialect'] == labels).mean():.3f}",
    )


main(accurate, accents, table, gpu)
