"""Measures how alike a corpus's speakers and sites sound."""

from pathlib import Path

from isogloss.base.errors import InputError
from isogloss.base.files import PathLike, require_replaceable, whole_folder
from isogloss.base.progress import tell
from isogloss.corpus.corpus import Corpus
from isogloss.corpus.reading import as_corpus
from isogloss.corpus.sources import Source
from isogloss.dialectometry.distances import Distances, measure_distances
from isogloss.features.feature_set import extracting
from isogloss.recipe.reading import RecipeLike, recipe_for


def distances(
    corpus: Corpus | Source,
    recipe: RecipeLike = None,
    *,
    encoder: PathLike | None = None,
    device: str = "auto",
    cluster: str | None = None,
    out: PathLike | None = None,
) -> Distances:
    """Speaker vectors, and acoustic distances between sites. No label or coordinate is used."""
    corpus = as_corpus(corpus)
    recipe = recipe_for(corpus.name, corpus.table.columns, recipe, encoder)
    if not recipe.has_sound_units:
        raise InputError("Distances compare sound units. Give audio, and a recipe that has them.")
    if out is not None:
        require_replaceable(Path(out), "table of distances")
    with extracting(corpus, recipe, (), device, cluster) as features:
        tell([*corpus.findings, *features.findings()])
        measured = measure_distances(features, recipe)
    if out is not None:
        with whole_folder(Path(out), "table of distances") as draft:
            measured.write(draft)
    return measured
