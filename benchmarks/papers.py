"""The papers' recipes at full size: python benchmarks/papers.py DATA. Use a GPU."""

import tempfile
from pathlib import Path

from common import interval, main, show

import isogloss
from isogloss.evaluation.error_rates import score_texts

BERT, TURBO = "facebook/w2v-bert-2.0", "openai/whisper-large-v3-turbo"
MATOS = {"base": "matos-xlsr", "encoder": {"name": BERT, "layers": [16]}}
GUTSCHER = {
    "base": "gutscher",
    "encoder": {"name": BERT, "layers": [10]},
    "training": {"epochs": 3},
}


def on_vispeech(data, name, recipe):
    train, test = data / "vispeech/train.csv", data / "vispeech/test.csv"
    summary = isogloss.evaluate(train, recipe, test=test).summary
    scores, losses = summary.targets["dialect"]["clip"], summary.fitted[0].epochs
    learned = f"{len(losses)} epochs, loss {losses[0].training:.2f} to {losses[-1].training:.2f}"
    show(name, interval(scores, "accuracy"), f"weighted F1 {scores['weighted_f1']:.3f}, {learned}")


def fischbach(data):
    on_vispeech(data, "fischbach", "fischbach")


def matos(data):
    on_vispeech(data, "matos-xlsr on w2v-BERT", MATOS)


def cnn_lstm(data):
    on_vispeech(data, "matos-cnn-lstm", "matos-cnn-lstm")


def random_split(data):
    recipe = {"base": "matos-cnn-lstm", "training": {"learning_rate": 1e-3, "epochs": 30}}
    summary = isogloss.evaluate(
        data / "vispeech/train.csv", recipe, split="random", folds=2
    ).summary
    random, honest = (s["dialect"]["clip"] for s in (summary.targets, summary.speaker_held_out))
    show(
        "matos-cnn-lstm: at random; by speaker",
        *(interval(s, "accuracy") for s in (random, honest)),
    )


def gutscher(data):
    on_vispeech(data, "gutscher on w2v-BERT", GUTSCHER)


def gutscher_places(data):
    """A fifth of the world's sites are the test."""
    corpus = isogloss.read_corpus(data / "accent-archive/world.csv")
    tested = corpus.table["site"].isin(sorted(set(corpus.table["site"]))[::5])
    for name, recipe in ("gutscher on w2v-BERT", GUTSCHER), ("default", None):
        result = isogloss.evaluate(
            corpus.select(~tested), recipe, test=corpus.select(tested), targets="coordinates"
        )
        scores = result.summary.targets["coordinates"]["speaker"]
        show(f"{name}: km", interval(scores, "mean_km"), f"centre {scores['baseline_km']:.0f}")


def satla(data):
    """The words of Whisper-turbo for the Telugu clips, in all and by dialect."""
    corpus = isogloss.read_corpus(data / "telugu/corpus.csv")
    texts = [one.text for one in isogloss.transcribe(corpus, TURBO, language="te")]
    table = corpus.table.assign(heard=texts)
    for name, own in [("all", table), *table.groupby("dialect")]:
        scores = score_texts(own.reset_index(), {TURBO: own["heard"].tolist()})[0][TURBO]
        rates = (f"{unit} {scores[unit]['error_rate']:.3f}" for unit in ("words", "characters"))
        show(f"Telugu, {name}: error", ", ".join(rates))


def distilled(data):
    """Whisper-base's decoder into three layers, from its own words for the training speakers."""
    with tempfile.TemporaryDirectory() as scratch:
        training = {"epochs": 4, "learning_rate": 2e-4, "batch": 16, "held_out": 0.04}
        tuned = isogloss.finetune(
            data / "vispeech/train.csv",
            Path(scratch, "student"),
            language="vi",
            layers=3,
            **training,
        )
    for name, scores in tuned.systems.items():
        size = f"{scores['megabytes']:.0f} MB, factor {scores['latency']['real_time_factor']:.2f}"
        errors = ", ".join(f"{u} {scores[u]['error_rate']:.3f}" for u in ("words", "characters"))
        show(f"Distilled on {tuned.clips} clips, {name}", errors, size)


main(fischbach, matos, cnn_lstm, random_split, gutscher, gutscher_places, satla, distilled)
