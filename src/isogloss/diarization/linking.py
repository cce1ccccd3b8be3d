"""Finds the speakers who may be one person, so that no split parts them."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from isogloss.base.arrays import Array
from isogloss.corpus.corpus import TOGETHER
from isogloss.corpus.splits import linked
from isogloss.diarization.roles import SAME
from isogloss.diarization.speakers import Cut


def held_out_with(voices: pd.DataFrame, cuts: Sequence[Cut]) -> pd.Series:
    """A value for each voice, shared by those of one recording, one sound or one id."""
    everyone = [(cut, speaker) for cut in cuts for speaker in cut.clips]
    cells = voices.reindex(columns=["speaker", TOGETHER, "dialect", "site"], fill_value="").fillna(
        ""
    )
    kept = [row for row, (_, speaker) in enumerate(everyone) if speaker.is_kept]
    links = [(row, f"id {cells.at[row, 'speaker']}") for row in kept]
    links += [(row, f"with {cells.at[row, TOGETHER]}") for row in kept if cells.at[row, TOGETHER]]
    for row in kept:
        cut, speaker = everyone[row]
        if speaker.embedding is not None or "rule" in cut.recording.rows:
            # Voices that were found share a room, and may be one person.
            links.append((row, f"in {cut.recording.name}"))
            links += [(row, f"id {name}") for name in cut.recording.people]
    if heard := [row for row in kept if everyone[row][1].embedding is not None]:
        embeddings = np.array([everyone[row][1].embedding for row in heard], np.float32)
        origins = cells.groupby(["dialect", "site"]).ngroup().to_numpy()[heard]
        files = pd.factorize(voices["annotation"])[0][heard]
        for one, other in _same_people(embeddings, files, origins):
            if not all(
                everyone[heard[at]][0].recording.people for at in (one, other)
            ):  # ids decide
                links.append((heard[one], f"id {cells.at[heard[other], 'speaker']}"))
    rows, names = map(np.array, zip(*links, strict=True))
    sets = cells["speaker"][kept].groupby(linked(rows, names)[: len(kept)])
    values = sets.transform("first").where(sets.transform("nunique") > 1).reindex(voices.index)
    # The other voices get it too, since the user may yet keep them.
    spare = values.groupby(voices["annotation"]).transform("first").drop(index=kept)
    return values.fillna(spare).fillna("")


def _same_people(embeddings: Array, recordings: Array, origins: Array) -> Iterator[tuple[int, int]]:
    """Pairs of informants who seem to be one person: in two recordings, and of one origin."""
    for at, own in enumerate(embeddings):
        possible = (recordings != recordings[at]) & (origins == origins[at])
        if (likeness := (embeddings @ own) * possible).max() >= SAME:
            yield at, int(likeness.argmax())
