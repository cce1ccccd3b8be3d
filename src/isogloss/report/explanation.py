"""Puts an explanation's page together."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from isogloss.base.threads import parallel
from isogloss.base.wording import counted
from isogloss.corpus.corpus import POSITION
from isogloss.explanation.explainer import GRADIENTS, OCCLUSION, SHARES, Explained
from isogloss.explanation.explanation import Explanation
from isogloss.explanation.folds import HEARD, NEW, REFITTED, UNLABELLED
from isogloss.explanation.units import TellingUnit
from isogloss.report import maps
from isogloss.report.listening import played_span, view_of
from isogloss.report.map import basemap_script
from isogloss.report.sound import stretch
from isogloss.report.tables import Table
from isogloss.report.templates import TEMPLATES

MOST_CLIPS = 12
BASES = {
    NEW: "These recordings are new to the model.",
    REFITTED: "The model learned from these recordings, so it was fitted again in folds, and each "
    "speaker was scored by a model that had not heard them.",
    HEARD: "No markers are given, since the model learned from these recordings and cannot be "
    "fitted again on them. Explain speakers whom it has not heard.",
    UNLABELLED: "No markers are given, since testing them needs several labelled speakers.",
}
METHODS = {
    SHARES: "The model's score is a sum, and each moment or word has its exact share of it.",
    GRADIENTS: "Integrated gradients on the waveform, from silence. The curve is their absolute "
    "value, smoothed by a Savitzky-Golay filter (511 samples, order 3).",
    OCCLUSION: "Each word's share is what the score loses when that word is left out.",
}


def render_explanation(explanation: Explanation) -> str:
    answered = [clip for clip in explanation.clips if clip.attribution]
    errors = [clip.attribution.error for clip in answered if clip.attribution]
    check = f" The parts miss the score by at most {max(errors, default=0):.2%}."
    places = explanation.places if len(answered) <= MOST_CLIPS else None
    positions = [u.sites[POSITION].to_numpy() for u in explanation.units if u.sites is not None]
    positions += [places.positions] if places else []
    return TEMPLATES.get_template("explanation.html").render(
        name=f"What decided the {explanation.target}",
        about=f"An isogloss explanation of {counted(len(explanation.clips), 'clip')}.",
        methods=METHODS[explanation.method] + check * (explanation.method != OCCLUSION),
        has_voices=any(clip.peaks for clip in answered),
        tables=list(explanation_tables(explanation)) if len(explanation.clips) > 1 else [],
        marker_note=marker_note(explanation) if len(explanation.clips) > 1 else "",
        units=list(parallel(partial(_unit, falls_on=explanation.falls_on), explanation.units)),
        views=list(
            parallel(
                partial(view_of, places=places, falls_on=explanation.falls_on), _shown(answered)
            )
        ),
        basemap=basemap_script(np.vstack(positions) if positions else None),
        count=len(answered),
        unanswered=[clip.prediction for clip in explanation.clips if not clip.attribution],
    )


def marker_note(explanation: Explanation) -> str:
    """What the markers rest on, or why there are none."""
    if explanation.basis not in (NEW, REFITTED):
        return BASES[explanation.basis]
    test = "a permutation test over speakers or sites, corrected for the number of candidates"
    passed = {"markers": len(explanation.markers), "telling sounds": len(explanation.units)}
    if not any(passed.values()):
        return f"{BASES[explanation.basis]} Nothing passed {test}, so no marker is shown."
    shown = " and ".join(name for name, count in passed.items() if count)
    return f"{BASES[explanation.basis]} The {shown} that are shown passed {test}."


def explanation_tables(explanation: Explanation) -> Iterator[Table]:
    for kind, own in explanation.markers.groupby("kind"):
        is_word, columns = kind == "word", ["Dialect", str(kind).title()]
        form = ".3f" if is_word else ".0%"
        columns += ["Most often falls on"] * (kind == "unit")
        rows = [
            [*(row.dialect, row.marker, row.falls_on)[: len(columns)], format(row.strength, form)]
            for row in own.itertuples()
        ]
        measure = "Mean share of the score" if is_word else "How often it holds a peak"
        yield Table(f"The {kind}s that mark each dialect", [*columns, measure], rows)
    for column, own in explanation.kurtosis.groupby("column"):
        rows = [
            [
                r.group,
                f"{r.clips:,}",
                f"{r.kurtosis:.2f} ({r.low:.2f} to {r.high:.2f})",
                f"{r.p:.3f}",
            ]
            for r in own.itertuples()
        ]
        header = [str(column), "Clips", "Mean kurtosis (95% interval)", "p against the rest"]
        yield Table(f"How spiky the attribution is, by {column}", header, rows)


def _shown(clips: list[Explained]) -> list[Explained]:
    """All of a few; of many, each answer's clearest in turn."""
    if len(clips) <= MOST_CLIPS:
        return clips
    seen: dict[str, list[Explained]] = {}
    clips = [clip for clip in clips if clip.words] or clips
    for clip in sorted(clips, key=lambda clip: -clip.attribution.score if clip.attribution else 0):
        own = seen.setdefault(clip.answer, [])
        if len(own) < MOST_CLIPS and (
            not clip.prediction.speaker
            or all(c.prediction.speaker != clip.prediction.speaker for c in own)
        ):
            own.append(clip)
    return [own[at] for at in range(MOST_CLIPS) for own in seen.values() if at < len(own)][
        :MOST_CLIPS
    ]


def _unit(unit: TellingUnit, falls_on: Mapping[str, str]) -> dict[str, Any]:
    examples = {
        dialect: [(one, stretch(one.clip, *played_span(one.time_s, one.said))) for one in own]
        for dialect, own in unit.examples.items()
    }
    return {
        "name": unit.name,
        "falls_on": falls_on.get(unit.name),
        "marks": unit.marks,
        "examples": examples,
        "map": None if unit.sites is None else maps.isogloss(unit.sites, unit.name, unit.marks),
    }
