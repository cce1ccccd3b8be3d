"""Measures how alike a corpus's speakers and sites are, and draws their atlas."""

from collections.abc import Sequence
from copy import replace
from pathlib import Path

import pandas as pd

from isogloss.audio.inspection import Inspection
from isogloss.base.errors import Finding, InputError
from isogloss.base.files import PathLike, require_replaceable, whole_folder
from isogloss.base.progress import tell
from isogloss.base.wording import counted, listing
from isogloss.corpus.corpus import DIFFERENCES, Corpus
from isogloss.corpus.items import shared_items
from isogloss.corpus.reading import as_corpus
from isogloss.corpus.sources import Source
from isogloss.dialectometry import distances as measuring
from isogloss.dialectometry.atlas import Atlas
from isogloss.dialectometry.distances import POOLED, SMOOTHING, Distances
from isogloss.dialectometry.edits import EDITS
from isogloss.dialectometry.reference import reference_distances, reference_group
from isogloss.features.feature_set import extracting
from isogloss.recipe.reading import RecipeLike, read_recipe
from isogloss.recipe.settings import Recipe

KIND = "table of distances"


def distances(
    corpus: Corpus | Source,
    recipe: RecipeLike = None,
    *,
    clusters: int | None = None,
    reference: str | None = None,
    by: str | Sequence[str] = (),
    items: PathLike | None = None,
    language: str | None = None,
    edit: str = "plain",
    smoothing: float = SMOOTHING,
    encoder: PathLike | None = None,
    seed: int | None = None,
    device: str = "auto",
    cluster: str | None = None,
    out: PathLike | None = None,
) -> Atlas:
    """Compare recordings or transcriptions, or take ready differences. No label is used.

    The arguments mean what the options of `isogloss distances` do.
    """
    corpus, recipe = as_corpus(corpus), read_recipe(recipe, encoder, seed=seed)
    corpus, by = corpus.select(corpus.canonical_order()), corpus.choose_columns(by)
    table, group = corpus.table, reference_group(corpus, reference) if reference else None
    if edit not in EDITS or not 0 <= smoothing < 1:
        raise InputError(
            "Give `plain` or `sounds` for --edit, and from 0 to under 1 for --smoothing."
        )
    for column in by:
        values = table[table[column] != ""].groupby("speaker")[column].nunique()
        if len(mixed := values[values > 1]):
            raise InputError(
                f"--by compares speakers, but {listing(mixed.index)} have more than one "
                f"`{column}`. Name a column with one value for each speaker."
            )
    if out is not None:
        require_replaceable(Path(out), KIND)
    findings, inspections, cuts = tell(list(corpus.findings)), list[Inspection](), None
    if DIFFERENCES in table:
        measured = measuring.of_ready_table(table)
    elif "path" not in table or recipe.hears == "text":
        if not {"item", "text"} <= set(table):
            raise InputError(
                f"Transcriptions are compared item by item, but {corpus.name} lacks `item` or "
                "`text`. "
                "Name the column that says which word was asked for, as in `--column item=word`."
            )
        measured = measuring.of_transcriptions(table, edit)
    elif not recipe.has_sound_units:
        raise InputError("Distances compare sound units. Give a recipe that has them, or none.")
    else:
        if items is not None:
            from isogloss.dialectometry.tapes import cut_tapes, read_items

            cuts = cut_tapes(corpus, read_items(Path(items)), language)
        measured, inspections, more = _of_audio(corpus, cuts, recipe, smoothing, device, cluster)
        findings += tell(more)
    if measured.items and len(measured.speakers) > 2 and not (measured.items.values > 1e-6).any():
        raise InputError(
            f"No two speakers of {corpus.name} differ, so there is nothing to map. Check that "
            "`text` holds what each of them said, and not the word that was asked for."
        )
    findings += tell(_left_out(corpus, measured, cuts is not None))
    away = None if group is None else reference_distances(measured, group)
    atlas = Atlas(corpus.name, measured, clusters, by, away, inspections, corpus.outline, findings)
    if out is not None:
        from isogloss.report.atlas import save_atlas

        with whole_folder(Path(out), KIND) as draft:
            told = save_atlas(atlas, recipe, draft, Path(out))
            if cuts is not None:
                from isogloss.dialectometry.tapes import write_cuts

                write_cuts(corpus, cuts, draft)
        tell(told)
    return atlas


def _of_audio(
    corpus: Corpus,
    said: pd.DataFrame | None,
    recipe: Recipe,
    smoothing: float,
    device: str,
    cluster: str | None,
) -> tuple[Distances, list[Inspection], list[Finding]]:
    if said is None and (names := shared_items(corpus.table)) is not None:
        said = corpus.table[["speaker"]].assign(item=names, row=range(len(corpus)))
    # Warping takes the frames of every layer, which a stack keeps.
    heard = recipe if said is None else replace(recipe, stack=True, hears="audio")
    with extracting(corpus, heard, (), device, cluster) as features:
        if said is None:
            measured = measuring.of_speech(features, recipe)
        else:
            measured = measuring.of_recorded_items(features, said, recipe, smoothing)
        return measured, features.inspections, features.findings()


def _left_out(corpus: Corpus, measured: Distances, is_cut: bool) -> list[Finding]:
    table, findings = corpus.table, []
    if lost := sorted(set(table["speaker"]) - set(measured.speakers.index)):
        message = f"{listing(lost)} had nothing to compare, and are left out."
        findings.append(Finding("left-out", message))
    if measured.method != POOLED and not is_cut and "item" in table:
        lone = sorted(set(table["item"].unique()) - set(measured.said["item"].unique()))
        if lone:
            names = listing(f"‘{name}’" if name else "(no item)" for name in lone)
            message = f"These items are left out, since fewer than two speakers have them: {names}."
            findings.append(Finding("left-out", message))
    if measured.items and (apart := int(pd.isna(measured.between_speakers).sum()) // 2):
        message = (
            f"{counted(apart, 'pair')} of speakers share no item. The tables have NA there, and "
            "the maps take the mean distance."
        )
        findings.append(Finding("no-shared-item", message))
    return findings
