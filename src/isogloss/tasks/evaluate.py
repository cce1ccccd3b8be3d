"""Scores a recipe on speakers that it has not heard."""

import platform
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from html import escape
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from isogloss.audio.clip import Clip
from isogloss.base import hub
from isogloss.base.errors import Finding, InputError
from isogloss.base.files import PathLike, require_replaceable, whole_folder
from isogloss.base.progress import tell
from isogloss.corpus.audit import audit
from isogloss.corpus.corpus import Corpus, is_known, target_columns
from isogloss.corpus.items import gathered, is_word_list
from isogloss.corpus.labels import RESERVED, require_learnable
from isogloss.corpus.reading import as_corpus
from isogloss.corpus.sources import Source
from isogloss.diarization.cleaning import parse_steps
from isogloss.evaluation.curves import Curves, choose_curves
from isogloss.evaluation.engine import Engine
from isogloss.evaluation.leaks import shared_voice_findings
from isogloss.evaluation.plan import Plan
from isogloss.evaluation.results import Protocol, Results, Summary, write_results
from isogloss.evaluation.scores import LEVELS, score_targets
from isogloss.evaluation.verdicts import random_split_findings, score_findings, verdict
from isogloss.features.feature_set import FeatureSet, extracting
from isogloss.model.fitting import for_device, require_fittable
from isogloss.model.ridge_trainer import sampling_findings
from isogloss.recipe.reading import RecipeLike, recipe_for
from isogloss.recipe.settings import Recipe

if TYPE_CHECKING:  # only a report needs it, and it loads slowly
    from isogloss.dialectometry.atlas import Atlas

