"""Puts an atlas's page and files together."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from markupsafe import Markup

from isogloss.base.errors import Finding
from isogloss.base.wording import counted, listing
from isogloss.corpus.corpus import POSITION
from isogloss.corpus.tables import write_csv
from isogloss.dialectometry.areas import DRAWS
from isogloss.dialectometry.atlas import FEWEST_SITES, MOST_SITES, Atlas
from isogloss.dialectometry.quality import FEWEST_COMPARED, MOST_COMPARED
from isogloss.recipe.settings import Recipe
from isogloss.report import atlas_words, charts
from isogloss.report.atlas_data import atlas_data, write_geography
from isogloss.report.atlas_methods import methods
from isogloss.report.cells import Cells
from isogloss.report.drawing import svg
from isogloss.report.layout import Chart, Section, render
from isogloss.report.map import as_script
from isogloss.report.tables import Table
from isogloss.report.templates import write_report

MOST_MARKERS, MOST_NAMED = 8, 12
MAPS = {
    "areas": ("Dialect areas", "Sites are clustered by their distances alone."),
    "continuum": (
        "The continuum",
        "The first three dimensions of multidimensional scaling are red, green and blue. Like "
        "colours speak alike, and no border is forced.",
    ),
    "stability": ("How firm is each border?", "The share of {} in which a border runs there."),
    "reference": ("Distance from one site", "Click a site to see how far every other is from it."),
    "beams": ("Beams", "Lines join the most alike pairs of sites, however far apart they lie."),
    "neighbours": (
        "Differences between neighbours",
        "The heavier a line, the more its two sides differ.",
    ),
}


def save_atlas(atlas: Atlas, recipe: Recipe, draft: Path, folder: Path) -> list[Finding]:
    """`draft` is to become `folder`."""
    atlas.write(draft)
    cells, tables = cells_of(atlas), {"informants": atlas.informants, "by": atlas.causes}
    if atlas.is_drawn:
        tables |= {"areas": atlas.places.reset_index(), "markers": atlas.markers}
        tables["variants"], tables["phonetics"] = atlas_words.variant_tables(atlas)
        merges = atlas.areas.tree[:, :3]
        tables["dendrogram"] = pd.DataFrame(merges, columns=["first", "second", "height"])
    for name, table in tables.items():
        if len(table) and table.shape[1] > 1:
            write_csv(table, draft / f"{name}.csv")
    if cells:
        write_geography(atlas, cells, draft)
    return write_report(_render(atlas, recipe, cells), draft, folder)


def cells_of(atlas: Atlas) -> Cells | None:
    if not atlas.is_drawn or not len(atlas.placed):
        return None
    return Cells.of(atlas.places[POSITION].to_numpy()[atlas.placed], atlas.outline)


def map_chart(kind: str, detail: str = "") -> Chart:
    title, note = MAPS[kind]
    holder = Markup('<div class="map" data-atlas="{}" data-title="{}"></div>').format(kind, title)
    return Chart(title, note.format(detail), holder)


def verdicts(atlas: Atlas) -> Iterator[str]:
    facts, units = atlas.summary, "sites" if atlas.distances.has_sites else "speakers"
    if not atlas.is_drawn:
        yield (
            f"Areas need from {FEWEST_SITES} to {MOST_SITES:,} {units}, so only the tables are "
            "given."
        )
        return
    sizes = listing(np.bincount(atlas.areas.clusters), 30)
    said = (
        f"The {len(atlas.places):,} {units} fall into {facts['areas']} "
        f"{'areas' if len(atlas.placed) else 'groups'}, of {sizes} {units}."
    )
    if "r_with_log_km" in facts:
        said += (
            f" Their distances correlate at {facts['r_with_log_km']:.2f} with the logarithm of "
            "the kilometres between them."
        )
    yield said
    if (alpha := facts["cronbachs_alpha"]) is not None and not np.isnan(alpha):
        enough = (
            "enough for a reliable picture" if alpha >= 0.7 else "too few for a reliable picture"
        )
        yield f"Cronbach's alpha is {alpha:.2f}, so the {facts['items']:,} items are {enough}."


def _has_informants(atlas: Atlas) -> bool:
    """In Gabmap's tables, a site only stands for however many speakers it had."""
    table = atlas.table
    return "path" in table or "site" not in table or not table["speaker"].equals(table["site"])


