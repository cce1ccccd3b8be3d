"""A methods paragraph, ready for a paper."""

from collections.abc import Iterator
from pathlib import Path

from isogloss.base.wording import counted, listing
from isogloss.corpus.corpus import COORDINATES
from isogloss.evaluation.bootstrap import DRAWS
from isogloss.evaluation.results import Summary
from isogloss.features.augmentation import KINDS
from isogloss.recipe.settings import PRECOMPUTED, Recipe

OPTIMISERS = {"adamw": "AdamW", "adam": "Adam", "sgd": "SGD"}
OF_METHOD = {"test-only-label", "training-only-label"}  # kinds of finding
PLACES = {
    "map": "Places were predicted as a probability map, from regressions of closeness to every "
    "training site; the answer is the point of least expected great-circle error.",
    "regression": "Places were predicted by least-squares regression on coordinates.",
    "sites": "Places were predicted by classifying the training site.",
}


def protocol(summary: Summary) -> str:
    sides, recipe = _sides(summary), summary.recipe
    if recipe.adapt:
        return (
            f"{sides}. Each model adapted to its test clips, without their labels, by "
            "self-training."
        )
    if summary.protocol.monte_carlo and not recipe.network:
        return (
            f"{sides}. The runs share one inventory of sound units or n-grams, fitted on all clips "
            "without labels; all that sees labels was fitted on each run's training side."
        )
    units = ", the sound units included," if recipe.has_sound_units else ""
    return f"{sides}. Everything{units} was fitted on the training side alone."


def _sides(summary: Summary) -> str:
    plan, split = summary.protocol, summary.split
    if plan.monte_carlo:
        return (
            f"Scores pool {plan.runs} Monte Carlo runs, each holding out a tenth of every label's "
            f"{split}s, rounded up"
        )
    if split == "test":
        sides = "The model was scored on a separate corpus of other speakers"
    elif plan.folds == 1:
        sides = f"The model was scored on the test side of the corpus's `{split}` column"
    elif split == "random":
        sides = (
            f"Scores come from {plan.folds}-fold cross-validation over clips at random, so "
            "speakers stand on both sides"
        )
    else:
        held = f"whole {split}s" if split in ("site", "speaker") else f"whole values of `{split}`"
        sides = (
            f"Scores come from stratified {plan.folds}-fold cross-validation with {held} held out"
        )
    repeats = f", pooled over {plan.runs} seeds" if plan.runs > 1 else ""
    return sides + repeats


def methods(summary: Summary) -> str:
    recipe = summary.recipe
    who = (
        counted(summary.speakers, "speaker")
        if summary.speakers_known
        else "unknown speakers, so a speaker may stand on both sides of a split"
    )
    unit = summary.protocol.unit if summary.speakers_known else "clip"
    versions = ", ".join(f"{name} {number}" for name, number in summary.versions.items())
    shares = {kind: getattr(recipe.augment, kind) for kind in (*KINDS, "voices")}
    copies = listing(f"{kind} {share:.0%}" for kind, share in shares.items() if share)
    copies = copies if recipe.needs_audio and recipe.encoder.name != PRECOMPUTED else ""
    hours = f" ({summary.hours:.1f} hours)" if recipe.needs_audio else " of text"
    sentences = [
        f"The data were {counted(summary.clips, 'clip')}{hours} from {who}.",
        f"Of these, {summary.left_out:,} held no usable speech." if summary.left_out else "",
        *_hearing(summary),
        *(_network(recipe) if recipe.network else _ridge(recipe)),
        f"Training also heard copies of a share of its audio: {copies}." if copies else "",
        PLACES[recipe.places] if COORDINATES in summary.targets else "",
        protocol(summary),
        *(f.message.replace("`", "") for f in summary.findings if f.kind in OF_METHOD),
        f"Intervals are 95% expanded percentile intervals from {DRAWS:,} bootstrap draws of "
        f"{unit}s.",
        f"The seed was {recipe.seed}, and the software {versions}.",
    ]
    return " ".join(filter(None, sentences))


def _hearing(summary: Summary) -> Iterator[str]:
    recipe, encoder = summary.recipe, summary.recipe.encoder
    if recipe.needs_audio:
        yield (
            f"Speech was found with Silero VAD and cut into windows of up to {encoder.window_s:g} "
            "s."
        )
    if recipe.hears != "audio" and (names := recipe.recognition.recognisers):
        fused = ", fused by aligned voting" if len(names) > 1 else ""
        yield f"Training and test speech alike were transcribed by {listing(names)}{fused}."
    if recipe.has_frozen_encoder and not encoder.has_layers:
        yield f"Their embeddings came from elsewhere ({Path(encoder.name).name})."
    elif recipe.has_frozen_encoder:
        chosen = dict.fromkeys(listing(fitted.layers) for fitted in summary.fitted)
        layers = "the last layer" if encoder.layers == (-1,) else f"layers {' or '.join(chosen)}"
        how = "" if encoder.layers else ", as each model's held-out training speakers chose"
        yield f"They were encoded by {encoder.name}, frozen, using {layers}{how}."


def _ridge(recipe: Recipe) -> Iterator[str]:
    if recipe.has_sound_units:
        yield (
            "Frames were pooled into each layer's mean and standard deviation, and into offsets "
            f"from up to {recipe.units} sound units found by k-means."
        )
    if recipe.hears != "audio":
        yield (
            f"Text became the tf-idf of up to {recipe.vocabulary:,} character n-grams of "
            f"{recipe.ngrams[0]} to {recipe.ngrams[1]} characters."
        )
    yield (
        "Ridge regression was fitted on these; its settings and the calibration were chosen by "
        "holding out training speakers or sites in turn."
    )


def _network(recipe: Recipe) -> Iterator[str]:
    network, training = recipe.network, recipe.training
    assert network
    body = {
        "frozen": "The embeddings",
        "tuned": f"{recipe.encoder.name} was fine-tuned, and its states",
        "cnn-lstm": "A CNN1D-LSTM learned from spectrograms, and its states",
    }[network.body]
    hidden = f"dense layers of {listing(network.hidden)} {network.activation} units and "
    yield f"{body} went into {hidden if network.hidden else ''}a linear output."
    if network.l1 or network.l2:
        yield (
            f"The hidden layers had an L2 penalty of {network.l2:g} on their weights, and an L1 "
            f"penalty of {network.l1:g} on their outputs."
        )
    yield (
        f"Training used {OPTIMISERS[training.optimiser]} at a {training.schedule} rate of "
        f"{training.learning_rate:g}, with batches of {training.batch * training.accumulate}, for "
        f"up to {counted(training.epochs, 'epoch')}. {training.held_out:.0%} of the training "
        "speakers or sites were held out, to choose the epoch and to calibrate."
    )
