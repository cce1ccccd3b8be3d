"""Settles how a corpus will be evaluated, before any long work starts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from isogloss.base.arrays import Array
from isogloss.base.errors import Finding, InputError
from isogloss.base.wording import listing
from isogloss.corpus.corpus import COORDINATES, Corpus, is_known
from isogloss.corpus.labels import label_findings, require_learnable
from isogloss.corpus.splits import (
    Split,
    held_out_unit,
    k_fold,
    linked,
    monte_carlo,
    strata_of,
    why_not_sites,
)
from isogloss.evaluation.sides import choose_split, fixed_parts, join_corpora
from isogloss.features.feature_set import FeatureSet


@dataclass(frozen=True, eq=False)
class Plan:
    corpus: Corpus  # with the test corpus's rows, if there is one
    targets: Sequence[str]
    split: str
    fixed: Split | None  # the sides, where the user supplied them
    folds: int
    seeds: int
    monte_carlo: int
    order: Array  # where each row stood as it was given

    @classmethod
    def make(
        cls,
        corpus: Corpus,
        test: Corpus | None,
        targets: Sequence[str],
        split: str | None,
        folds: int,
        seeds: int,
        runs: int,
    ) -> Plan:
        if folds < 2 or seeds < 1 or runs < 0:
            raise InputError("Use at least 2 folds and 1 seed, and no negative number of runs.")
        fixed: Split | None
        if test is not None:
            if split:
                raise InputError("A test corpus is a split already. Drop --split or --test.")
            corpus, is_test = join_corpora(corpus, test, targets)
            split, fixed = "test", Split(~is_test, is_test)
        else:
            split = choose_split(corpus, targets, split or ("speaker" if runs else None))
            parts = (
                None if split in ("site", "speaker", "random") else fixed_parts(corpus.table, split)
            )
            fixed = Split(*parts) if parts else None
        if runs and (seeds > 1 or split not in ("site", "speaker")):
            raise InputError(
                "Monte Carlo runs draw their own speakers or sites. Drop --seeds and --test, and "
                "split by site or speaker."
            )
        order = corpus.canonical_order()
        corpus, fixed = corpus.select(order), fixed and Split(fixed.train[order], fixed.test[order])
        plan = cls(corpus, targets, split, fixed, folds, seeds, runs, order)
        require_learnable(corpus.select(plan.training), targets)
        return plan

    @property
    def training(self) -> Array:
        return self.fixed.train if self.fixed else np.ones(len(self.corpus), bool)

    def in_given_order(self, answers: pd.DataFrame) -> pd.DataFrame:
        given = answers.assign(row=self.order[answers["row"]])
        return given.sort_values("row", kind="stable", ignore_index=True)

    def findings(self) -> list[Finding]:
        table = self.corpus.table
        findings = [
            *self.corpus.findings,
            *label_findings(table[self.training], self.targets, held_out=not self.fixed),
        ]
        for target in (target for target in self.targets if target != COORDINATES):
            known = is_known(table, target)
            lost: list[str] = []
            if self.fixed:
                lost = sorted(
                    set(table[target][known & self.fixed.test])
                    - set(table[target][self.fixed.train])
                )
            elif self.split not in ("speaker", "random"):
                held = table.assign(**{self.split: linked(table["speaker"], table[self.split])})
                sizes = held[known].groupby(target)[[self.split, "speaker"]].nunique()
                lost = list(sizes.index[(sizes[self.split] == 1) & (sizes["speaker"] > 1)])
            if lost:
                message = (
                    f"These values of `{target}` are never in training when they are tested: "
                    f"{listing(lost, 30)}. Their clips count as errors."
                )
                findings.append(Finding("unlearnable-label", message))
        if "site" in table and (why := self._why_sites_are_shared()):
            message = (
                f"Whole sites are not held out{why}. The scores are for new speakers from sites "
                "that the model has heard; a new site would be harder."
            )
            findings.append(Finding("shared-sites", message))
        if self.split == "site" and len(homeless := table["speaker"][table["site"] == ""].unique()):
            message = (
                f"These speakers have no site, and are held out one by one: {listing(homeless)}. "
                "If some share a site, give it."
            )
            findings.append(Finding("shared-sites", message))
        return findings

    def _why_sites_are_shared(self) -> str:
        table = self.corpus.table
        if self.fixed:
            shared = set(table["site"][self.fixed.train]) & set(table["site"][self.fixed.test]) - {
                ""
            }
            return f": both sides have {listing(sorted(shared), 3)}" if shared else ""
        crowded = table[table["site"] != ""].groupby("site")["speaker"].nunique().max() > 1
        if self.split != "speaker" or not crowded:
            return ""
        obstacle = why_not_sites(table, self.targets)
        return f", since {obstacle}" if obstacle else " (use `--split site`)"

    def splits(self, features: FeatureSet, seed: int) -> list[Split]:
        table = features.table
        if self.fixed:
            groups = features.groups(
                "speaker", by_voice=False
            )  # a copy of test audio must not be trained on
            train = self.fixed.train & ~np.isin(groups, groups[self.fixed.test])
            return [Split(train, self.fixed.test, run) for run in range(self.seeds)]
        groups = np.arange(len(table)) if self.split == "random" else features.groups(self.split)
        if not groups.any():  # a guess must not make the split impossible
            groups = features.groups(self.split, by_voice=False)
        strata = strata_of(table, self.targets)
        if self.monte_carlo:
            labelled = any(target != COORDINATES for target in self.targets)
            return monte_carlo(groups, strata * labelled, self.monte_carlo, seed)
        return [
            split
            for run in range(self.seeds)
            for split in k_fold(groups, strata, self.folds, seed + run, run)
        ]

    def unit(self) -> str:
        """What counts as independent when scores are resampled."""
        table = self.corpus.table
        if self.fixed and not why_not_sites(table[self.fixed.test], []):
            return held_out_unit(table, self.targets, self.fixed)
        return "site" if self.split == "site" else "speaker"
