"""Turns a table of annotated recordings into a table of the chosen tiers' turns."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from pathlib import Path

import pandas as pd

from isogloss.base.errors import InputError
from isogloss.base.names import folded
from isogloss.base.threads import parallel
from isogloss.base.wording import counted, listing
from isogloss.corpus.annotations import Tier
from isogloss.corpus.corpus import MICROPHONES, ORIGIN
from isogloss.corpus.crosstalk import note_crosstalk
from isogloss.corpus.microphones import Microphone, own_microphones, speaker_of
from isogloss.corpus.options import ReadOptions
from isogloss.corpus.roles import role_names
from isogloss.corpus.text import MOST_ROWS, too_many_rows
from isogloss.corpus.tier_choice import Annotated, Row, choose_tiers


def expand_turns(
    recordings: pd.DataFrame,
    patterns: Sequence[str],
    listed: Collection[str],
    personal: Collection[str],
    options: ReadOptions,
) -> pd.DataFrame:
    """One row for each turn in each row's `annotation`. Rows without one stay as they are.

    `listed` has the folded ids on the user's sheets, and `personal` the columns that describe them.
    """
    rows = recordings.to_dict("records")
    annotated = choose_tiers([row for row in rows if row["annotation"]], patterns, listed, options)
    roles = _roles(annotated, listed, options)
    turns = [
        {**row, "speaker": row.get("speaker") or row["recording"]}
        for row in rows
        if not row["annotation"]
    ]
    if turns and annotated:
        options.note(
            "unannotated",
            "These recordings have no annotation, and are used whole: "
            f"{listing(r['recording'] for r in turns)}. If others speak in them, run `isogloss "
            "prepare`.",
        )
    found = _microphones(annotated, options)
    note_crosstalk([one for one, own in zip(annotated, found, strict=True) if not own], options)
    for recording, microphones in zip(annotated, found, strict=True):
        for tier in recording.chosen:
            row = _row_of(tier, recording, roles, listed, personal)
            if own := microphones.get(speaker_of(tier)):
                row["path"] = own.path
            if (
                not row.get("channel")
                and (side := own.channel if own else tier.channel) is not None
            ):
                row["channel"] = str(side)
            turns += _turns(tier, row, options)
            if len(turns) > MOST_ROWS:
                raise too_many_rows("The corpus")
    if not turns:
        raise InputError(
            "\n".join(finding.message for finding in options.findings)
            or "The annotations hold no turns. Choose another tier."
        )
    return pd.DataFrame(turns, dtype=str).fillna("").drop(columns=MICROPHONES, errors="ignore")


def _roles(annotated: list[Annotated], listed: Collection[str], options: ReadOptions) -> set[str]:
    casts: dict[Path, set[str]] = {}
    everyone: dict[Path, set[str]] = {}
    for recording in annotated:
        file = Path(recording.rows[0]["annotation"], recording.rows[0]["recording"])
        casts.setdefault(file, set()).update(tier.person for tier in recording.chosen)
        everyone.setdefault(file, set()).update(t.person for t in recording.tiers if t.main)
    roles = role_names(casts, everyone, listed)
    unnamed = Counter(
        name
        for one in annotated
        if not one.rows[0].get("speaker")
        for name in {t.person for t in one.chosen}
    )
    if recurring := sorted(name for name in roles if unnamed[name] > 1):
        options.note(
            "speakers-by-recording",
            f"Each recording's '{listing(recurring)}' is read as a different speaker. If someone "
            "is in several recordings, add a sheet with the columns `recording` and `speaker`.",
        )
    return roles


def _row_of(
    tier: Tier,
    recording: Annotated,
    roles: set[str],
    listed: Collection[str],
    personal: Collection[str],
) -> Row:
    """With the tier's speaker, and with what the tables say of that speaker alone."""
    name, row = tier.person, recording.rows[0]
    if row.get("rule") and row.get("speaker"):  # a row of `prepare`'s, for this very tier
        return dict(row)
    by_name = {folded(row.get("speaker", "").rpartition("/")[2]): row for row in recording.rows}
    if folded(name) in by_name:
        return dict(by_name[folded(name)])
    if len(recording.rows) > 1 or any(
        folded(other.person) in by_name for other in recording.tiers if other.main
    ):
        row = row | dict.fromkeys([*personal, "speaker"], "")
    owner, alone = (
        row.get("speaker") or row["recording"],
        len({t.person for t in recording.chosen}) == 1,
    )
    if alone and (
        name in roles
        or row.get("speaker")
        or (folded(owner) in listed and folded(name) not in listed)
    ):
        name = owner
    elif name in roles:
        name = f"{owner}/{name}"
    return row | {"speaker": name}


def _microphones(annotated: list[Annotated], options: ReadOptions) -> list[dict[str, Microphone]]:
    def find(recording: Annotated) -> tuple[dict[str, Microphone], str]:
        row = recording.rows[0]
        # `prepare`, whose rows have a rule, has heard the mix.
        stated = (
            row.get("channel")
            or row.get("rule")
            or any(tier.channel is not None for tier in recording.tiers)
        )
        if not row.get("path") or (stated and not row.get(MICROPHONES)):
            return {}, ""
        return own_microphones((row.get(MICROPHONES) or row["path"]).split("\n"), recording.tiers)

    found, told = list(parallel(find, annotated)), dict[str, list[str]]()
    for recording, (own, evidence) in zip(annotated, found, strict=True):
        row = recording.rows[0]
        for name in dict.fromkeys(map(speaker_of, recording.chosen)):
            if name in own or row.get(MICROPHONES):
                source = own.get(name, Microphone(row["path"]))
                told.setdefault(evidence * (name in own), []).append(
                    f"{name} in {row['recording']} from {source}"
                )
    for evidence, cases in told.items():
        cause = (
            f"Speakers are cut from their own microphones, going by {evidence}"
            if evidence
            else "Nothing says whose each of the linked recordings is, so the first is used"
        )
        options.note(
            "microphones",
            f"{cause}: {listing(cases)}. If that is wrong, list the recordings in a table with "
            "`path`, `annotation`, `tier` and `channel`; the channel may be `mix`.",
        )
    return [own for own, _ in found]


def _turns(tier: Tier, row: Row, options: ReadOptions) -> Iterator[Row]:
    labels = {name: cell for name, cell in tier.labels.items() if cell and not row.get(name)}
    row, where = row | labels | {"tier": tier.name}, f"{row['annotation']}, tier '{tier.name}'"
    if (path := row.get("path")) and not tier.links_to(path) and (shift := tier.offset_in(path)):
        options.note(
            "offset",
            f"{row['annotation']} does not link {path}, which gets its first recording's offset "
            f"of {shift:g} s. If that is wrong, link the file in ELAN.",
        )
    # Words that only have their parent's times make one turn.
    for (start, end), parts in groupby(tier.turns_in(row.get("path", "")), lambda turn: turn[:2]):
        text = " ".join(part.text for part in parts).strip()
        times = {"start": repr(max(start, 0)), "end": repr(end)}
        yield {**row, **times, "text": text, ORIGIN: f"{where} at {start:g} s"}
    if "path" not in row:  # a corpus of text needs no times
        yield from ({**row, "text": text, ORIGIN: where} for text in tier.untimed)
    elif tier.untimed:
        options.note(
            "untimed",
            f"{where}: {counted(len(tier.untimed), 'utterance')} without times cannot be cut from "
            "the recording. Align the transcript, or run `isogloss prepare` on the audio alone.",
        )
