"""Puts an evaluation's report together."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import pandas as pd

from isogloss.audio.clip import Clip
from isogloss.base.arrays import Array, spread_over
from isogloss.corpus.corpus import COORDINATES, POSITION, is_known
from isogloss.dialectometry.atlas import Atlas
from isogloss.evaluation.results import Results
from isogloss.evaluation.verdicts import verdict
from isogloss.report import charts, maps
from isogloss.report.atlas import cells_of, map_chart
from isogloss.report.atlas_data import atlas_data
from isogloss.report.drawing import svg
from isogloss.report.layout import Chart, Section, render
from isogloss.report.map import as_script
from isogloss.report.methods import methods, protocol
from isogloss.report.sound import sample_of
from isogloss.report.tables import (
    RANDOM_SPLIT,
    WORST,
    breakdown,
    marked,
    score_table,
    worst_clips,
    worst_speakers,
)
from isogloss.report.umap import umap

MOST_POINTS = 2000
FEWEST_POINTS = 5
MOST_RUNS = 30
CURVES = {
    "speakers": (
        "Would more fieldwork help?",
        "The line is the fit A − B/N. A is its limit for endless speakers.",
    ),
    "seconds": ("How much speech is needed?", "Each test speaker's first seconds."),
    "noise": ("How much noise can it bear?", "Test clips, with noise added."),
}

type Voices = Mapping[str, Sequence[Clip]]


def render_report(results: Results, atlas: Atlas | None, voices: Voices) -> str:
    """The speakers with the worst errors can be heard, if `voices` has their clips."""
    summary = results.summary
    sections = [_target_section(results, target, voices) for target in summary.targets]
    if runs := [fitted.epochs for fitted in summary.fitted if fitted.epochs][:MOST_RUNS]:
        note = "A line for each model. Each is kept as it was at its lowest held-out loss."
        sections.append(
            Section("Training", None, [Chart("Loss", note, svg(charts.losses, runs))], [])
        )
    figures, data = list(_speakers_chart(results, atlas)) if atlas else [], None
    if atlas and atlas.distances.has_sites and (cells := cells_of(atlas)):
        figures[:0] = map_chart("areas"), map_chart("continuum")
        data = as_script(atlas_data(atlas, cells), "atlas")
    if figures:
        note = "These use no labels. Equipment also makes speakers sound alike."
        sections.append(Section("How alike they sound", None, figures, [], note))
    honest = summary.speaker_held_out or summary.targets
    lead = "With speakers held out: " if summary.speaker_held_out else ""
    who = f" from {summary.speakers:,} speakers" if summary.speakers_known else ""
    return render(
        Path(summary.corpus).name,
        f"An isogloss evaluation of {summary.clips:,} clips{who}.",
        [lead + verdict(*target, summary.recipe.first_measure) for target in honest.items()],
        protocol(summary),
        summary.findings,
        sections,
        methods(summary),
        _positions(results, atlas),
        atlas=data,
    )


def _target_section(results: Results, target: str, voices: Voices) -> Section:
    levels, honest = results.summary.targets[target], results.summary.speaker_held_out
    clips, speakers = (
        rows[is_known(rows, target)] for rows in map(results.level, ("clip", "speaker"))
    )
    # Figures get copied out of a report, so each one says it.
    caveat = RANDOM_SPLIT if honest else ""
    drawn = partial(svg, caveat=caveat)
    tables = [worst_speakers(target, speakers)] if results.summary.speakers_known else []
    if tables and voices:
        tables[0] = tables[0]._replace(
            audio=[sample_of(voices.get(r[0], ())) for r in tables[0].rows]
        )
    elif tables and results.summary.recipe.needs_audio:
        tables[0] = tables[0]._replace(note=f"{tables[0].note} To hear them, add --with-audio.")
    if target == COORDINATES:
        figures = [
            Chart(
                "How far off?",
                "Each speaker, judged on all their clips.",
                drawn(charts.distances, speakers),
            ),
            Chart(
                "True and predicted places",
                "A line joins each speaker's two places.",
                maps.errors(speakers, caveat),
                True,
            ),
        ]
        for column, parts in levels["speaker"]["by"].items():
            ranked = dict(sorted(parts.items(), key=lambda part: -part[1]["mean_km"]))
            if column == "site":
                tables.append(
                    breakdown(
                        "The sites with the worst errors",
                        column,
                        dict(islice(ranked.items(), WORST)),
                    )
                )
            tables.append(breakdown(f"Speakers by {column}", column, ranked))
    else:
        scores, count = levels["clip"], len(levels["clip"]["classes"])
        figures = [
            Chart(
                "Confusions",
                "Each row shares out the clips of one true class.",
                drawn(charts.confusion, scores, size=charts.confusion_size(count)),
                count > 5,
            ),
            Chart(
                "Calibration",
                "Honest probabilities lie on the diagonal. Larger marks hold more answers.",
                drawn(charts.calibration, levels),
            ),
            Chart(
                "Answer less, and be right more often",
                "The numbers are values for predict --min-confidence.",
                drawn(charts.answered, scores),
            ),
        ]
        tables.append(worst_clips(target, clips))
        tables.append(breakdown("Clips by class", target, scores["classes"]))
        tables += [breakdown(f"Clips by {c}", c, parts) for c, parts in scores["by"].items()]
    figures += [
        Chart(*CURVES[name], drawn(charts.curve, name, c)) for name, c in levels["curves"].items()
    ]
    figures.sort(key=lambda chart: chart.wide)
    return Section(
        target,
        score_table(
            target, levels, honest and honest[target], results.summary.recipe.first_measure
        ),
        figures,
        [marked(table, caveat) for table in tables if table.rows],
    )


def _speakers_chart(results: Results, atlas: Atlas) -> Iterator[Chart]:
    vectors = atlas.speakers.iloc[spread_over(len(atlas.speakers), MOST_POINTS)]
    if len(vectors) >= FEWEST_POINTS:
        column = next((t for t in results.summary.targets if t != COORDINATES), "site")
        labels = atlas.table.drop_duplicates("speaker").set_index("speaker")[column][vectors.index]
        note = f"UMAP of the speakers, made without labels and then coloured by {column}."
        picture = svg(charts.scatter, umap(vectors.to_numpy()), list(labels), size=(4, 3.6))
        yield Chart("Speakers", note, picture)


def _positions(results: Results, atlas: Atlas | None) -> Array | None:
    tables = results.answers, *([atlas.table] if atlas else [])
    positions = pd.concat(table.reindex(columns=POSITION) for table in tables).dropna().to_numpy()
    return positions if len(positions) else None