def _render(atlas: Atlas, recipe: Recipe, cells: Cells | None) -> str:
    facts, words = atlas.summary, atlas_words.words_data(atlas) if atlas.is_drawn else []
    sections = [*(_areas(atlas, bool(cells)) if atlas.is_drawn else ()), *_trust(atlas)]
    recordings = atlas_words.recordings(atlas) if words else {}
    data = (atlas_data(atlas, cells) if cells else {}) | {"words": words}
    sizes = [
        counted(facts[f"{noun}s"], noun)
        for noun in ("speaker", "site", "item")
        if facts[f"{noun}s"] and (noun != "speaker" or _has_informants(atlas))
    ]
    return render(
        Path(atlas.name).name,
        f"A dialect atlas of {listing(sizes)}, made without labels.",
        list(verdicts(atlas)),
        ""
        if cells
        else "There are no maps, since they need three sites with coordinates. --sheet adds those.",
        atlas.findings,
        sections,
        " ".join(methods(atlas, recipe, sizes)),
        atlas.places[POSITION].to_numpy()[atlas.placed] if cells else None,
        "atlas.html",
        atlas=as_script(data | {"numbers": atlas.placed.tolist() if cells else []}, "atlas"),
        recordings=recordings,
        has_voices=bool(recordings),
        has_words=bool(words),
    )


def _areas(atlas: Atlas, has_maps: bool) -> Iterator[Section]:
    places, areas = atlas.places, atlas.areas
    names, unit = places.index.tolist(), str(places.index.name)
    figures = [
        Chart(
            "Dendrogram",
            "Ward's clusters. The further right two branches join, the more they differ.",
            svg(
                charts.dendrogram,
                areas.tree,
                names,
                areas.clusters,
                size=charts.dendrogram_size(len(names)),
            ),
        ),
        Chart(
            "The first two dimensions",
            f"Each mark is a {unit}, and near ones speak alike.",
            svg(
                charts.scatter,
                places[["mds1", "mds2"]].to_numpy(),
                [f"Area {n}" for n in places["area"]],
                size=(4, 3.6),
            ),
        ),
    ]
    if has_maps:
        draws = f"{DRAWS} " + (
            "resamplings of the items" if areas.resamples else "clusterings with added noise"
        )
        figures[:0] = [map_chart(kind, draws) for kind in MAPS]
        note = "Each dot is a pair of sites, and the line is their mean."
        figures.append(
            Chart("Distance against kilometres", note, svg(charts.against_km, atlas.pairs))
        )
    rows = [
        [
            f"Area {area}",
            f"{len(own):,}",
            listing(
                own.index[np.argsort(np.nanmean(atlas.between[np.ix_(at, at)], axis=1))], MOST_NAMED
            ),
        ]
        for area, own in places.groupby("area")
        for at in [np.flatnonzero(places["area"] == area)]
    ]
    members = Table(
        f"The {unit}s of each area",
        ["Area", "Count", "The most typical first"],
        rows,
        "areas.csv has them all.",
    )
    yield Section("Areas and borders" if has_maps else "Groups", None, figures, [members])
    if len(atlas.markers):
        yield _markers(atlas)


