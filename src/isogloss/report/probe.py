"""The probe's report, and its tables as text."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from isogloss.probing.features import FEATURES
from isogloss.probing.outcome import Outcome
from isogloss.probing.verdicts import MARGIN, MOSTLY_RIGHT, NEARLY_ALWAYS_WRONG
from isogloss.report.drawing import BLUE, GREY, ORANGE, svg
from isogloss.report.layout import Chart, Section, render
from isogloss.report.tables import Table

MEANINGS = {
    "important": "The model relies on",
    "misleading": "It does better without the differences in",
    "irrelevant": "It does as well whatever is done to",
    "undecided": "There are too few speakers to decide on",
}


def _name(feature: str) -> str:
    return FEATURES.get(feature, "Control").partition(" (")[0]


def _p(value: float) -> str:
    return "none" if np.isnan(value) else "<0.001" if value < 0.001 else f"{value:.3f}"


def _change(row: Any) -> str:
    return f"{row.difference:+.3f} ({row.low:+.3f} to {row.high:+.3f})"


def probe_tables(outcome: Outcome) -> list[Table]:
    tables = [
        Table(
            "Features",
            [
                "Feature",
                "Verdict",
                "Median, wrong clips",
                "Median, right clips",
                "Mann-Whitney p",
                "So",
            ],
            [
                [
                    _name(r.feature),
                    r.verdict,
                    f"{r.wrong_median:.3g}" if r.wrong_clips else "none",
                    f"{r.right_median:.3g}" if r.right_clips else "none",
                    _p(r.p),
                    r.action,
                ]
                for r in outcome.features.itertuples()
            ],
        ),
        Table(
            "Manipulations (* chosen for its feature)",
            [
                "Feature",
                "Manipulation",
                "Weighted F1",
                "Change (95% interval)",
                "Against",
                "Holm p",
                "Mann-Whitney p",
                "Verdict",
            ],
            [
                [
                    _name(r.feature),
                    r.manipulation + " *" * r.decides,
                    f"{r.weighted_f1:.3f}",
                    _change(r),
                    r.against,
                    _p(r.p_holm),
                    _p(r.mann_whitney_p),
                    r.verdict,
                ]
                for r in outcome.manipulations.itertuples()
            ],
        ),
        Table(
            "Clip length",
            ["Seconds a clip", "Weighted F1", "Change (95% interval)"],
            [
                [f"{r.seconds:g}", f"{r.weighted_f1:.3f}", _change(r)]
                for r in outcome.lengths.itertuples()
            ],
        ),
    ]
    return [table for table in tables if table.rows]


def probe_verdicts(outcome: Outcome) -> list[str]:
    sentences = [
        f"On the unchanged audio, the weighted F1 for {outcome.target} is "
        f"{outcome.weighted_f1:.3f}."
    ]
    for verdict, meaning in MEANINGS.items():
        if names := [
            _name(row.feature) for row in outcome.features.itertuples() if row.verdict == verdict
        ]:
            sentences.append(f"{meaning}: {', '.join(names)}.")
    return sentences


def _boxes(axes: Any, feature: str, samples: dict[str, pd.Series], before: int) -> None:
    drawn = axes.boxplot(
        list(samples.values()),
        orientation="horizontal",
        tick_labels=list(samples),
        showfliers=False,
        patch_artist=True,
        widths=0.6,
        medianprops={"color": "#222222"},
    )
    for at, box in enumerate(drawn["boxes"]):
        box.set(facecolor=BLUE if at < before else ORANGE, alpha=0.55, edgecolor=GREY)
    axes.invert_yaxis()
    axes.locator_params(axis="x", nbins=5)
    axes.set_xlabel(FEATURES[feature])


def _chart(outcome: Outcome, feature: str) -> Chart:
    values, right = outcome.clips[feature], outcome.clips["share_right"]
    groups = {
        "All clips": values,
        "Wrong clips": values[1 - right >= NEARLY_ALWAYS_WRONG],
        "Right clips": values[right >= MOSTLY_RIGHT],
    }
    before = {name: group.dropna() for name, group in groups.items() if group.notna().any()}
    names = outcome.manipulations["manipulation"][outcome.manipulations["feature"] == feature]
    samples = before | {name: outcome.after[name] for name in names}
    return Chart(
        _name(feature),
        "Before (the top boxes), and measured again after each change.",
        svg(_boxes, feature, samples, len(before), size=(4.6, 3.2)),
    )


def render_probe(outcome: Outcome) -> str:
    charts = [_chart(outcome, row.feature) for row in outcome.features.itertuples()]
    protocol = (
        f"Each condition was trained and tested on its own audio, in the same {outcome.runs} "
        "Monte Carlo runs of held-out speakers. A condition's runs share one label-free "
        "inventory of sound units."
    )
    methods = (
        f"Features were measured with Praat, through Parselmouth {version('praat-parselmouth')}. "
        "A feature was normalised if it differed (Mann-Whitney p < 0.05) between the clips that "
        f"were wrong in {NEARLY_ALWAYS_WRONG:.0%} of their runs and those right in "
        f"{MOSTLY_RIGHT:.0%}, and else distorted. {protocol} Changes of rate and pitch were "
        "compared with unchanged resynthesis. Verdicts come from a paired bootstrap of weighted "
        "F1 over speakers, with Holm's correction; irrelevant means that the whole 95% interval "
        f"lies within ±{MARGIN}. The Mann-Whitney p over runs is given for comparison only, since "
        f"runs overlap. The encoder was {outcome.recipe.encoder.name}, the seed "
        f"{outcome.recipe.seed}, and the software isogloss {version('isogloss')}."
    )
    sections = [
        Section("Verdicts", None, [], probe_tables(outcome)),
        Section("Before and after", None, charts, []),
    ]
    about = f"An isogloss probe of {len(outcome.clips):,} clips."
    return render(
        Path(outcome.corpus).name,
        about,
        probe_verdicts(outcome),
        protocol,
        outcome.findings,
        sections,
        methods,
    )
