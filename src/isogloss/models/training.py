"""Trains a model on a corpus."""

import math
from collections.abc import Sequence
from importlib.metadata import version

import numpy as np
import pandas as pd

from isogloss.base.files import PathLike
from isogloss.base.progress import tell
from isogloss.corpus.corpus import Corpus
from isogloss.corpus.groups import why_not_sites
from isogloss.corpus.labels import label_findings, require_learnable
from isogloss.corpus.reading import as_corpus
from isogloss.corpus.sources import Source
from isogloss.encoders.cache import FrameCache
from isogloss.encoders.encoder import Encoder
from isogloss.models.card import Card, TargetCard
from isogloss.models.familiarity import Familiarity
from isogloss.models.material import Material
from isogloss.models.model import Model
from isogloss.models.recipe import Recipe, read_recipe
from isogloss.models.trainer import Trainer, sampling_findings
from isogloss.speech.cleaning import cleaned_alike, parse_steps

MANY_SITES = 20


def train(
    corpus: Corpus | Source,
    recipe: Recipe | PathLike | None = None,
    *,
    targets: str | Sequence[str] | None = None,
    encoder: PathLike | None = None,
) -> Model:
    """Learn the targets: by default `dialect` and `coordinates`, whichever the corpus has."""
    corpus = as_corpus(corpus)
    recipe, table = read_recipe(recipe, encoder), corpus.table
    targets = corpus.choose_targets(targets)
    require_learnable(corpus, targets)
    findings = tell(
        [*corpus.findings, *label_findings(table, targets), *sampling_findings(table, recipe)]
    )
    cleaning, everything = parse_steps(table.get("cleaning", ())), np.ones(len(corpus), bool)
    clips = cleaned_alike(corpus.clips(), table.get("cleaning"), cleaning)
    with FrameCache(Encoder.build(recipe.encoder)) as cache:
        material = Material.encode(table, clips, cache).with_copies(everything, recipe)
        findings += tell(material.findings())
        require_learnable(corpus.select(material.usable), targets, "with speech")
        trainer = Trainer(material, everything, targets, recipe)

    # Among many sites, a new speaker probably comes from a new one, whatever the other targets are.
    many = "site" in table and table["site"].nunique() >= MANY_SITES
    splits = {
        name: "speaker" if why_not_sites(table, [name] if many else targets) else "site"
        for name in targets
    }
    fits = {name: trainer.fit(name, everything, material.groups(splits[name])) for name in targets}
    card = Card(
        version=version("isogloss"),
        recipe=recipe,
        clips=int(trainer.rows.sum()),
        speakers=table["speaker"][trainer.rows].nunique(),
        hours=sum(material.entries[row].inspection.speech_s for row in np.flatnonzero(trainer.rows))
        / 3600,
        left_out=int((~material.usable).sum()),
        speakers_known=corpus.has_speakers,
        window_s=None
        if math.isinf(window_s := material.longest_window_s(everything))
        else window_s,
        cleaning=cleaning,
        targets={
            name: TargetCard(splits[name], fit.held_out, fit.setting) for name, fit in fits.items()
        },
        findings=findings,
    )
    examples, part = trainer.examples, trainer.pooling.last_mean
    means, speakers = (
        examples.features[:, part] + trainer.mean[part],
        pd.factorize(table["speaker"])[0],
    )
    familiarity = Familiarity.fit(means, examples.seconds, speakers[examples.rows])
    readers = dict(zip(targets, trainer.readers(list(fits.values())), strict=True))
    return Model(card, cache.encoder, trainer.pooling, familiarity, readers)
