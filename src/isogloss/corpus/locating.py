"""Chooses a place for each site, and says where a person should check the choice."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from isogloss.base.arrays import Array
from isogloss.base.names import folded
from isogloss.base.sphere import distances_km, to_vectors
from isogloss.corpus.corpus import POSITION
from isogloss.corpus.gazetteer import Place
from isogloss.corpus.place_names import OTHER_NAME, REMOTE, USUAL, Match, PlaceNames, parts_of

SAME_KM = 3.0  # a village, its quarters and its municipality are one place
NEIGHBOURS = 3
FAR = 4  # times the usual distance between neighbouring sites
LEAST_GAP_KM = 5.0
SHORT = 6  # letters. Such a name is often also that of a hamlet which the list lacks.
TOWN = 20_000  # people. A town's name alone seldom means a hamlet.
MOSTLY = 0.75  # if the list has fewer of the sites than this, any of them may be such a hamlet
MOST_CANDIDATES = 8


class Choice(NamedTuple):
    place: Place | None
    doubt: str
    candidates: list[Place]


def choose_places(sites: pd.DataFrame, names: PlaceNames) -> Iterator[Choice]:
    """`sites` has a row for each, with any known position, and with labels such as its dialect."""
    matches = [_distinct(names.matches(site)) for site in sites["site"]]
    known = sites[POSITION].to_numpy(float, copy=True)
    for row, own in enumerate(matches):
        if len(own) == 1 and own[0].weight >= OTHER_NAME and np.isnan(known[row, 0]):
            known[row] = own[0].place[1:3]
    anchors = to_vectors(known)
    qualifiers = [parts_of(site)[1] for site in sites["site"]]  # they often name a province
    labels = np.column_stack([sites.drop(columns=["site", *POSITION]).to_numpy(), qualifiers])
    listed = np.mean([any(match.weight >= OTHER_NAME for match in own) for own in matches])
    usual_km = _usual_gap_km(anchors)
    for row, (site, own) in enumerate(zip(sites["site"], matches, strict=True)):
        if not own:
            yield Choice(None, "no place of this name was found", [])
            continue
        others = np.isfinite(known[:, 0]) & (np.arange(len(known)) != row)
        alike = (labels == labels[row]).T & (labels[row] != "")[:, None] & others
        groups = [others, *(group for group in alike if group.sum() >= NEIGHBOURS)]
        gaps = np.mean([_gaps_km(own, anchors[group]) for group in groups], axis=0) / usual_km
        hints = [match.place[1:3] for match in names.exact(qualifiers[row])]
        if hints:
            gaps = gaps + _gaps_km(own, to_vectors(hints), 1) / usual_km
        odds = np.array([m.weight * (m.place.population + 500) ** 0.5 for m in own])
        order = np.argsort(-odds / (1 + gaps) ** 3, kind="stable").tolist()
        best, is_far = own[order[0]], gaps[order[0]] > FAR and others.sum() > NEIGHBOURS
        candidates = [own[at].place for at in order[:MOST_CANDIDATES]]
        if best.weight == REMOTE or (is_far and best.weight < OTHER_NAME):
            yield Choice(None, "only other names were found", candidates)
        else:
            doubt = _doubt(site, best, len(own), is_far, bool(listed < MOSTLY))
            yield Choice(best.place, doubt, candidates if doubt else [])


def _doubt(site: str, best: Match, count: int, is_far: bool, are_hamlets: bool) -> str:
    bare, qualifier = parts_of(site)
    if best.weight < OTHER_NAME:
        return "the name differs"
    if count > 1:
        return "several places have this name"
    if is_far:
        return "it is far from the other sites"
    if best.weight < USUAL or folded(bare) not in map(folded, best.place.names):
        return "the place is usually spelled otherwise"
    if qualifier or ((len(bare) <= SHORT or are_hamlets) and best.place.population < TOWN):
        return "a smaller place may have this name too"
    return ""


def _distinct(matches: list[Match]) -> list[Match]:
    """The likeliest of those that lie together."""
    ranked = sorted(matches, key=lambda match: (-match.weight, -match.place.population))
    if not ranked:
        return []
    places = _vectors(ranked)
    covered = np.tril(distances_km(places, places) < SAME_KM, -1).any(axis=1)
    return [match for match, hidden in zip(ranked, covered, strict=True) if not hidden]


def _vectors(matches: list[Match]) -> Array:
    return to_vectors([match.place[1:3] for match in matches])


def _gaps_km(matches: list[Match], anchors: Array, nearest: int = NEIGHBOURS) -> Array:
    if not len(anchors):
        return np.zeros(len(matches))
    return np.asarray(np.sort(distances_km(_vectors(matches), anchors))[:, :nearest].mean(axis=1))


def _usual_gap_km(anchors: Array) -> float:
    anchors = anchors[np.isfinite(anchors[:, 0])]
    if len(anchors) <= NEIGHBOURS:
        return 100.0
    gaps = np.sort(distances_km(anchors[:: len(anchors) // 500 + 1], anchors))
    return max(float(np.median(gaps[:, 1 : NEIGHBOURS + 1])), LEAST_GAP_KM)
