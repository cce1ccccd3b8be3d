"""Finds the coordinates of a sheet's sites by their names."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from isogloss.base.errors import InputError, abridged
from isogloss.base.files import PathLike, whole_path
from isogloss.base.names import as_list, folded
from isogloss.base.progress import tell
from isogloss.base.wording import listing
from isogloss.corpus.cells import parsed_positions
from isogloss.corpus.corpus import LOCATED, NOT_LABELS, ORIGIN, POSITION
from isogloss.corpus.gazetteer import packaged_places, places_in
from isogloss.corpus.keys import IDS
from isogloss.corpus.locating import choose_places
from isogloss.corpus.options import FAULT, ReadOptions
from isogloss.corpus.place_names import PlaceNames
from isogloss.corpus.sources import Source, read_tables
from isogloss.corpus.tables import write_csv

HEADINGS = ("site", "village", "town", "place", "locality", "location", "city")
MOST_SITES = 50_000


def locate(
    sheet: Source,
    country: str | Sequence[str] = (),
    *,
    gazetteer: PathLike | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    out: PathLike | None = None,
) -> pd.DataFrame:
    """A row for each site, with its position and any doubt. Positions that are given stay."""
    codes = [code for text in as_list(country) for code in re.findall(r"[^,]+", text.upper())]
    codes = [code.strip() for code in codes]
    if not codes and not gazetteer:
        raise InputError("Name the sites' country by its code, as in `--country NO`.")
    if out and Path(out).exists():
        raise InputError(f"{out} exists, and would be lost. Name a new file.")
    if out and Path(out).suffix.lower() not in (".csv", ".tsv"):
        raise InputError(f"{out} is of an unknown kind. End its name in .csv or .tsv.")
    sites = _sites(sheet, ReadOptions(columns or {}, encoding))
    names = PlaceNames(places_in(Path(gazetteer), codes) if gazetteer else packaged_places(codes))
    choices = list(choose_places(sites.drop(columns=LOCATED), names))
    for row in sites.index[sites["latitude"].isna()]:
        place, doubt, candidates = choices[row]
        sites.loc[row, LOCATED] = (
            place.names[0] if place else "",
            doubt,
            "; ".join(map(str, candidates)),
        )
        if place:
            sites.loc[row, POSITION] = place.latitude, place.longitude
    if out:
        Path(out).parent.mkdir(parents=True, exist_ok=True)
        with whole_path(Path(out)) as draft:
            write_csv(sites, draft, "\t" if Path(out).suffix.lower() == ".tsv" else ",")
    return sites


def _sites(sheet: Source, options: ReadOptions) -> pd.DataFrame:
    """With those of the sheet's labels that are the same throughout each site."""
    tables = read_tables(sheet, options)
    name = str(tables[0][ORIGIN].iat[0]).rpartition(", ")[0]
    named = ((table, heading) for heading in HEADINGS for table in tables if heading in table)
    table, heading = next(named, (tables[0], None))
    if not heading or not table[heading].any():
        raise InputError(
            f"{name} has no sites. Its columns are: {listing(table.columns.drop(ORIGIN), 30)}. "
            "Name the one with the places, as in `--column site=Ort`."
        )
    table = table[table[heading] != ""].rename(columns={heading: "site"})
    table = table.assign(**{c: table.get(c, "") for c in (*POSITION, *LOCATED)})
    table = parsed_positions(table, options.findings)
    if faults := [finding for finding in options.findings if finding.kind == FAULT]:
        raise InputError("\n".join(abridged(faults)))
    tell(finding for finding in options.findings if finding.kind == "encoding")
    groups = table.groupby(table["site"].map(folded), sort=False)
    if len(groups) > MOST_SITES:
        raise InputError(f"{name} has more than {MOST_SITES:,} sites. Split it.")
    others = (c for c in table if c not in {*NOT_LABELS, *IDS, "site", "recording"})
    labels = [column for column in others if groups[column].nunique().max() == 1]
    return groups[["site", *POSITION, *LOCATED, *labels]].first().reset_index(drop=True)
