"""Measures how alike a corpus's speakers and sites sound."""

from pathlib import Path

from isogloss.base.files import PathLike, require_replaceable, whole_folder
from isogloss.base.progress import tell
from isogloss.corpus.corpus import Corpus
from isogloss.corpus.reading import as_corpus
from isogloss.corpus.sources import Source
from isogloss.encoders.cache import FrameCache
from isogloss.encoders.encoder import Encoder
from isogloss.evaluation.likeness import Likeness, measure_likeness
from isogloss.models.material import Material
from isogloss.models.recipe import Recipe, read_recipe


def distances(
    corpus: Corpus | Source,
    recipe: Recipe | PathLike | None = None,
    *,
    encoder: PathLike | None = None,
    out: PathLike | None = None,
) -> Likeness:
    """Speaker vectors, and acoustic distances between sites. No label or coordinate is used."""
    corpus = as_corpus(corpus)
    recipe, clips = read_recipe(recipe, encoder), corpus.clips()
    if out is not None:
        require_replaceable(Path(out), "table of distances")
    with FrameCache(Encoder.build(recipe.encoder)) as cache:
        material = Material.encode(corpus.table, clips, cache)
        tell([*corpus.findings, *material.findings()])
        likeness = measure_likeness(material, recipe)
    if out is not None:
        with whole_folder(Path(out), "table of distances") as draft:
            likeness.write(draft)
    return likeness
