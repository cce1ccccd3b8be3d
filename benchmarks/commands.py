"""Every command's time and memory: python benchmarks/commands.py DATA

A command is timed from the start of its process, and its Python call after the imports. Cold means
that no clip is in the cache; models are downloaded and converted already.
"""

import shutil
import tempfile
from pathlib import Path

import derived
from common import main, run, run_python, show

import isogloss
from isogloss.base.cache import cache_folder

CALL = """
import isogloss, isogloss.report.evaluation, isogloss.report.explanation, sys, time
[getattr(isogloss, name) for name in isogloss.__all__]
corpus, out = sys.argv[1:]
start = time.perf_counter()
{}
print(time.perf_counter() - start)
"""
# The arguments after the command's name, and the call.
LISTENING = {
    "train": ("CORPUS --out MODEL", "isogloss.train(corpus).save(out + '/model')"),
    "evaluate": ("CORPUS --out OUT/evaluation", "isogloss.evaluate(corpus, out=out + '/again')"),
    "distances": ("CORPUS --out OUT/sites", "isogloss.distances(corpus, out=out + '/sites')"),
    "predict": ("MODEL CORPUS", "isogloss.load(out + '/model').predict_speakers(corpus)"),
    "probe": (
        "CORPUS --out OUT/probe --feature dc_offset --monte-carlo 20",
        "isogloss.probe(corpus, features='dc_offset', monte_carlo=20, out=out + '/probe')",
    ),
}
# These keep no clips, so they have no warm run.
OTHERS = {
    "check": ("CORPUS", "isogloss.check(corpus)"),
    "compare": ("OUT/evaluation OUT/again", "isogloss.compare(*[out + '/evaluation'] * 2)"),
    "explain": (
        "MODEL CORPUS --out OUT/why",
        "isogloss.explain(out + '/model', corpus, out=out + '/why')",
    ),
    "prepare": ("CORPUS --out OUT/prepared", "isogloss.prepare(corpus, out + '/prepared')"),
}
TINY = "openai/whisper-tiny"
RECOGNITION = {
    "transcribe": ("CORPUS --language de", "list(isogloss.transcribe(corpus, language='de'))"),
    "finetune": (
        f"CORPUS --out OUT/tuned --recogniser {TINY} --language de --epochs 1",
        f"isogloss.finetune(corpus, out + '/tuned', '{TINY}', language='de', epochs=1)",
    ),
}


class Bench:
    def __init__(self, scratch):
        self.out, self.cache = Path(scratch), Path(scratch, "cache")
        clip = isogloss.demo_corpus().table["path"][0]
        list(isogloss.transcribe(clip))  # converts the recogniser, as `check` does the encoder
        isogloss.check(isogloss.demo_corpus().select(list(range(8))))
        for name in ("graphs", "recognisers"):
            shutil.copytree(cache_folder(name), self.cache / name)

    def forget(self):
        for name in ("frames", "checkpoints"):
            shutil.rmtree(self.cache / name, ignore_errors=True)

    def command(self, name, arguments, corpus):
        places = {"CORPUS": corpus, "MODEL": self.out / "model", "OUT": self.out}
        words = [word.partition("/") for word in arguments.split()]
        done = run(name, *(f"{places.get(a, a)}{b}{c}" for a, b, c in words), cache=self.cache)
        return f"{done.seconds:.1f} s, {done.peak_mb:.0f} MiB"

    def call(self, code, corpus):
        done = run_python("-c", CALL.format(code), corpus, self.out, cache=self.cache)
        return f"{float(done.output.split()[-1]):.1f} s"

    def both(self, size, jobs, corpus, *, warm=False):
        for name, (arguments, code) in jobs.items():
            self.forget()
            figures = [self.command(name, arguments, corpus)]
            figures += [self.command(name, arguments, corpus)] if warm else []
            calls = [self.call(code, corpus)] if warm else []
            self.forget()
            calls.insert(0, self.call(code, corpus))
            show(f"{size}: {name}", "; warm ".join(figures), f"call {'; warm '.join(calls)}")


def _sized(data, speakers):
    with tempfile.TemporaryDirectory() as scratch:
        bench, corpus = Bench(scratch), derived.sample(data, Path(scratch), speakers)
        size = f"{len(isogloss.read_corpus(corpus))} clips"
        bench.both(size, LISTENING, corpus, warm=True)
        bench.both(size, OTHERS, corpus)


def small(data):
    _sized(data, 3)


def tenfold(data):
    _sized(data, 30)


def recognition(data):
    for clips in (4, 40):
        with tempfile.TemporaryDirectory() as scratch:
            corpus = derived.sentences(data, Path(scratch), clips)
            Bench(scratch).both(f"{clips} sentences", RECOGNITION, corpus)


def one_clip(data):
    clip = data / "vispeech/audio/08167.opus"
    jobs = {
        "predict": ("MODEL CORPUS", "isogloss.load(out + '/model').predict(corpus)"),
        "explain": OTHERS["explain"],
        "transcribe": ("CORPUS", "list(isogloss.transcribe(corpus))"),
        "prepare": OTHERS["prepare"],
    }
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(scratch)
        bench.command("train", LISTENING["train"][0], derived.sample(data, Path(scratch), 30))
        bench.both("One clip", jobs, clip)
        bench.forget()
        show("demo", "; warm ".join(bench.command("demo", "--out OUT/demo", "") for _ in range(2)))
        show("--help", bench.command("--help", "", ""))


def shapes(data):
    makers = {
        "12 long files": derived.long_files,
        "5,000 tiny files": derived.tiny_files,
        "100 classes": lambda *given: derived.many_classes(*given, 100),
        "280 classes of two": lambda *given: derived.many_classes(*given, 280),
    }
    steps = {
        "check": OTHERS["check"][0],
        "train": LISTENING["train"][0],
        "evaluate": "CORPUS --out OUT/evaluation --folds 3",
    }
    for shape, make in makers.items():
        with tempfile.TemporaryDirectory() as scratch:
            bench, corpus = Bench(scratch), make(data, Path(scratch))
            for name, arguments in steps.items():
                show(f"{shape}: {name}", bench.command(name, arguments, corpus))


main(one_clip, small, tenfold, recognition, shapes)
