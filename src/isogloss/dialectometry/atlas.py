"""What `distances` gives back: the distances, and all that an atlas draws from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from isogloss.audio.inspection import Inspection
from isogloss.audio.praat import has_praat
from isogloss.base.arrays import Array
from isogloss.base.errors import Finding
from isogloss.base.sphere import distances_km, to_vectors
from isogloss.base.threads import parallel
from isogloss.corpus.corpus import POSITION
from isogloss.corpus.tables import write_csv
from isogloss.dialectometry import quality
from isogloss.dialectometry.areas import Areas, markers
from isogloss.dialectometry.distances import Distances
from isogloss.dialectometry.scaling import scaled
from isogloss.dialectometry.variants import Variants, variants_of

FEWEST_SITES, MOST_SITES = 3, 3000  # of clusters and maps


@dataclass(frozen=True, eq=False, repr=False)
class Atlas:
    """Each part is worked out when it is first asked for. Without sites, each speaker is one."""

    name: str
    distances: Distances
    clusters: int | None = None
    by: Sequence[str] = ()
    reference: pd.DataFrame | None = None
    inspections: Sequence[Inspection] = ()
    outline: Sequence[Any] = ()
    findings: Sequence[Finding] = ()

    def __repr__(self) -> str:
        return f"<Atlas of {self.name}: {len(self.speakers):,} speakers>"

    @property
    def table(self) -> pd.DataFrame:
        return self.distances.table

    @property
    def speakers(self) -> pd.DataFrame:
        return self.distances.speakers

    @property
    def sites(self) -> pd.DataFrame | None:
        return self.distances.sites

    @cached_property
    def is_drawn(self) -> bool:
        count = (
            self.table["site" if self.distances.has_sites else "speaker"]
            .replace("", None)
            .nunique()
        )
        return bool(FEWEST_SITES <= count <= MOST_SITES)

    @cached_property
    def between(self) -> Array:
        return np.asarray(self.distances.between_homes.to_numpy())

    @cached_property
    def areas(self) -> Areas:
        return Areas.of(self.distances, self.between, self.clusters)

    @cached_property
    def places(self) -> pd.DataFrame:
        """By site: its position, its area from 1, and its first three dimensions."""
        column = "site" if self.distances.has_sites else "speaker"
        known = self.table.reindex(columns=[column, *POSITION]).groupby(column).first()
        points = scaled(self.between, 3)
        axes = dict(
            zip(("mds1", "mds2", "mds3"), np.pad(points, [(0, 0), (0, 3)]).T.round(6), strict=False)
        )
        places = known.loc[self.distances.homes.index].rename_axis(column).astype(float)
        return places.assign(area=self.areas.clusters + 1, **axes)

    @cached_property
    def placed(self) -> Array:
        """The sites on the map, or none if they are too few."""
        placed = np.flatnonzero(self.places["latitude"].notna())
        return (
            placed
            if len(self.places[POSITION].dropna().drop_duplicates()) >= FEWEST_SITES
            else placed[:0]
        )

    @cached_property
    def km(self) -> Array:
        """Between those on the map."""
        vectors = to_vectors(self.places[POSITION].to_numpy()[self.placed])
        return np.asarray(distances_km(vectors, vectors) * (1 - np.eye(len(vectors))))

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """Of the sites on the map: their numbers, their distance and their kilometres."""
        a, b = np.triu_indices(len(self.placed), 1)
        first, second = self.placed[a], self.placed[b]
        columns = {
            "a": first,
            "b": second,
            "distance": self.between[first, second],
            "km": self.km[a, b],
        }
        return pd.DataFrame(columns).dropna()

    @cached_property
    def markers(self) -> pd.DataFrame:
        return markers(self.distances, self.areas)

    @cached_property
    def variants(self) -> list[Variants]:
        said, homes = self.distances.said, self.distances.homes.to_numpy()
        if not self.distances.items or said.empty:
            return []
        said = said.assign(
            home=np.where(homes.any(axis=0), homes.argmax(axis=0), -1)[said["owner"]]
        )
        rows, names = (
            said[said["home"] >= 0].groupby("item", sort=False),
            self.distances.items.names,
        )
        own = [(at, rows.get_group(name)) for at, name in enumerate(names) if name in rows.indices]
        return list(parallel(lambda pair: variants_of(self.distances, *pair, has_praat()), own))

    @cached_property
    def causes(self) -> pd.DataFrame:
        return quality.other_causes(self.distances, self.by)

    @cached_property
    def informants(self) -> pd.DataFrame:
        return quality.informants_to_check(self.distances, self.inspections)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What `isogloss distances --json` prints."""
        items = self.distances.items
        facts: dict[str, Any] = {
            "method": self.distances.method,
            "speakers": len(self.speakers),
            "sites": 0 if self.sites is None else len(self.sites),
            "items": 0 if not items or self.distances.said.empty else len(items.names),
            "areas": self.areas.count if self.is_drawn else None,
            "cronbachs_alpha": quality.cronbachs_alpha(items)
            if items and len(items.names) > 1
            else None,
        }
        if self.is_drawn and len(placed := self.placed):
            between, pairs = self.between[np.ix_(placed, placed)], self.pairs[self.pairs["km"] > 0]
            facts["local_incoherence"] = quality.local_incoherence(between, self.km)
            if pairs["distance"].nunique() > 1 and pairs["km"].nunique() > 1:
                facts["r_with_log_km"] = float(pairs["distance"].corr(np.log(pairs["km"])))
        return facts

    def write(self, folder: Path) -> None:
        """The distances alone, as Gabmap reads them."""
        write_csv(self.speakers.reset_index(), folder / "speaker-vectors.tsv", "\t")
        if self.sites is not None:
            write_csv(self.sites.reset_index(names=""), folder / "site-distances.tsv", "\t", "NA")
        if self.reference is not None:
            write_csv(self.reference, folder / "reference-distances.csv")
