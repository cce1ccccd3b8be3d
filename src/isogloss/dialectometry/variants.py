"""An item's variants, which are clusters of the ways it is said, and how they differ."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from isogloss.audio.clip import AudioError
from isogloss.audio.praat import praat
from isogloss.base.arrays import Array, spread_over
from isogloss.dialectometry.areas import item_by_site
from isogloss.dialectometry.distances import Distances
from isogloss.dialectometry.items import among
from isogloss.dialectometry.scaling import clearest_count, cut, ward
from isogloss.dialectometry.tokens import Token

MOST_VARIANTS = 4
SITES_PER_VARIANT = 4
STEPS = 12  # along a word
MEASURED = 10  # recordings of each variant
PHONETICS = ["pitch_hz", "pitch_change_st", "f1_hz", "f2_hz"]


@dataclass(frozen=True, eq=False)
class Variants:
    item: str
    of_sites: Array  # each one's variant, or -1
    typical: list[int]  # each variant's most central site
    said: dict[int, Token | str]  # by site: its first recording, or its forms
    where: float | None = None  # they differ most, as a share of the word's length
    measures: pd.DataFrame = field(default_factory=pd.DataFrame)  # medians, a row each


def variants_of(distances: Distances, item: int, said: pd.DataFrame, with_praat: bool) -> Variants:
    """`said` has the item's rows, each with the number of its `home`."""
    assert distances.items
    (have, between), of_sites = item_by_site(distances, item), np.full(len(distances.homes), -1)
    clusters = np.zeros(len(have), int)
    if len(have) >= 2 * SITES_PER_VARIANT and between.any():
        tree = ward(between)
        most = min(MOST_VARIANTS, len(have) // SITES_PER_VARIANT, int((tree[:, 2] > 0).sum()) + 1)
        clusters = cut(tree, clearest_count(tree, 2, most))
    of_sites[have] = clusters
    members = [np.flatnonzero(clusters == number) for number in np.unique(clusters)]
    typical = [int(have[own[among(between, own).sum(axis=1).argmin()]]) for own in members]
    name, homes = distances.items.names[item], said["home"].tolist()
    if "token" not in said:
        forms: dict[int, dict[str, None]] = {}
        for home, form in zip(homes, said["text"].tolist(), strict=True):
            forms.setdefault(home, {})[form] = None
        return Variants(
            name, of_sites, typical, {home: " / ".join(own) for home, own in forms.items()}
        )
    tokens = dict(reversed(list(zip(homes, said["token"], strict=True))))
    groups = [[tokens[site] for site in have[own].tolist()] for own in members]
    if len(groups) < 2 or any(token.wave is None for token in tokens.values()):
        return Variants(name, of_sites, typical, dict(tokens))
    where = _where(groups)
    measures = pd.DataFrame(_measures(own, where, with_praat) for own in groups)
    return Variants(name, of_sites, typical, dict(tokens), where, measures)


def _where(groups: Sequence[Sequence[Token]]) -> float:
    shares = (np.arange(STEPS) + 0.5) / STEPS
    paths = [
        np.array([t.frames[(shares * len(t.frames)).astype(int)] for t in own]) for own in groups
    ]
    usual = np.concatenate(paths).mean(axis=0)
    spread = sum(len(own) * np.square(own.mean(axis=0) - usual).sum(axis=1) for own in paths)
    return float(shares[np.argmax(spread)])


def _measures(tokens: Sequence[Token], where: float, with_praat: bool) -> dict[str, float]:
    measures = {"duration_ms": float(np.median([token.duration_s for token in tokens]) * 1000)}
    waves = [tokens[at].wave for at in spread_over(len(tokens), MEASURED)]
    try:
        found = praat("phonetics", waves, where) if with_praat else []
    except AudioError:  # the durations still stand
        found = []
    return measures | dict(pd.DataFrame(found, columns=PHONETICS, dtype=float).median().dropna())
