"""An atlas's items: their variants as the page shows and plays them, and as tables."""

import numpy as np
import pandas as pd

from isogloss.base.threads import parallel
from isogloss.corpus.annotations import Turn
from isogloss.corpus.items import WORD_S
from isogloss.dialectometry.atlas import Atlas
from isogloss.dialectometry.tokens import Token
from isogloss.dialectometry.variants import Variants
from isogloss.explanation.words import said_at
from isogloss.report.map import Json
from isogloss.report.sound import mp3, stretch

MOST_PLAYED = 5000  # recordings, which make a page of about 25 MB
BIT_RATE = 32_000
MEASURES = {
    "duration_ms": "Duration, ms",
    "pitch_hz": "Pitch, Hz",
    "pitch_change_st": "Its change, semitones",
    "f1_hz": "F1, Hz",
    "f2_hz": "F2, Hz",
}


def letter(variant: int) -> str:
    return "ABCD"[variant] if variant >= 0 else ""


def words_data(atlas: Atlas) -> list[Json]:
    """The items that mark an area best come first."""
    passed = atlas.markers[atlas.markers["passed"].astype(bool)]
    scores = passed.groupby("item")["score"].max()
    on_map = {site: at for at, site in enumerate(atlas.placed.tolist())}
    words = []
    for number, one in sorted(
        enumerate(atlas.variants), key=lambda pair: -scores.get(pair[1].item, 0)
    ):
        forms = {site: said for site, said in one.said.items() if isinstance(said, str)}
        names = list(dict.fromkeys(forms.values()))
        codes = {form: at for at, form in enumerate(names)}
        variants = [
            {
                "name": f"{letter(at)}: {forms[site]}"
                if forms
                else f"{letter(at)}, as in {atlas.places.index[site]}",
                "play": f"a{number}-{site}",
                "cells": [f"{(one.of_sites == at).sum():,}", *_measures(one, at)],
            }
            for at, site in enumerate(one.typical)
        ]
        words.append(
            {
                "item": one.item,
                "number": number,
                "variants": variants,
                "columns": ["Variant", "Sites", *(MEASURES[name] for name in one.measures)],
                "where": _where(one),
                "of": "".join(letter(one.of_sites[site]) or "-" for site in on_map),
                "forms": names,
                "said": [codes.get(forms.get(site, ""), -1) for site in on_map] if forms else [],
            }
        )
    return words


def _measures(one: Variants, variant: int) -> list[str]:
    return [
        "" if np.isnan(value) else f"{value:+.1f}" if name.endswith("_st") else f"{value:,.0f}"
        for name, value in (one.measures.iloc[variant].items() if len(one.measures) else ())
    ]


def _where(one: Variants) -> list[str]:
    """The word, split around the letters where the variants differ most."""
    if one.where is None:
        return []
    said = said_at([Turn(0, 1, one.item.partition(" (")[0])], one.where)
    part = ("start", "middle", "end")[int(3 * one.where)]
    return [said.before, said.part, said.after, part] if said else []


def recordings(atlas: Atlas) -> dict[str, str]:
    """By the name under which the page plays each. The variants' typical ones come first."""
    tokens = [
        (site not in one.typical, f"a{number}-{site}", token)
        for number, one in enumerate(atlas.variants)
        for site, token in one.said.items()
        if isinstance(token, Token) and (len(atlas.placed) or site in one.typical)
    ]
    chosen = sorted(tokens, key=lambda entry: entry[0])[:MOST_PLAYED]
    return dict(parallel(lambda entry: (entry[1], _sound(entry[2])), chosen, ahead=64))


def _sound(token: Token) -> str:
    if token.wave is not None and len(token.wave):
        return mp3(token.wave.astype(np.float32), BIT_RATE)
    return stretch(token.clip, token.clip.start_s, token.clip.start_s + 2 * WORD_S)


def variant_tables(atlas: Atlas) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each site's variant of each item, and a row for each variant."""
    letters = np.array([*map(letter, range(4)), ""])
    by_site = pd.DataFrame(
        {one.item: letters[one.of_sites] for one in atlas.variants}, atlas.places.index
    )
    rows = [
        {
            "item": one.item,
            "variant": letter(at),
            "sites": int((one.of_sites == at).sum()),
            "typical_site": atlas.places.index[site],
            **({"form": one.said[site]} if isinstance(one.said.get(site), str) else {}),
            **(
                {"where": round(one.where, 2), **one.measures.iloc[at].round(1)}
                if one.where
                else {}
            ),
        }
        for one in atlas.variants
        for at, site in enumerate(one.typical)
    ]
    return by_site.reset_index(allow_duplicates=True), pd.DataFrame(rows)
