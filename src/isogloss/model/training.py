"""Trains a model on a corpus."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version

import numpy as np

from isogloss.audio.clip import AudioError, Clip, fingerprint
from isogloss.base.arrays import Array
from isogloss.base.errors import Finding
from isogloss.base.files import PathLike
from isogloss.base.progress import tell
from isogloss.base.wording import counted
from isogloss.corpus.audit import audit
from isogloss.corpus.corpus import Corpus, is_known
from isogloss.corpus.items import as_learned, items_of
from isogloss.corpus.labels import label_findings, require_learnable
from isogloss.corpus.reading import as_corpus
from isogloss.corpus.sources import Source
from isogloss.corpus.splits import Split
from isogloss.diarization.cleaning import INTERVIEWER, parse_steps
from isogloss.diarization.segmentation import published_segmentation
from isogloss.embedding.embedder import Embedder
from isogloss.embedding.network import NetworkPooling
from isogloss.features.extractor import FeatureExtractor
from isogloss.features.feature_set import extracting
from isogloss.model.card import Card
from isogloss.model.fitting import fit, for_device, require_fittable
from isogloss.model.model import Model
from isogloss.model.ridge_trainer import sampling_findings
from isogloss.recipe.reading import RecipeLike, recipe_for


def train(
    corpus: Corpus | Source,
    recipe: RecipeLike = None,
    *,
    targets: str | Sequence[str] | None = None,
    encoder: PathLike | None = None,
    adapt: bool = False,
    seed: int | None = None,
    device: str = "auto",
    cluster: str | None = None,
) -> Model:
    """Learn the targets: by default `dialect` and `coordinates`, whichever the corpus has."""
    corpus = as_learned(as_corpus(corpus))
    corpus = corpus.select(corpus.canonical_order())
    table, targets = corpus.table, corpus.choose_targets(targets)
    recipe = for_device(
        recipe_for(corpus.name, table.columns, recipe, encoder, adapt=adapt, seed=seed), device
    )
    require_learnable(corpus, targets)
    require_fittable(recipe, targets)
    findings = [
        *corpus.findings,
        *label_findings(table, targets),
        *sampling_findings(table, recipe),
    ]
    if recipe.adapt:
        unlabelled = ~is_known(table, targets[0])
        message = (
            f"The model adapts to {counted(unlabelled.sum(), 'unlabelled clip')}. Its held-out "
            "score counts its own guesses for them as right."
        )
        findings = [*(f for f in findings if f.kind != "unlabelled"), Finding("adapted", message)]
    tell(findings)

    cleaning, everything = parse_steps(table.get("cleaning", ())), np.ones(len(corpus), bool)
    with extracting(corpus, recipe, cleaning, device, cluster) as features:
        features = features.with_copies(everything, recipe)
        audited = audit(table, features.inspections, features.originals, targets)
        findings += tell([*features.findings(), *audited, *features.link_findings()])
        require_learnable(corpus.select(features.usable), targets, "with speech")
        ((result,),) = fit(features, targets, recipe, [Split(everything, ~everything)], device)
        familiarity = result.familiarity()

    if (network := result.embedder.pooling(NetworkPooling)) and network.body:
        network.body.cpu()
    rows, window_s = np.flatnonzero(result.rows), features.longest_window_s(everything)
    speech_s = sum(features.entries[row].inspection.speech_s for row in rows)
    card = Card(
        version=version("isogloss"),
        recipe=result.recipe,
        clips=len(rows),
        speakers=table["speaker"][result.rows].nunique(),
        hours=speech_s / 3600 if recipe.needs_audio else 0.0,
        left_out=int((~features.usable).sum()),
        speakers_known=corpus.has_speakers,
        window_s=None if math.isinf(window_s) else window_s,
        cleaning=cleaning,
        targets=result.targets,
        epochs=result.epochs,
        findings=findings,
        items=items_of(table),
    )
    extractor = FeatureExtractor.build(result.recipe) if recipe.needs_audio else None
    if extractor and INTERVIEWER in cleaning:
        extractor = replace(extractor, segmentation=published_segmentation())
    embedder = Embedder(extractor, result.embedder.poolings, cleaning, window_s)
    digests = np.unique(digests_of(corpus, recipe.needs_audio))
    return Model(card, embedder, result.heads, familiarity, digests)


def digests_of(corpus: Corpus, listens: bool) -> Array:
    """Four bytes of a hash of each row's file or text, by which a model knows its own corpus."""

    def of_audio(clip: Clip) -> int:
        try:
            return int(fingerprint(Clip(clip.audio))[:8], 16)
        except AudioError:
            return 0

    found = (
        map(of_audio, corpus.clips())
        if listens
        else (zlib.crc32(t.encode()) for t in corpus.table["text"])
    )
    return np.fromiter(found, np.uint32)
