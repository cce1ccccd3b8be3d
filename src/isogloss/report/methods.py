"""A methods paragraph, ready for a paper."""

from isogloss.base.errors import counted, listing
from isogloss.corpus.corpus import COORDINATES
from isogloss.evaluation.bootstrap import DRAWS
from isogloss.evaluation.results import Summary
from isogloss.models.copies import KINDS

PLACES = {
    "map": "Places were predicted as a probability map, from regressions of closeness to every "
    "training site; the answer is the point of least expected great-circle error.",
    "regression": "Places were predicted by least-squares regression on coordinates.",
    "sites": "Places were predicted by classifying the training site.",
}


def protocol(summary: Summary) -> str:
    plan, split = summary.protocol, summary.split
    if plan.monte_carlo:
        return (
            f"Scores pool {plan.runs} Monte Carlo runs, each holding out a tenth of every label's "
            f"{split}s, rounded up. The runs share one inventory of sound units, fitted on all "
            "clips without labels; all that sees labels was fitted on each run's training side."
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
    return (
        f"{sides}{repeats}. Everything, the sound units included, was fitted on the training side "
        "alone."
    )


def methods(summary: Summary) -> str:
    recipe, encoder = summary.recipe, summary.recipe.encoder
    who = (
        counted(summary.speakers, "speaker")
        if summary.speakers_known
        else "unknown speakers, so a speaker may stand on both sides of a split"
    )
    unit = summary.protocol.unit if summary.speakers_known else "clip"
    versions = ", ".join(f"{name} {number}" for name, number in summary.versions.items())
    shares = {kind: getattr(recipe.augment, kind) for kind in (*KINDS, "voices")}
    copies = listing(f"{kind} {share:.0%}" for kind, share in shares.items() if share)
    sentences = [
        f"The data were {counted(summary.clips, 'clip')} ({summary.hours:.1f} hours) from {who}.",
        f"Of these, {summary.left_out:,} held no usable speech." if summary.left_out else "",
        f"Speech was found with Silero VAD and encoded in windows of up to {encoder.window_s:g} s "
        f"by the first {max(encoder.layers)} layers of {encoder.name}, "
        f"frozen{', in int8' if encoder.int8 else ''}.",
        "Frames were pooled into the mean and standard deviation of layers "
        f"{listing(encoder.layers)}, and into offsets from up to {recipe.units} sound units found "
        "by k-means.",
        "Ridge regression was fitted on both; its penalty, the two blocks' weights and the "
        "calibration were chosen by leaving out each training speaker or site in turn.",
        f"Training also heard copies of a share of its audio: {copies}." if copies else "",
        PLACES[recipe.places] if COORDINATES in summary.targets else "",
        protocol(summary),
        f"Intervals are 95% expanded percentile intervals from {DRAWS:,} bootstrap draws of "
        f"{unit}s.",
        f"The seed was {recipe.seed}, and the software {versions}.",
    ]
    return " ".join(filter(None, sentences))
