"""Finds which acoustic features a model relies on, by Fischbach's method."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from isogloss.analysis.features import FEATURES, Range, measure_all, speakers_range
from isogloss.analysis.manipulations import CONTROL, MANIPULATIONS, Manipulation
from isogloss.analysis.outcome import Outcome
from isogloss.analysis.study import Condition, Study
from isogloss.analysis.verdicts import contrast, judge, overall, split_by_success
from isogloss.audio.praat import require_praat
from isogloss.base.arrays import spread_over
from isogloss.base.errors import Finding, InputError
from isogloss.base.files import PathLike, require_replaceable, whole_folder, write_json
from isogloss.base.progress import tell, track
from isogloss.base.threads import parallel
from isogloss.base.wording import listing
from isogloss.corpus.corpus import COORDINATES, ORIGIN, Corpus, column_name, is_known
from isogloss.corpus.reading import as_corpus
from isogloss.corpus.sources import Source
from isogloss.corpus.tables import write_csv
from isogloss.evaluation.bootstrap import holm
from isogloss.evaluation.plan import Plan
from isogloss.models.listening import listening
from isogloss.models.material import Material
from isogloss.models.recipe import RecipeLike, fitted_to, read_recipe

SWEEP_S = (1, 2, 5, 10, 20)
REMEASURED = 100  # clips, after each manipulation


def probe(
    corpus: Corpus | Source,
    recipe: RecipeLike = None,
    *,
    target: str = "dialect",
    features: str | Sequence[str] = (),
    monte_carlo: int = 250,
    length: float = 10,
    pitch_range: Range | None = None,
    encoder: PathLike | None = None,
    device: str = "auto",
    cluster: str | None = None,
    out: PathLike | None = None,
) -> Outcome:
    """Change each feature, train and test again, and say whether it mattered.

    The arguments mean what the options of `isogloss probe` do.
    """
    require_praat("The probe")
    corpus = as_corpus(corpus)
    recipe, (target,), chosen = (
        read_recipe(recipe, encoder),
        corpus.choose_targets(target),
        _choose(features),
    )
    if not fitted_to(recipe, corpus.table.columns, corpus.name).needs_audio:
        raise InputError(
            "The probe changes audio. Give it recordings, and a recipe that hears them."
        )
    if target == COORDINATES:
        raise InputError(
            "The probe compares right and wrong answers. Choose a label as its target."
        )
    if not (
        monte_carlo >= 2
        and 1 <= length <= 30
        and (pitch_range is None or 30 <= pitch_range[0] < pitch_range[1])
    ):
        raise InputError(
            "Use 2 runs or more, clips of 1 to 30 s, and a pitch range such as 80-170."
        )
    if out is not None:
        require_replaceable(Path(out), "probe")
    corpus = corpus.select(is_known(corpus.table, target))
    plan = Plan.make(corpus, None, [target], "speaker", 2, 1, monte_carlo)
    findings = tell(plan.findings())

    with listening(corpus, recipe, (), device, cluster) as sources:
        findings += tell(sources.findings())
        ranges = [pitch_range] * len(corpus) if pitch_range else _own_ranges(sources)
        study = Study(sources, ranges, plan.trials(sources, recipe.seed), target, recipe, device)
        plain = study.run(length)
        clips = _measured(plain, ranges, target)
        findings += tell(_failures(plain, clips["error"], "Measuring"))
        splits = {
            name: split_by_success(clips["share_right"], clips[name])
            for name in chosen
            if name in FEATURES
        }
        planned = [
            m
            for m in MANIPULATIONS
            if m.feature in splits and (m.in_paper or m.action == splits[m.feature]["action"])
        ]
        planned = [CONTROL, *planned] if any(m.resynthesises for m in planned) else planned

        rows, after, control = [], {}, plain
        for manipulation in track(planned, "Probing", len(planned), "manipulation"):
            changed = study.run(length, manipulation)
            findings += tell(
                _failures(
                    changed, [i.error for i in changed.material.inspections], manipulation.name
                )
            )
            reference = control if manipulation.resynthesises else plain
            rows.append(
                _describe(manipulation, splits, reference is not plain)
                | contrast(reference.answers, changed.answers)
            )
            if manipulation is CONTROL:
                control = changed
            else:
                after[manipulation.name] = _measured_after(changed, manipulation, ranges)
        longest = max(inspection.conditions.duration_s for inspection in sources.inspections)
        sweep = (
            [s for s in SWEEP_S if s != length and min(s, length) < longest]
            if "length" in chosen
            else []
        )
        lengths = [{"seconds": s, **contrast(plain.answers, study.run(s).answers)} for s in sweep]

    manipulations, verdicts = _verdicts(rows, splits)
    score = contrast(plain.answers, plain.answers)["weighted_f1"]
    outcome = Outcome(
        corpus.name,
        target,
        monte_carlo,
        recipe,
        score,
        verdicts,
        manipulations,
        pd.DataFrame(lengths),
        clips.drop(columns="error"),
        after,
        findings,
        study.seconds,
    )
    if out is not None:
        _save(outcome, Path(out))
    return outcome


def _choose(features: str | Sequence[str]) -> list[str]:
    names = [
        column_name(n).replace("-", "_")
        for n in ([features] if isinstance(features, str) else features)
    ]
    if unknown := set(names) - {*FEATURES, "length"}:
        raise InputError(
            f"There is no feature {listing(unknown)}. Use: {listing(FEATURES)}, length."
        )
    return [name for name in (*FEATURES, "length") if name in names or not names]


def _own_ranges(sources: Material) -> list[Range]:
    speakers = sources.table.groupby("speaker").indices
    found = parallel(
        lambda rows: speakers_range([sources.entries[r].clip for r in rows]), speakers.values()
    )
    by_speaker = dict(
        zip(speakers, track(found, "Finding pitch ranges", len(speakers), "speaker"), strict=True)
    )
    return [by_speaker[speaker] for speaker in sources.table["speaker"]]


def _measured(plain: Condition, ranges: Sequence[Range], target: str) -> pd.DataFrame:
    table, clips, answers = (
        plain.material.table,
        [e.clip for e in plain.material.entries],
        plain.answers,
    )
    own = [ranges[source] for source in table["source"]]
    facts = table[["path", "speaker", target]].assign(
        start=[clip.start_s for clip in clips],
        end=[
            c.start_s + i.conditions.duration_s
            for c, i in zip(clips, plain.material.inspections, strict=True)
        ],
        pitch_floor=[low for low, _ in own],
        pitch_ceiling=[high for _, high in own],
        share_right=(answers["truth"] == answers["guess"]).groupby(answers["row"]).mean(),
    )
    return facts.join(measure_all(clips, own, list(FEATURES)))


def _measured_after(
    changed: Condition, manipulation: Manipulation, ranges: Sequence[Range]
) -> pd.Series:
    material, feature = changed.material, manipulation.feature
    rows = spread_over(len(material.entries), REMEASURED)
    # A clip whose pitch was moved has left its speaker's range.
    own = [
        None if feature == "pitch_mean" else ranges[source]
        for source in material.table["source"][rows]
    ]
    return measure_all([material.entries[row].clip for row in rows], own, [feature])[
        feature
    ].dropna()


def _failures(condition: Condition, errors: Sequence[str], doing: str) -> list[Finding]:
    table = condition.material.table
    return [
        Finding("not-probed", f"{doing}: {table[ORIGIN][row]}: {table['path'][row]}: {error}")
        for row, error in enumerate(errors)
        if error
    ]


def _describe(
    manipulation: Manipulation, splits: dict[str, Any], controlled: bool
) -> dict[str, Any]:
    return {
        "manipulation": manipulation.name,
        "feature": manipulation.feature,
        "action": manipulation.action,
        "decides": manipulation is not CONTROL
        and manipulation.action == splits[manipulation.feature]["action"],
        "against": "resynthesis" if controlled else "original",
    }


def _verdicts(
    rows: list[dict[str, Any]], splits: dict[str, Any]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    for row, p in zip(rows, holm([row["p"] for row in rows]), strict=True):
        row |= {"p_holm": p, "verdict": judge(row["difference"], row["low"], row["high"], p)}
    features = [
        {
            "feature": name,
            **split,
            "verdict": overall([row for row in rows if row["feature"] == name]),
        }
        for name, split in splits.items()
    ]
    return pd.DataFrame(rows), pd.DataFrame(features)


def _save(outcome: Outcome, folder: Path) -> None:
    from isogloss.report.probe import render_probe

    with whole_folder(folder, "probe") as draft:
        write_json(outcome.to_dict(), draft / "probe.json")
        write_csv(outcome.clips, draft / "features.csv")
        write_csv(outcome.manipulations, draft / "verdicts.csv")
        (draft / "report.html").write_text(render_probe(outcome), "utf-8")
