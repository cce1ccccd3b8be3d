"""Each speaker's distance from a group, such as the speakers of a standard."""

import numpy as np
import pandas as pd

from isogloss.base.arrays import Array
from isogloss.base.errors import InputError
from isogloss.base.names import folded
from isogloss.base.wording import listing
from isogloss.corpus.corpus import Corpus
from isogloss.dialectometry.distances import Distances


def reference_group(corpus: Corpus, condition: str) -> list[str]:
    """The speakers that `COLUMN=VALUE` names."""
    name, sign, value = condition.partition("=")
    if not sign:
        raise InputError(
            f"The reference is '{condition}'. Write it as COLUMN=VALUE, such as role=standard."
        )
    cells = corpus.table[corpus.choose_columns(name.strip())[0]]
    if not (chosen := cells.map(folded) == folded(value.strip())).any():
        raise InputError(
            f"No speaker has {condition}. Its values are: {listing(filter(None, cells.unique()))}."
        )
    return list(corpus.table["speaker"][chosen].unique())


def reference_distances(distances: Distances, group: list[str]) -> pd.DataFrame:
    """The mean distance to the group's other members, in all and for each item."""
    speakers, items = distances.speakers.index, distances.items
    if not len(members := np.flatnonzero(speakers.isin(group))):
        raise InputError(
            "No speaker of the reference has anything to compare. Run `isogloss check`."
        )

    def means(to_members: Array) -> Array:
        others = np.where(np.arange(len(speakers))[:, None] == members, np.nan, to_members)
        known = pd.DataFrame(others).mean(axis=1).to_numpy()
        return np.asarray(np.where((len(members) == 1) & speakers.isin(group), 0, known))

    vectors = distances.speakers.to_numpy()
    overall = distances.between_speakers[:, members] if items else 1 - vectors @ vectors[members].T
    columns = {"speaker": speakers, "distance": means(overall)}
    for at, name in enumerate(items.names if items else ()):
        if items and name:
            columns[f"{name} (item)" if name in columns else name] = means(
                items.matrix(at)[:, members]
            )
    return pd.DataFrame(columns).round(6)
