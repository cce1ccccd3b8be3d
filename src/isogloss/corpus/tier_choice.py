"""Chooses the tiers of each annotated recording that hold its informants."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

from isogloss.base.errors import InputError
from isogloss.base.names import folded
from isogloss.base.wording import listing
from isogloss.corpus.annotations import NOBODY, Tier, read_tiers
from isogloss.corpus.options import FAULT, ReadOptions
from isogloss.corpus.pauses import without_pauses
from isogloss.corpus.roles import is_informant, is_interviewer

type Row = dict[str, str]


@dataclass(frozen=True, eq=False)
class Annotated:
    """A recording, with a row for each speaker that the tables list in it."""

    rows: list[Row]
    tiers: list[Tier]  # all that have speech
    chosen: list[Tier]


def choose_tiers(
    rows: list[Row], patterns: Sequence[str], listed: Collection[str], options: ReadOptions
) -> list[Annotated]:
    found, unclear, seen = [], [], Counter[str]()
    for own, tiers in _with_tiers(rows, options):
        path = Path(own[0]["annotation"])
        seen.update({_described(tier) for tier in tiers})
        wanted = patterns or ([own[0]["tier"]] if own[0].get("tier") else [])
        chosen = [t for t in tiers if _matches(t, wanted)] if wanted else _obvious(tiers, listed)
        if chosen is None:
            unclear.append(path.name)
        elif chosen:
            found.append(Annotated(own, tiers, chosen))
        else:
            which = f"no tier like {listing(wanted)}" if wanted else "no informant's tier"
            options.note(
                "no-turns",
                f"{path}: it has {which} with text, and is left out. Its tiers with text are: "
                f"{listing(tier.name for tier in tiers) or 'none'}.",
            )
    if unclear or (patterns and seen and not found):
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
    _remark(found, patterns, options)
    return found


def _with_tiers(rows: list[Row], options: ReadOptions) -> Iterator[tuple[list[Row], list[Tier]]]:
    recordings: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        key = tuple(
            row.get(name, "") for name in ("annotation", "recording", "path", "channel", "tier")
        )
        recordings.setdefault(key, []).append(row)

    @lru_cache(1)
    def speech(path: str) -> dict[str, list[Tier]]:
        """By recording, since a file may describe several."""
        found: dict[str, list[Tier]] = {}
        for tier in read_tiers(Path(path), options):
            tier = replace(tier, turns=without_pauses(tier.turns))
            if tier.untimed or any(end > start for start, end, _ in tier.turns):
                found.setdefault(folded(tier.recording), []).append(tier)
        return found

    for (path, recording, *_), own in recordings.items():
        try:
            found = speech(path)
        except InputError as error:
            options.note(FAULT, str(error))
            continue
        name = folded(recording.rpartition("/")[2]) if len(found) != 1 else next(iter(found))
        yield own, found.get(name, [])


def _described(tier: Tier) -> str:
    facts = listing(filter(None, [tier.speaker, tier.role]))
    return f"'{tier.name}'" + (f" ({facts})" if facts else "")


def _matches(tier: Tier, patterns: Sequence[str]) -> bool:
    """By its name; or by its speaker, if it is that speaker's main tier. `*` is every main tier."""
    if list(patterns) == ["*"]:
        return tier.main
    names = [folded(tier.name), *([folded(tier.speaker)] if tier.main and tier.speaker else [])]
    return any(name == p or fnmatchcase(name, p) for name in names for p in map(folded, patterns))


def _obvious(tiers: list[Tier], listed: Collection[str]) -> list[Tier] | None:
    main = [tier for tier in tiers if tier.main and not is_interviewer(tier)]
    if any(tier.name.lower().startswith("ref") for tier in main):  # they hold ids, not speech
        return None
    on_sheet = [tier for tier in main if folded(tier.person) in listed]
    if on_sheet and len({tier.person for tier in on_sheet}) == len(on_sheet):
        return on_sheet
    if any(tier.role and is_informant(tier) for tier in main):
        return list(filter(is_informant, main))
    if all(tier.recording for tier in tiers):  # RTTM names voices, and gives no roles
        return tiers
    return main if len(main) <= 1 or any(t.role and is_interviewer(t) for t in tiers) else None


def _remark(found: list[Annotated], patterns: Sequence[str], options: ReadOptions) -> None:
    chosen = [tier for recording in found for tier in recording.chosen]
    if idle := [p for p in patterns if not any(_matches(tier, [p]) for tier in chosen)]:
        options.note("unmatched", f"No tier is like {listing(idle)}. Check the pattern.")
    unruled = (tier for one in found if not one.rows[0].get("rule") for tier in one.chosen)
    if kept := sorted({tier.name for tier in unruled if is_interviewer(tier)}):
        options.note(
            "interviewer-kept",
            f"These tiers are the interviewer's, and are read: {listing(kept)}. To leave them "
            "out, use --tier.",
        )
    unowned = (one for one in found if any(t.name == NOBODY and t.turns for t in one.tiers))
    if files := [Path(one.rows[0]["annotation"]).name for one in unowned]:
        options.note("no-speaker", f"Turns that name no speaker are left out of: {listing(files)}.")
    layered = (one for one in found if len({t.person for t in one.chosen}) < len(one.chosen))
    if names := sorted({tier.name for one in layered for tier in one.chosen}):
        options.note(
            "several-tiers",
            f"Several tiers of one speaker are read as speech: {listing(names)}. If some hold "
            "notes or translations, choose the others by name with --tier.",
        )
    left = {
        tier.name
        for recording in found
        for tier in recording.tiers
        if tier.main
        and not patterns
        and not recording.rows[0].get("tier")
        and not any(tier is own for own in recording.chosen)
    }
    if left:
        options.note(
            "tiers-left-out",
            f"These tiers are not an informant's, and are left out: {listing(sorted(left))}. To "
            "choose others, use --tier.",
        )
