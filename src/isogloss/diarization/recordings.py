"""The recordings of a corpus, as `prepare` takes them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from isogloss.audio.clip import Clip
from isogloss.base.errors import InputError
from isogloss.base.names import distinct_stems
from isogloss.corpus.corpus import ORIGIN, Corpus
from isogloss.corpus.roles import names_interviewer

OF_A_TURN = ["path", "channel", "start", "end", "text", "annotation", "tier", "rule", ORIGIN]


@dataclass(frozen=True, eq=False)
class Recording:
    name: str  # unique, and fit to be a file's
    clip: Clip
    rows: pd.DataFrame  # its turns, or else its informants
    people: list[str]  # the informants' ids, where the corpus gives them

    @property
    def is_marked(self) -> bool:
        """Whether the corpus already says when its speakers speak."""
        return bool(self.rows["end"].notna().any())

    @property
    def sheet(self) -> pd.DataFrame:
        """What is known of its informants."""
        rows = self.rows.drop(columns=OF_A_TURN, errors="ignore")
        return rows if "recording" in rows else rows.assign(recording=self.name)

    def shared_labels(self) -> dict[str, Any]:
        rows = self.sheet
        return {"recording": self.name, **rows.loc[:, rows.nunique(dropna=False) == 1].iloc[0]}


def recordings_of(corpus: Corpus) -> Iterator[Recording]:
    """Each file, or each of its channels, with its rows."""
    blanks = {"start": np.nan, "end": np.nan, "text": ""}
    table = corpus.table.assign(
        **{column: corpus.table.get(column, blank) for column, blank in blanks.items()},
        speaker=corpus.given_speakers,  # made-up ids must not pass for real ones in the new table
    )
    table = table.rename(columns={"role": "sheet_role"})  # `role` is for the voices
    clips, keys = corpus.clips(), [column for column in ("path", "channel") if column in table]
    members = list(table.groupby(keys, sort=False, dropna=False).indices.values())
    names = distinct_stems(table["path"].iat[rows[0]] for rows in members)
    for name, rows in zip(names, members, strict=True):
        clip, own = replace(clips[rows[0]], start_s=0.0, end_s=None), table.iloc[rows]
        if "sheet_role" in own and not (asks := own["sheet_role"].map(names_interviewer)).all():
            own = own[~asks]
        if own["end"].isna().all() and (not own["speaker"].is_unique or own["start"].gt(0).any()):
            raise InputError(
                f"{own[ORIGIN].iat[-1]}: {clip.audio} is listed twice, or with a start and no end. "
                "List a recording once for each informant, or give its rows a start and an end."
            )
        people = [id for id in own["speaker"].unique() if id and id not in corpus.unnamed]
        yield Recording(name, clip, own, people)
