"""Trains a model on a corpus."""

import math
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version

import numpy as np

from isogloss.base.errors import Finding
from isogloss.base.files import PathLike
from isogloss.base.progress import tell
from isogloss.base.wording import counted
from isogloss.corpus.corpus import Corpus, is_known
from isogloss.corpus.groups import why_not_sites
from isogloss.corpus.labels import label_findings, require_learnable
from isogloss.corpus.reading import as_corpus
from isogloss.corpus.sources import Source
from isogloss.models.adapting import learn_adapting, require_adaptable
from isogloss.models.card import Card, TargetCard
from isogloss.models.learning import learn
from isogloss.models.lessons import Lesson
from isogloss.models.listening import build_listener, listening
from isogloss.models.model import Model
from isogloss.models.network import NetworkPooling
from isogloss.models.recipe import RecipeLike, recipe_for
from isogloss.models.ridge_trainer import sampling_findings
from isogloss.speech.chunks import published_segmentation
from isogloss.speech.cleaning import INTERVIEWER, parse_steps

MANY_SITES = 20


def train(
    corpus: Corpus | Source,
    recipe: RecipeLike = None,
    *,
    targets: str | Sequence[str] | None = None,
    encoder: PathLike | None = None,
    adapt: bool = False,
    device: str = "auto",
    cluster: str | None = None,
) -> Model:
    """Learn the targets: by default `dialect` and `coordinates`, whichever the corpus has."""
    corpus = as_corpus(corpus)
    table, targets = corpus.table, corpus.choose_targets(targets)
    recipe = recipe_for(corpus.name, table.columns, recipe, encoder, adapt=adapt)
    require_learnable(corpus, targets)
    require_adaptable(recipe, targets)
    findings = [
        *corpus.findings,
        *label_findings(table, targets),
        *sampling_findings(table, recipe),
    ]
    unlabelled = ~is_known(table, targets[0])
    if recipe.adapt:
        message = (
            f"The model adapts to {counted(unlabelled.sum(), 'unlabelled clip')}. Its held-out "
            "score counts its own guesses for them as right."
        )
        findings = [*(f for f in findings if f.kind != "unlabelled"), Finding("adapted", message)]
    tell(findings)
    # Among many sites, a new speaker probably comes from a new one, whatever the other targets are.
    many = "site" in table and table["site"].nunique() >= MANY_SITES
    splits = {
        name: "speaker" if why_not_sites(table, [name] if many else targets) else "site"
        for name in targets
    }

    cleaning, everything = parse_steps(table.get("cleaning", ())), np.ones(len(corpus), bool)
    with listening(corpus, recipe, cleaning, device, cluster) as material:
        material = material.with_copies(everything, recipe)
        findings += tell(material.findings())
        require_learnable(corpus.select(material.usable), targets, "with speech")
        lesson = Lesson(everything, {name: material.groups(splits[name]) for name in targets})
        if recipe.adapt:
            learned = learn_adapting(material, targets[0], recipe, lesson, unlabelled, device)
        else:
            ((learned,),) = learn(material, targets, recipe, [lesson], device)
        familiarity = learned.familiarity()

    if isinstance(learned.pooling, NetworkPooling) and learned.pooling.body:
        learned.pooling.body.cpu()
    rows, window_s = np.flatnonzero(learned.rows), material.longest_window_s(everything)
    speech_s = sum(material.entries[row].inspection.speech_s for row in rows)
    card = Card(
        version=version("isogloss"),
        recipe=learned.recipe,
        clips=len(rows),
        speakers=table["speaker"][learned.rows].nunique(),
        hours=speech_s / 3600 if recipe.needs_audio else 0.0,
        left_out=int((~material.usable).sum()),
        speakers_known=corpus.has_speakers,
        window_s=None if math.isinf(window_s) else window_s,
        cleaning=cleaning,
        targets={
            name: TargetCard(fit.held_out, fit.ridge, split=splits[name])
            for name, fit in learned.fits.items()
        },
        epochs=learned.epochs,
        findings=findings,
    )
    listener = build_listener(learned.recipe) if recipe.needs_audio else None
    if listener and INTERVIEWER in cleaning:
        listener = replace(listener, segmentation=published_segmentation())
    return Model(card, listener, learned.pooling, familiarity, learned.readers)
