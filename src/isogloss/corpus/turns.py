"""Turns a table of annotated recordings into a table of the chosen tiers' turns."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import groupby
from pathlib import Path

import pandas as pd

from isogloss.base.errors import Finding, InputError
from isogloss.base.names import folded
from isogloss.base.wording import listing
from isogloss.corpus.annotations import UNTRANSCRIBED, Tier, read_tiers
from isogloss.corpus.cells import FAULT
from isogloss.corpus.corpus import ORIGIN
from isogloss.corpus.tables import MOST_ROWS, too_many_rows

# Names for a part in an interview or a kind of tier, which say nothing of who speaks.
ROLE = re.compile(
    r"([a-z]?|inf|informant|int|interviewe[er]|speaker|spk|sp|gp|participant|subject|voice|default"
    r"|tier|tie|text|words?|phones?|phrases?|utterances?|transcription|orth?|chi|mot)[ _-]?0?\d?"
)
type Row = dict[str, str]


def expand_turns(
    recordings: pd.DataFrame,
    patterns: Sequence[str],
    listed: Collection[str],
    findings: list[Finding],
) -> pd.DataFrame:
    """One row for each turn in each row's `annotation`. Rows without one stay as they are.

    `listed` holds the folded ids on the user's sheets.
    """
    rows = recordings.to_dict("records")
    chosen = _choose([row for row in rows if row["annotation"]], patterns, listed, findings)
    files = Counter(name for name, _ in {(_name(tier), id(row)) for row, tier in chosen})
    total = len({id(row) for row, _ in chosen})
    roles = {
        name
        for name, count in files.items()
        if folded(name) not in listed
        and (ROLE.fullmatch(folded(name)) or count > max(total / 2, 2))
    }
    unnamed = {_name(tier) for row, tier in chosen if not row.get("speaker")}
    if recurring := sorted(name for name in roles & unnamed if files[name] > 1):
        message = (
            f"Each recording's '{listing(recurring)}' is read as a different speaker. If someone "
            "is in several recordings, add a sheet with the columns `recording` and `speaker`."
        )
        findings.append(Finding("speakers-by-recording", message))
    voices = Counter(file for _, file in {(_name(tier), id(row)) for row, tier in chosen})

    turns = [
        {**row, "speaker": row.get("speaker") or row["recording"]}
        for row in rows
        if not row["annotation"]
    ]
    if turns and chosen:
        message = (
            "These recordings have no annotation, and are used whole: "
            f"{listing(r['recording'] for r in turns)}. If others speak in them, run `isogloss "
            "prepare`."
        )
        findings.append(Finding("unannotated", message))
    for row, tier in chosen:
        name, owner, alone = (
            _name(tier),
            row.get("speaker") or row["recording"],
            voices[id(row)] == 1,
        )
        if alone and (
            name in roles
            or row.get("speaker")
            or (folded(owner) in listed and folded(name) not in listed)
        ):
            name = owner
        elif name in roles:
            name = f"{owner}/{name}"
        # Words that only have their parent's times make one turn.
        for (start, end), parts in groupby(tier.turns, key=lambda turn: turn[:2]):
            text = " ".join(part.text for part in parts).replace(UNTRANSCRIBED, "")
            where = f"{row['annotation']}, tier '{tier.name}' at {start:g} s"
            turns.append(
                {
                    **row,
                    "speaker": name,
                    "tier": tier.name,
                    "start": repr(max(start, 0)),
                    "end": repr(end),
                    "text": text,
                    ORIGIN: where,
                }
            )
        if len(turns) > MOST_ROWS:
            raise too_many_rows("The corpus")
    if not turns:
        raise InputError(
            "\n".join(finding.message for finding in findings)
            or "The annotations hold no turns. Choose another tier."
        )
    return pd.DataFrame(turns, dtype=str).fillna("")


def _name(tier: Tier) -> str:
    return tier.speaker or tier.name


def _choose(
    rows: list[Row], patterns: Sequence[str], listed: Collection[str], findings: list[Finding]
) -> list[tuple[Row, Tier]]:
    chosen, unclear, seen = [], [], Counter[str]()
    read = lru_cache(1)(read_tiers)
    for row in rows:
        path = Path(row["annotation"])
        try:
            tiers = [
                tier for tier in read(path) if any(turn.end_s > turn.start_s for turn in tier.turns)
            ]
        except InputError as error:
            findings.append(Finding(FAULT, str(error)))
            continue
        if path.suffix.lower() == ".rttm" and len({tier.media for tier in tiers}) > 1:
            tiers = [
                tier
                for tier in tiers
                if folded(tier.media[0]) == folded(row["recording"].rpartition("/")[2])
            ]
        seen.update(
            {f"'{tier.name}'" + (f" ({tier.speaker})" if tier.speaker else "") for tier in tiers}
        )
        wanted = patterns or ([row["tier"]] if row.get("tier") else [])
        picked = (
            [tier for tier in tiers if _matches(tier, wanted)]
            if wanted
            else _obvious(tiers, path, listed)
        )
        if picked is None:
            unclear.append(path.name)
        elif not picked:
            which = f"no tier like {listing(wanted)}" if wanted else "no tier"
            findings.append(
                Finding(
                    "no-turns",
                    f"{path}: it has {which} with text, and is left out. Its tiers with text are: "
                    f"{listing(tier.name for tier in tiers) or 'none'}.",
                )
            )
        chosen += [(row, tier) for tier in picked or ()]
    if unclear or (patterns and seen and not chosen):
        cause = (
            f"It is unclear which tier holds the informant in {listing(unclear, 3)}"
            if unclear
            else f"No tier is like {listing(patterns)}"
        )
        tiers_found = listing(
            (f"{name} in {count}" if len(rows) > 1 else name for name, count in seen.most_common()),
            40,
        )
        raise InputError(
            f"{cause}. Choose with --tier, which takes patterns such as 'INF*'. The tiers are: "
            f"{tiers_found}."
        )
    if idle := [p for p in patterns if not any(_matches(tier, [p]) for _, tier in chosen)]:
        findings.append(
            Finding("unmatched", f"No tier is like {listing(idle)}. Check the pattern.")
        )
    return chosen


def _matches(tier: Tier, patterns: Sequence[str]) -> bool:
    """By its name; or by its speaker, if it is that speaker's main tier. `*` is every main tier."""
    if list(patterns) == ["*"]:
        return tier.main
    names = [folded(tier.name), *([folded(tier.speaker)] if tier.main and tier.speaker else [])]
    return any(name == p or fnmatchcase(name, p) for name in names for p in map(folded, patterns))


def _obvious(tiers: list[Tier], path: Path, listed: Collection[str]) -> list[Tier] | None:
    main = [tier for tier in tiers if tier.main]
    if any(tier.name.lower().startswith("ref") for tier in main):  # they hold ids, not speech
        return None
    on_sheet = [tier for tier in main if folded(_name(tier)) in listed]
    if on_sheet and len(set(map(_name, on_sheet))) == len(on_sheet):
        return on_sheet
    return main if len(main) <= 1 or path.suffix.lower() == ".rttm" else None
