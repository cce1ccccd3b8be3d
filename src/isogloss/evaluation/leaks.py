"""Looks for a voice that is on both sides of a split that the user has fixed."""

from collections.abc import Iterator, Sequence

import pandas as pd

from isogloss.base.errors import Finding
from isogloss.base.wording import listing
from isogloss.corpus.corpus import COORDINATES, is_known
from isogloss.corpus.splits import Split
from isogloss.evaluation.verdicts import kilometres
from isogloss.features.feature_set import FeatureSet
from isogloss.features.same_voices import SAME, Voices


def shared_voice_findings(
    features: FeatureSet, split: Split, answers: pd.DataFrame, targets: Sequence[str]
) -> Iterator[Finding]:
    speakers = features.table["speaker"]
    # Two corpora may name their sites differently, so the closest twins are sought across sites.
    anywhere = Voices.of(features.table, features.entries, ["dialect"])
    twins = anywhere.twins(split.test, split.train, SAME)
    if twins := twins | features.voices.twins(split.test, split.train):
        pairs = listing(f"{speakers[ours]} = {speakers[theirs]}" for ours, theirs in twins.items())
        rest = answers[~answers["speaker"].isin(speakers[list(twins)])]
        scores = [
            _score(known, target)
            for target in targets
            if len(known := rest[is_known(rest, target) & (rest["level"] == "clip")])
        ]
        without = f"Without them, {' and '.join(scores)}." if scores else "No other is left."
        message = f"These test speakers seem to be training speakers too: {pairs}. {without}"
        yield Finding("shared-voices", message)


def _score(clips: pd.DataFrame, target: str) -> str:
    if target == COORDINATES:
        return f"the clips' mean error is {kilometres(clips['error_km'].mean())}"
    right = clips[target] == clips[f"{target}_predicted"]
    return f"`{target}` is right for {right.mean():.1%} of the clips"
