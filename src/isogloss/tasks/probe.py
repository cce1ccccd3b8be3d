"""Finds which acoustic features a model relies on, by Fischbach's method."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from isogloss.audio.praat import require_praat
from isogloss.base.errors import Finding, InputError
from isogloss.base.files import PathLike, require_replaceable, whole_folder, write_json
from isogloss.base.names import as_list
from isogloss.base.progress import tell, track
from isogloss.base.wording import listing
from isogloss.corpus.corpus import COORDINATES, ORIGIN, Corpus, column_name, is_known
from isogloss.corpus.reading import as_corpus
from isogloss.corpus.sources import Source
from isogloss.corpus.tables import write_csv
from isogloss.evaluation.plan import Plan
from isogloss.features.feature_set import extracting
from isogloss.model.fitting import require_fittable
from isogloss.probing.features import FEATURES, Range
from isogloss.probing.manipulations import CONTROL, MANIPULATIONS
from isogloss.probing.measuring import measured, measured_after, own_ranges
from isogloss.probing.outcome import Outcome
from isogloss.probing.study import Condition, Study
from isogloss.probing.verdicts import contrast, decide, describe, split_by_success
from isogloss.recipe.reading import RecipeLike, recipe_for

SWEEP_S = (1, 2, 5, 10, 20)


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
    seed: int | None = None,
    device: str = "auto",
    cluster: str | None = None,
    out: PathLike | None = None,
) -> Outcome:
    """Change each feature, train and test again, and say whether it mattered.

    The arguments mean what the options of `isogloss probe` do.
    """
    require_praat("The probe")
    corpus = as_corpus(corpus)
    recipe = recipe_for(corpus.name, corpus.table.columns, recipe, encoder, seed=seed)
    (target,), chosen = corpus.choose_targets(target), _choose(features)
    if not recipe.needs_audio:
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
    require_fittable(recipe, [target])
    plan = Plan.make(corpus, None, [target], "speaker", 2, 1, monte_carlo)
    corpus, findings = plan.corpus, tell(plan.findings())

    with extracting(corpus, recipe, (), device, cluster) as sources:
        findings += tell(sources.findings())
        ranges = [pitch_range] * len(corpus) if pitch_range else own_ranges(sources)
        study = Study(sources, ranges, plan.splits(sources, recipe.seed), target, recipe, device)
        plain = study.run(length)
        clips = measured(plain, ranges, target)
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
                    changed, [i.error for i in changed.features.inspections], manipulation.name
                )
            )
            reference = control if manipulation.resynthesises else plain
            rows.append(
                describe(manipulation, splits, reference is not plain)
                | contrast(reference.answers, changed.answers)
            )
            if manipulation is CONTROL:
                control = changed
            else:
                after[manipulation.name] = measured_after(changed, manipulation, ranges)
        longest = max(inspection.conditions.duration_s for inspection in sources.inspections)
        sweep = (
            [s for s in SWEEP_S if s != length and min(s, length) < longest]
            if "length" in chosen
            else []
        )
        lengths = [{"seconds": s, **contrast(plain.answers, study.run(s).answers)} for s in sweep]

    manipulations, verdicts = decide(rows, splits)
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
    names = [column_name(n).replace("-", "_") for n in as_list(features)]
    if unknown := set(names) - {*FEATURES, "length"}:
        raise InputError(
            f"There is no feature {listing(unknown)}. Use: {listing(FEATURES)}, length."
        )
    return [name for name in (*FEATURES, "length") if name in names or not names]


def _failures(condition: Condition, errors: Sequence[str], doing: str) -> list[Finding]:
    table = condition.features.table
    return [
        Finding("not-probed", f"{doing}: {table[ORIGIN][row]}: {table['path'][row]}: {error}")
        for row, error in enumerate(errors)
        if error
    ]


def _save(outcome: Outcome, folder: Path) -> None:
    from isogloss.report.probe import render_probe

    with whole_folder(folder, "probe") as draft:
        write_json(outcome.to_dict(), draft / "probe.json")
        write_csv(outcome.clips, draft / "features.csv")
        write_csv(outcome.manipulations, draft / "verdicts.csv")
        (draft / "report.html").write_text(render_probe(outcome), "utf-8")
