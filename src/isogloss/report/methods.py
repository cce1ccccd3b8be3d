"""A methods paragraph, ready for a paper."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from isogloss.base.wording import counted, listing
from isogloss.corpus.corpus import COORDINATES
from isogloss.evaluation.bootstrap import DRAWS
from isogloss.evaluation.results import Summary
from isogloss.evaluation.scores import LEVELS
from isogloss.model.examples import ORIGINALS
from isogloss.model.ridge_trainer import COPY_WEIGHT
from isogloss.recipe.settings import EncoderSettings, Recipe, RidgeSetting
from isogloss.report.references import model_named

OPTIMISERS = {"adamw": "AdamW", "adam": "Adam", "sgd": "SGD"}
OF_METHOD = {"test-only-label", "training-only-label"}  # kinds of finding
PLACES = {
    "map": "Places were predicted as a probability map, from regressions of closeness to every "
    "training site and, where dialects were known, to the sites of its dialect; the answer is the "
    "point of least expected great-circle error.",
    "regression": "Places were predicted by least-squares regression on coordinates.",
    "sites": "Places were predicted by classifying the training site.",
}
REGIONS = (
    "The sites' probabilities started from their shares of the training speakers, and were "
    "calibrated on held-out training data by the energy score (Gneiting and Raftery, 2007). For "
    "the 90% region, each site's probability was spread by a heavy-tailed kernel, and the densest "
    "area was taken, with the mass that had held 90% of the held-out training examples."
)
CALIBRATION = (
    "Class probabilities assume equal priors. They were calibrated on held-out training data by "
    "temperature scaling (Guo et al., 2017) with an offset for rare classes, both depending on the "
    "amount of speech."
)
EXAMPLES = {
    "speakers": "whole speakers",
    "windows": "windows or runs of windows",
    "excerpts": "excerpts of 0.5 to 4 s",
    "narrowband": "copies at 8 kHz",
    "telephone": "copies through the G.711 codec",
    "noise": "copies in white noise",
    "speed": "copies at another speed",
    "masks": "copies with spectral masks",
    "rooms": "copies in simulated rooms",
    "crowds": "copies in babble",
    "voices": "copies in other voices",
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
    versions = ", ".join(f"{name} {number}" for name, number in summary.versions.items())
    sentences = [
        *_data(summary),
        *_hearing(summary),
        *(_network(summary) if recipe.network else _ridge(summary)),
        _examples(summary),
        CALIBRATION if set(summary.targets) - {COORDINATES} else "",
        f"{PLACES[recipe.places]} {REGIONS}" if COORDINATES in summary.targets else "",
        protocol(summary),
        *(f.message.replace("`", "") for f in summary.findings if f.kind in OF_METHOD),
        *_intervals(summary),
        f"The seed was {recipe.seed}, and the software {versions}.",
    ]
    return " ".join(filter(None, sentences))


def _span(values: Iterable[int]) -> str:
    """Over the models that were fitted."""
    low, high = min(counts := list(values)), max(counts)
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def _data(summary: Summary) -> Iterator[str]:
    who = counted(summary.speakers, "speaker") if summary.speakers_known else "unknown speakers"
    hours = f" ({summary.hours:.1f} hours)" if summary.recipe.needs_audio else " of text"
    sites = f" at {counted(summary.sites, 'site')}" if summary.sites else ""
    yield f"The data were {counted(summary.clips, 'clip')}{hours} from {who}{sites}."
    if not summary.speakers_known:
        yield "A speaker may therefore stand on both sides of a split."
    if summary.left_out:
        yield f"Of the clips, {summary.left_out:,} held no usable speech."
    for target, levels in summary.targets.items():
        if target != COORDINATES:
            classes = levels["clip"]["classes"]
            yield f"The target {target} had {len(classes)} classes: {listing(classes, 20)}."
    if len(summary.fitted) == 1:
        (fitted,), tested = summary.fitted, next(iter(summary.targets.values()))
        sides = (fitted.clips, fitted.speakers), (tested["clip"]["n"], tested["speaker"]["n"])
        training, test = (
            counted(clips, "clip") + f" of {counted(speakers, 'speaker')}" * summary.speakers_known
            for clips, speakers in sides
        )
        yield f"The model learned from {training}, and was tested on {test}."


def _hearing(summary: Summary) -> Iterator[str]:
    recipe = summary.recipe
    if recipe.needs_audio:
        yield (
            "Speech was found with Silero VAD (Silero Team, 2024), cut into windows of up to "
            f"{recipe.encoder.window_s:g} s, and brought to one level."
        )
    if recipe.hears != "audio" and (names := recipe.recognition.recognisers):
        fused = ", fused by aligned voting" if len(names) > 1 else ""
        named = listing(model_named(name, summary.revisions.get(name)) for name in names)
        yield f"Training and test speech alike were transcribed by {named}{fused}."
    for encoder in recipe.encoders if recipe.has_frozen_encoder else ():
        layers, how = listing(encoder.layers), ""
        if not layers and not recipe.stacks:
            layers = " or ".join(dict.fromkeys(listing(one.layers) for one in summary.fitted))
            how = ", as each model's held-out training speakers chose"
        yield encoding(encoder, summary.revisions.get(encoder.name), layers, how)


def encoding(encoder: EncoderSettings, revision: str | None, layers: str, how: str = "") -> str:
    if not encoder.has_layers:
        return f"The windows' embeddings came from elsewhere ({Path(encoder.name).name})."
    taken = {"-1": "the last layer", "": "evenly spaced layers"}.get(layers, f"layers {layers}")
    thinned = encoder.full_rate_layers < max(encoder.layers, default=0) - 1
    halved = f", and at half the frame rate after layer {encoder.full_rate_layers + 1}" * thinned
    return (
        f"The windows were encoded without padding by {model_named(encoder.name, revision)}, "
        f"frozen and {'quantised to int8' if encoder.int8 else 'in floating point'}{halved}. "
        f"Frames were taken every 40 ms from {taken}{how}, and normalised."
    )


def _ridge(summary: Summary) -> Iterator[str]:
    recipe = summary.recipe
    if recipe.has_sound_units:
        yield (
            "Frames were pooled into each layer's mean and standard deviation, and into mean "
            f"offsets from {_span(one.units for one in summary.fitted)} sound units (after Jégou "
            "et al., 2010). The units were k-means clusters of "
            f"{'each' if recipe.stacks else 'the highest'} layer's frames, centred on their window "
            "and reduced to at most "
            f"{recipe.components} half-whitened principal components."
        )
    if recipe.hears != "audio":
        yield (
            f"Text became the tf-idf of up to {recipe.vocabulary:,} character n-grams of "
            f"{recipe.ngrams[0]} to {recipe.ngrams[1]} characters."
        )
    yield "Ridge regression (Hoerl and Kennard, 1970) was fitted on these."
    for target in summary.targets:
        cards = [fitted.targets[target] for fitted in summary.fitted]
        chosen = Counter(_setting(card.ridge, recipe) for card in cards if card.ridge)
        settings = "; ".join(
            setting + f" in {count} of {len(cards)} models" * (len(chosen) > 1)
            for setting, count in chosen.most_common()
        )
        if not recipe.stacks:
            yield f"For {target}, held-out training {cards[0].split}s chose {settings}."
            continue
        weights = pd.DataFrame([card.layers for card in cards]).mean()
        yield (
            f"For {target}, each layer had its own regression, with {settings}. Held-out training "
            f"{cards[0].split}s weighted them (Wolpert, 1992), on average as follows: "
            f"{'; '.join(f'{layer}, {weight:.2f}' for layer, weight in weights.items())}."
        )


def _setting(setting: RidgeSetting, recipe: Recipe) -> str:
    weights = {"statistics": setting.statistics} if recipe.has_sound_units else {}
    weights |= {"text": setting.text} if recipe.hears == "both" else {}
    parts = (f"a weight of {weight:g} on the {name}" for name, weight in weights.items())
    return " and ".join([f"a penalty of {setting.penalty:g}", *parts])


def _examples(summary: Summary) -> str:
    counts = {kind: [one.examples.get(kind, 0) for one in summary.fitted] for kind in EXAMPLES}
    kinds = [kind for kind, own in counts.items() if any(own)]
    listed = listing((f"{_span(counts[kind])} {EXAMPLES[kind]}" for kind in kinds), len(kinds))
    said = f"{'The' if len(summary.fitted) == 1 else 'Each'} model's examples were {listed}."
    if summary.recipe.network or set(kinds) <= set(ORIGINALS):
        return said
    return f"{said} Excerpts and copies had a weight of {COPY_WEIGHT:g}."


def _intervals(summary: Summary) -> Iterator[str]:
    unit = summary.protocol.unit if summary.speakers_known else "clip"
    yield (
        f"Intervals are 95% expanded percentile intervals (Hesterberg, 2015) from {DRAWS:,} "
        f"bootstrap draws of {unit}s."
    )
    scores = [levels[level] for levels in summary.targets.values() for level in LEVELS]
    if any(own[m] in (0, 1) for own in scores for m in own["intervals"] if "km" not in m):
        yield (
            "Where a proportion is 0 or 1, its interval is instead the exact binomial bound for "
            f"the number of {unit}s."
        )


def _network(summary: Summary) -> Iterator[str]:
    recipe, name = summary.recipe, summary.recipe.encoder.name
    network, training = recipe.network, recipe.training
    assert network
    body = {
        "frozen": "The embeddings",
        "tuned": f"{model_named(name, summary.revisions.get(name))} was fine-tuned, and its states",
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
