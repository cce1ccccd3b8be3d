"""Scores a recipe on speakers that it has not heard."""

import platform
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

from isogloss.base.errors import InputError
from isogloss.base.files import PathLike, require_replaceable
from isogloss.base.progress import tell
from isogloss.corpus.corpus import Corpus, is_known, target_columns
from isogloss.corpus.labels import RESERVED, require_learnable
from isogloss.corpus.reading import as_corpus
from isogloss.corpus.sources import Source
from isogloss.evaluation.audit import audit
from isogloss.evaluation.curves import Curves, choose_curves
from isogloss.evaluation.engine import Engine
from isogloss.evaluation.likeness import Likeness, measure_likeness
from isogloss.evaluation.plan import Plan
from isogloss.evaluation.results import Protocol, Summary
from isogloss.evaluation.scores import score_targets
from isogloss.evaluation.verdicts import random_split_findings, score_findings
from isogloss.models.adapting import require_adaptable
from isogloss.models.listening import listening
from isogloss.models.material import Material
from isogloss.models.recipe import Recipe, RecipeLike, recipe_for
from isogloss.models.ridge_trainer import sampling_findings
from isogloss.speech.cleaning import parse_steps
from isogloss.tasks.evaluation import Evaluation

LIBRARIES = ("isogloss", "onnxruntime", "numpy", "scipy", "scikit-learn")


def evaluate(
    corpus: Corpus | Source,
    recipe: RecipeLike = None,
    *,
    test: Corpus | Source | None = None,
    targets: str | Sequence[str] | None = None,
    split: str | None = None,
    folds: int = 10,
    seeds: int = 1,
    monte_carlo: int = 0,
    by: str | Sequence[str] = (),
    curves: str | Sequence[str] = (),
    encoder: PathLike | None = None,
    adapt: bool = False,
    device: str = "auto",
    cluster: str | None = None,
    out: PathLike | None = None,
) -> Evaluation:
    """Cross-validate on `corpus`, or train on it and score on `test`.

    The arguments mean what the options of `isogloss evaluate` do.
    """
    corpus, test = as_corpus(corpus), None if test is None else as_corpus(test)
    columns = set(corpus.table) & set((corpus if test is None else test).table)
    recipe = recipe_for(corpus.name, columns, recipe, encoder, adapt=adapt)
    curves = choose_curves(curves, recipe.needs_audio)
    if test is not None and not targets:
        targets = [name for name in corpus.choose_targets() if name in test.choose_targets()]
    targets = corpus.choose_targets(targets)
    require_adaptable(recipe, targets)
    plan = Plan.make(corpus, test, targets, split, folds, seeds, monte_carlo)
    by, table = _columns(by, plan.corpus), plan.corpus.table
    if curves and monte_carlo:
        raise InputError("Curves come from folds. Drop --curve or --monte-carlo.")
    if out is not None:
        require_replaceable(Path(out), "evaluation")
    findings = tell([*plan.findings(), *sampling_findings(table[plan.training], recipe)])
    cleaning = parse_steps(corpus.table.get("cleaning", ()))

    with listening(plan.corpus, recipe, cleaning, device, cluster) as material:
        material = material.fitted_to(plan.training).with_copies(plan.training, recipe)
        audited = audit(table, material.inspections, material.originals, targets)
        findings += tell([*material.findings(), *audited])
        require_learnable(
            plan.corpus.select(plan.training & material.usable), targets, "with speech"
        )
        engine = Engine(material, targets, recipe, device)
        trials = plan.trials(material, recipe.seed)
        tested = np.any([trial.test for trial in trials], axis=0)
        for name in targets:
            if not (tested & material.usable & is_known(table, name)).any():
                raise InputError(f"No test clip has speech and `{name}`. Run `isogloss check`.")

        def described(answers: pd.DataFrame) -> pd.DataFrame:
            return _with_truth(answers, material, plan, by)

        sweeps = Curves(curves, material, tested, targets, recipe.seed) if curves else None
        answers = engine.run_sharing_units(trials) if monte_carlo else engine.run(trials, sweeps)
        answers, points = described(answers), described(sweeps.points) if sweeps else None
        fitted = list(engine.fitted)
        scores, honest = score_targets(answers, targets, by), None
        for name in targets:
            scores[name]["curves"] = sweeps.summarise(points, name) if sweeps else {}
        if plan.split == "random":
            apart = replace(plan, split="speaker").trials(material, recipe.seed)
            honest = score_targets(described(engine.run(apart)), targets)
            findings = [*tell(random_split_findings(scores, honest)), *findings]

        summary = Summary(
            split=plan.split,
            findings=[*tell(score_findings(honest or scores)), *findings],
            targets=scores,
            speaker_held_out=honest,
            corpus=corpus.name,
            test=None if test is None else test.name,
            clips=len(table),
            speakers=table["speaker"].nunique(),
            hours=sum(i.conditions.duration_s for i in material.inspections) / 3600,
            left_out=int((~material.usable).sum()),
            speakers_known=plan.corpus.has_speakers,
            protocol=Protocol(
                plan.unit(), trials[-1].fold + 1, trials[-1].run + 1, bool(monte_carlo)
            ),
            recipe=recipe,
            fitted=fitted,
            versions={
                "python": platform.python_version(),
                **{name: version(name) for name in _libraries(recipe)},
            },
        )

        @cache
        def likeness() -> Likeness | None:
            enough = table["speaker"][material.usable].nunique() >= 3
            return measure_likeness(material, recipe) if enough and recipe.has_sound_units else None

        evaluation = Evaluation(summary, answers, likeness)
        if out is not None:
            evaluation.save(out)
    return evaluation


def _libraries(recipe: Recipe) -> list[str]:
    neural = ["torch", "transformers"] if recipe.network else []
    return [*LIBRARIES, *neural, *(["ctranslate2"] if recipe.recognition.recognisers else [])]


def _columns(names: str | Sequence[str], corpus: Corpus) -> list[str]:
    columns = corpus.choose_columns(names)
    if taken := RESERVED.intersection(columns):
        name = taken.pop()
        raise InputError(
            f"Results have their own `{name}`. Rename it: `--column my_{name}={name}`."
        )
    return columns


def _with_truth(
    answers: pd.DataFrame, material: Material, plan: Plan, by: Sequence[str]
) -> pd.DataFrame:
    """Put what the corpus says of each row before the answers."""
    table = material.table
    wanted = ["path", "start", "end", *([] if material.cache else ["text"]), "speaker", "site", *by]
    wanted += [column for target in plan.targets for column in target_columns(target)]
    truth = table[
        [column for column in dict.fromkeys(wanted) if column in table and column not in answers]
    ]
    truth = truth.assign(group=material.groups(plan.unit())).iloc[answers["row"]]
    joined = pd.concat([truth.reset_index(drop=True), answers], axis=1)
    return joined.sort_values("row", kind="stable", ignore_index=True)