LIBRARIES = ("isogloss", "onnxruntime", "numpy", "scipy", "scikit-learn")


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Results):
    """Its tables are DataFrames, and a notebook shows it as its report."""

    distances: Callable[[], Atlas | None]  # measured only when a report needs it
    clips: Mapping[str, Sequence[Clip]]  # by speaker

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each target and level."""
        rows = {
            (target, level): {
                k: v for k, v in levels[level].items() if not isinstance(v, dict | list)
            }
            for target, levels in self.summary.targets.items()
            for level in LEVELS
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["target", "level"])

    @property
    def predictions(self) -> pd.DataFrame:
        return self.level("clip")

    @property
    def speakers(self) -> pd.DataFrame:
        return self.level("speaker")

    @property
    def findings(self) -> list[Finding]:
        return self.summary.findings

    def report(self, *, with_audio: bool = False) -> str:
        """One page of HTML that needs no network. `with_audio` adds the worst speakers' voices."""
        from isogloss.report.evaluation import render_report

        return render_report(self, self.distances(), self.clips if with_audio else {})

    def save(self, folder: PathLike, *, with_audio: bool = False) -> None:
        from isogloss.report.geojson import write_errors
        from isogloss.report.templates import write_report

        with whole_folder(Path(folder), "evaluation") as draft:
            write_results(self, draft)
            tell(write_report(self.report(with_audio=with_audio), draft, Path(folder)))
            if distances := self.distances():
                distances.write(draft)
            if "error_km" in self.answers:
                write_errors(self.speakers, draft / "predictions.geojson")

    def __repr__(self) -> str:
        first = self.summary.recipe.first_measure
        return "\n".join(verdict(*target, first) for target in self.summary.targets.items())

    def _repr_html_(self) -> str:
        style = "width:100%;height:50em;border:0"
        return f'<iframe srcdoc="{escape(self.report())}" style="{style}"></iframe>'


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
    seed: int | None = None,
    device: str = "auto",
    cluster: str | None = None,
    out: PathLike | None = None,
    with_audio: bool = False,
) -> Evaluation:
    """Cross-validate on `corpus`, or train on it and score on `test`.

    The arguments mean what the options of `isogloss evaluate` do.
    """
    corpus, test = as_corpus(corpus), None if test is None else as_corpus(test)
    if is_word_list(corpus.table):
        corpus, test = gathered(corpus), None if test is None else gathered(test)
    columns = set(corpus.table) & set((corpus if test is None else test).table)
    recipe = for_device(
        recipe_for(corpus.name, columns, recipe, encoder, adapt=adapt, seed=seed), device
    )
    curves = choose_curves(curves, recipe.needs_audio)
    if test is not None and not targets:
        targets = [name for name in corpus.choose_targets() if name in test.choose_targets()]
    targets = corpus.choose_targets(targets)
    require_fittable(recipe, targets)
    plan = Plan.make(corpus, test, targets, split, folds, seeds, monte_carlo)
    by, table = _columns(by, plan.corpus), plan.corpus.table
    if curves and monte_carlo:
        raise InputError("Curves come from folds. Drop --curve or --monte-carlo.")
    if out is not None:
        require_replaceable(Path(out), "evaluation")
    findings = tell([*plan.findings(), *sampling_findings(table[plan.training], recipe)])
    cleaning = parse_steps(corpus.table.get("cleaning", ()))

    with extracting(plan.corpus, recipe, cleaning, device, cluster) as features:
        features = features.cut_to(features.longest_window_s(plan.training))  # as a model will
        features = features.with_copies(plan.training, recipe)
        audited = audit(table, features.inspections, features.originals, targets)
        links = [] if plan.fixed else features.link_findings()
        findings += tell([*features.findings(), *audited, *links])
        require_learnable(
            plan.corpus.select(plan.training & features.usable), targets, "with speech"
        )
        engine = Engine(features, targets, recipe, device)
        splits = plan.splits(features, recipe.seed)
        tested = np.any([split.test for split in splits], axis=0)
        for name in targets:
            if not (tested & features.usable & is_known(table, name)).any():
                raise InputError(f"No test clip has speech and `{name}`. Run `isogloss check`.")

        def described(answers: pd.DataFrame) -> pd.DataFrame:
            return _with_truth(answers, features, plan, by)

        sweeps = Curves(curves, features, tested, targets, recipe.seed) if curves else None
        answers = engine.run_sharing_units(splits) if monte_carlo else engine.run(splits, sweeps)
        answers, points = described(answers), described(sweeps.points) if sweeps else None
        fitted = list(engine.fitted)
        scores, honest = score_targets(answers, targets, by), None
        for name in targets:
            scores[name]["curves"] = sweeps.summarise(points, name) if sweeps else {}
        if plan.split == "random":
            apart = replace(plan, split="speaker").splits(features, recipe.seed)
            honest = score_targets(described(engine.run(apart)), targets)
            findings = [*tell(random_split_findings(scores, honest)), *findings]

        if plan.fixed and recipe.needs_audio:
            findings += tell(shared_voice_findings(features, plan.fixed, answers, targets))

        summary = Summary(
            split=plan.split,
            findings=[*tell(score_findings(honest or scores)), *findings],
            targets=scores,
            speaker_held_out=honest,
            corpus=corpus.name,
            test=None if test is None else test.name,
            clips=len(table),
            speakers=table["speaker"].nunique(),
            hours=sum(i.conditions.duration_s for i in features.inspections) / 3600,
            left_out=int((~features.usable).sum()),
            speakers_known=plan.corpus.has_speakers,
            protocol=Protocol(
                plan.unit(), splits[-1].fold + 1, splits[-1].run + 1, bool(monte_carlo)
            ),
            recipe=recipe,
            fitted=fitted,
            revisions={
                name: hub.version(name) for name in recipe.models if not Path(name).exists()
            },
            sites=len(set(table.get("site", ())) - {""}),
            versions={
                "python": platform.python_version(),
                **{name: version(name) for name in _libraries(recipe)},
            },
        )

        @cache
        def distances() -> Atlas | None:
            from isogloss.dialectometry.atlas import Atlas
            from isogloss.dialectometry.distances import of_speech

            enough = table["speaker"][features.usable].nunique() >= 3
            if not enough or not recipe.has_sound_units:
                return None
            return Atlas(corpus.name, of_speech(features, recipe), outline=corpus.outline)

        heard = table[features.usable & recipe.needs_audio].groupby("speaker").groups
        clips = {
            str(name): [features.entries[row].clip for row in rows] for name, rows in heard.items()
        }
        evaluation = Evaluation(summary, plan.in_given_order(answers), distances, clips)
        if out is not None:
            evaluation.save(out, with_audio=with_audio)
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
    answers: pd.DataFrame, features: FeatureSet, plan: Plan, by: Sequence[str]
) -> pd.DataFrame:
    """Put what the corpus says of each row before the answers."""
    table = features.table
    wanted = ["path", "start", "end", *([] if features.cache else ["text"]), "speaker", "site", *by]
    wanted += [column for target in plan.targets for column in target_columns(target)]
    truth = table[
        [column for column in dict.fromkeys(wanted) if column in table and column not in answers]
    ]
    truth = truth.assign(group=features.groups(plan.unit())).iloc[answers["row"]]
    joined = pd.concat([truth.reset_index(drop=True), answers], axis=1)
    return joined.sort_values("row", kind="stable", ignore_index=True)
