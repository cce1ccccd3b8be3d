"""Names the chosen turns that hold more than their own speaker."""

import re
from collections.abc import Iterable

import numpy as np

from isogloss.base import spans
from isogloss.base.arrays import Array
from isogloss.base.wording import listing
from isogloss.corpus.annotations import Tier
from isogloss.corpus.microphones import speaker_of
from isogloss.corpus.options import ReadOptions
from isogloss.corpus.roles import is_interviewer, is_layer
from isogloss.corpus.tier_choice import Annotated

LEAST_S = 1.0
INTERVIEWER = re.compile(r"(int|inv)[\W_]?\d*", re.IGNORECASE)


def note_crosstalk(recordings: Iterable[Annotated], options: ReadOptions) -> None:
    cases = []
    for recording in recordings:
        row = recording.rows[0]
        if not row.get("path") or any(tier.channel is not None for tier in recording.tiers):
            continue
        asking = [t for t in recording.tiers if is_interviewer(t) or INTERVIEWER.fullmatch(t.name)]
        voices = [t for t in (*recording.chosen, *asking) if t.main and not is_layer(t)]
        for tier in recording.chosen:
            own = _spans([tier])
            others = _spans(t for t in voices if speaker_of(t) != speaker_of(tier))
            shared_s = spans.seconds(own) - spans.seconds(spans.without(own, others))
            if shared_s >= LEAST_S:
                cases.append(f"{shared_s:.0f} s of {tier.name} in {row['recording']}")
    if cases:
        options.note(
            "overlap",
            f"Someone else speaks at the same time, and is heard in the clips, in: "
            f"{listing(cases)}. To keep that out, cut the overlaps out of the turns.",
        )


def _spans(tiers: Iterable[Tier]) -> Array:
    return spans.union(np.reshape([turn[:2] for turn in tier.turns], (-1, 2)) for tier in tiers)