def _markers(atlas: Atlas) -> Section:
    passed, variants = (
        atlas.markers[atlas.markers["passed"]],
        {one.item: one for one in atlas.variants},
    )
    tables = []
    for area, own in passed.groupby("area"):
        inside, rows = (atlas.places["area"] == area).to_numpy(), []
        for row in own.head(MOST_MARKERS).itertuples():
            one = variants[row.item]
            here, elsewhere = (
                one.of_sites[side & (one.of_sites >= 0)] for side in (inside, ~inside)
            )
            usual = int(np.bincount(here, minlength=1).argmax())
            forms = pd.Series(
                [s for at, s in one.said.items() if inside[at] and isinstance(s, str)]
            )
            shares = (
                f"{(side == usual).sum() / max(len(side), 1):.0%}" for side in (here, elsewhere)
            )
            name = atlas_words.letter(usual) + "".join(f", {form}" for form in forms.mode()[:1])
            rows.append(
                [
                    row.item,
                    name,
                    *shares,
                    f"{row.representativeness:.2f}",
                    f"{row.distinctiveness:.2f}",
                ]
            )
        header = [
            "Item",
            "Usual variant",
            "Its share here",
            "Elsewhere",
            "Represents",
            "Distinguishes",
        ]
        tables.append(Table(f"Area {area}", header, rows))
    note = (
        "An item represents an area if its sites say it alike, and distinguishes the area if other "
        "sites say it otherwise. Both are in standard deviations of the item's distances. Only "
        "items that passed a permutation test are shown."
    )
    if lacking := sorted(set(atlas.places["area"]) - set(passed["area"])):
        note += f" None passed for {listing((f'area {area}' for area in lacking), 30)}."
    return Section("The words that make each area", None, [], tables, note)


def _trust(atlas: Atlas) -> Iterator[Section]:
    if atlas.reference is not None:
        ranked = atlas.reference.sort_values("distance")
        rows = [
            [speaker, f"{distance:.3f}"]
            for speaker, distance in ranked[["speaker", "distance"]].values
        ]
        table = Table(
            "Each speaker",
            ["Speaker", "Distance"],
            rows,
            "reference-distances.csv also has each item.",
        )
        yield Section("Distance from the reference", None, [], [table])
    meanings = {
        "cronbachs_alpha": (
            "Cronbach's alpha",
            "How well the items agree. From 0.7 up is usually enough.",
        ),
        "local_incoherence": (
            "Local incoherence",
            "How far off the most alike sites lie. Lower is better, among methods on the same "
            "sites.",
        ),
    }
    rows = [
        [name, f"{atlas.summary[key]:.2f}", meaning]
        for key, (name, meaning) in meanings.items()
        if atlas.summary.get(key) is not None
    ]
    causes = [
        [
            row.column,
            *(
                "" if np.isnan(share) else f"{share:.1%}"
                for share in (row.place, row.alone, row.beyond_place)
            ),
            "" if np.isnan(row.p) else f"{row.p:.3f}",
        ]
        for row in atlas.causes.itertuples()
    ]
    tables = [
        Table("Measures", ["Measure", "Value", "Meaning"], rows),
        Table(
            "What the distances follow",
            ["Column", "Place explains", "The column alone", "The column beyond place", "p"],
            causes,
            "These are shares of the variance in the distances between speakers.",
        ),
        Table(
            "Informants to check",
            ["Speaker", "Why"],
            atlas.informants.values.tolist(),
            "Check their data and their place. An island of another dialect stands out too.",
        ),
    ]
    note = "" if len(atlas.informants) else "No informant stands out from their neighbours."
    if note and not _has_informants(atlas):
        note = "No site stands out from its neighbours."
    if not FEWEST_COMPARED <= len(atlas.speakers) <= MOST_COMPARED:
        note = (
            f"Informants were not checked, which takes from {FEWEST_COMPARED} to "
            f"{MOST_COMPARED:,} of them."
        )
    if atlas.inspections:
        note += (
            " Equipment also makes sites sound alike. If you know the recorder or the year, name "
            "its column with --by."
        )
    yield Section("How far to trust it", None, [], [table for table in tables if table.rows], note)
