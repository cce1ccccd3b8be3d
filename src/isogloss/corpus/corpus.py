"""A corpus: a table with one row a clip."""

import math
import os
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from isogloss.audio.clip import Clip, FileContent, Samples
from isogloss.base.arrays import Array
from isogloss.base.errors import Finding, InputError
from isogloss.base.marks import ITEMS
from isogloss.base.names import as_list, composed
from isogloss.base.wording import listing

COORDINATES = "coordinates"
FEWEST_PLACES = 3  # for a map
POSITION = ["latitude", "longitude"]
ORIGIN = "_origin"  # where a row came from, for messages
DOUBT = "place_doubt"  # on a sheet that `locate` wrote: why a person should check the place
TOGETHER = "held_out_with"  # speakers who share a value stay on one side of every split
LOCATED = ["place_found", DOUBT, "place_candidates"]
MICROPHONES = "_microphones"  # while a corpus is read: a recording's files, one on each line
DIFFERENCES = "_differences"  # of a ready table: the site's own column, and then its row
NOT_LABELS = {
    DIFFERENCES,
    ITEMS,
    "path",
    "start",
    "end",
    "channel",
    "speaker",
    "text",
    "annotation",
    "cleaning",
    TOGETHER,
    *LOCATED,
    *POSITION,
    ORIGIN,
}


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Times, channels and positions are floats, or NaN. All else is text, and "" is unknown."""

    table: pd.DataFrame
    name: str
    findings: tuple[Finding, ...] = ()
    in_memory: Mapping[str, FileContent | Samples] = field(default_factory=dict)  # by `path`
    unnamed: frozenset[str] = frozenset()  # speakers who only stand for their recordings
    outline: tuple[Any, ...] = ()  # the GeoJSON polygons that a KML sheet draws around the sites
    as_given: Mapping[str, dict[str, str]] = field(default_factory=dict)  # by `ORIGIN`, faulty too

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        speakers = self.table["speaker"].nunique()
        return f"<Corpus {self.name}: {len(self):,} clips, {speakers:,} speakers>"

    @property
    def has_speakers(self) -> bool:
        """False if the user stated that speakers are unknown. Each clip then stands for one."""
        return all(finding.kind != "no-speakers" for finding in self.findings)

    @property
    def remarks(self) -> list[Finding]:
        """The findings that matter even where nothing is learned or scored."""
        return [finding for finding in self.findings if finding.kind != "no-speakers"]

    @property
    def given_speakers(self) -> pd.Series:
        """Without the ids that were made up where none is known."""
        return self.table["speaker"].mask(self.table["speaker"] == self.table[ORIGIN], "")

    @property
    def labels(self) -> list[str]:
        return [column for column in self.table if column not in NOT_LABELS]

    def select(self, rows: Array | pd.Series) -> Corpus:
        """The rows that a mask or a list of positions picks."""
        return replace(self, table=self.table.loc[rows].reset_index(drop=True))

    def canonical_order(self) -> Array:
        """The rows' positions, sorted by what they hold. So no order of rows changes a result."""
        table = self.table.assign(speaker=self.given_speakers).drop(columns=ORIGIN)
        if "path" in table:  # nor does a file's name
            table["_file"] = table["path"].map({p: _size_hash(p) for p in table["path"].unique()})
        first = [c for c in ("speaker", "_file", "path", "start", "end", "text") if c in table]
        keys = [*first, *sorted(set(table) - set(first))]
        return np.asarray(table.reset_index(drop=True).sort_values(keys, kind="stable").index)

    def clips(self) -> list[Clip]:
        if "path" not in self.table:
            raise InputError(f"{self.name} has no `path` column. Add one that names the audio.")
        rows = self.table.reindex(columns=["path", "start", "end", "channel"])
        return [
            Clip(
                self.in_memory.get(path) or Path(path),
                0.0 if math.isnan(start) else start,
                None if math.isnan(end) else end,
                None if math.isnan(channel) else int(channel),
            )
            for path, start, end, channel in rows.itertuples(index=False)
        ]

    def choose_columns(self, names: str | Sequence[str]) -> list[str]:
        """Those by which to break results down."""
        columns = [column_name(name) for name in as_list(names)]
        if unknown := [name for name in columns if name not in ("speaker", *self.labels)]:
            raise InputError(
                f"There is no column `{listing(unknown)}`. Use: {listing(self.labels, 30)}."
            )
        return columns

    def choose_targets(self, targets: str | Sequence[str] | None = None) -> list[str]:
        """The named targets, or else `dialect` and `coordinates`, whichever the corpus has."""
        if DIFFERENCES in self.table:
            raise InputError(
                f"{self.name} holds only differences between sites, which cannot be learned from. "
                "Give the transcriptions, or run `isogloss distances`."
            )
        candidates = [*self.labels, *([COORDINATES] if "latitude" in self.table else [])]
        present = [name for name in candidates if is_known(self.table, name).any()]
        chosen = list(dict.fromkeys(column_name(name) for name in as_list(targets or ())))
        if not chosen:
            chosen = [name for name in ("dialect", COORDINATES) if name in present]
            if (
                len(chosen) == 2
                and len(self.table[POSITION].dropna().drop_duplicates()) < FEWEST_PLACES
            ):
                chosen.pop()
        for name in chosen or ["dialect"]:
            if name not in present:
                ours = "latitude=NAME --column longitude" if name == COORDINATES else name
                remedy = (
                    f"Choose a target from: {listing(present)}. Or name its column, as in "
                    f"`--column {ours}=NAME`."
                    if present
                    else "Add a label, as a column or with --sheet."
                )
                raise InputError(f"{self.name} has no `{name}` to learn. {remedy}")
        return chosen


def _size_hash(path: str) -> int:
    """The size alone would put the short files first."""
    return zlib.crc32(b"%d" % os.path.getsize(path)) if os.path.isfile(path) else 0


def column_name(heading: str) -> str:
    return "_".join(composed(heading).lower().split())


def target_columns(target: str) -> list[str]:
    return POSITION if target == COORDINATES else [target]


def is_known(table: pd.DataFrame, target: str) -> Array:
    """Which rows have a value for the target."""
    known = table["latitude"].notna() if target == COORDINATES else table[target] != ""
    return np.array(known, bool)
