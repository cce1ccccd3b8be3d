"""Reads columns out of the names of files and folders."""

import re
from pathlib import Path

import pandas as pd

from isogloss.base.errors import InputError
from isogloss.base.names import composed
from isogloss.base.wording import listing
from isogloss.corpus.corpus import ORIGIN, column_name
from isogloss.corpus.options import FAULT, ReadOptions

FIELD = re.compile(r"\{([^{}:/]*)(?::(\d{0,3})(d?))?\}|\*")
EXAMPLE = "'{site}_{speaker}_{item}'"
MOST_FIELDS = 12


def with_fields(table: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    """The rows whose file's name fits the pattern, with a column for each of its fields."""
    pattern = composed(options.pattern or "").replace("\\", "/").strip("/")
    names = [column_name(field[1] or "") for field in FIELD.finditer(pattern)]
    named = [name for name in names if name]
    if (
        not named
        or len(names) > MOST_FIELDS
        or set("{}") & set(FIELD.sub("", pattern))
        or {"path", "annotation"} & set(named)
    ):
        raise InputError(f"'{pattern}' is no pattern. Put columns in braces, as in {EXAMPLE}.")
    if not (files := [column for column in ("path", "annotation") if column in table]):
        raise InputError("The corpus names no files, so there is nothing to match. Drop --pattern.")
    shortest, longest = (_compiled(pattern, lazy) for lazy in (True, False))
    fitting, unfit, guessed = {}, dict[str, None](), dict[str, None]()
    for row, origin, *paths in table[[ORIGIN, *files]].itertuples():
        ends = [end for path in paths for end in _endings(path, pattern.count("/") + 1)]
        if not (fit := next(filter(None, map(shortest.fullmatch, ends)), None)):
            unfit[ends[0] if ends else origin] = None
            continue
        one, other = (
            {name: cell for name, cell in zip(names, match.groups(), strict=True) if name}
            for match in (fit, longest.fullmatch(fit[0]) or fit)
        )
        if one == other or "" in names:  # `*` takes whatever the fields leave
            fitting[row] = one
            guessed |= {} if one == other else {f"{fit[0]} as {'/'.join(one.values())}": None}
        else:
            options.note(
                FAULT,
                f"{origin}: '{fit[0]}' fits the pattern as {listing(one.values())} and as "
                f"{listing(other.values())}. Give a field its form, such as {{speaker:d}} for "
                "digits or {site:3} for three letters, or rename the file.",
            )
    if not fitting:
        first = [finding.message for finding in options.findings if finding.kind == FAULT][:1]
        raise InputError(
            "".join(first) or f"No name fits '{pattern}'. They are like: {listing(unfit, 3)}."
        )
    if guessed:
        options.note(
            "ambiguous-names",
            f"These fit '{pattern}' in several ways, and `*` takes all that it can: "
            f"{listing(guessed)}. If that is wrong, give a field its form, such as {{speaker:d}}.",
        )
    if unfit:
        options.note(
            "unmatched", f"These do not fit '{pattern}', and are left out: {listing(unfit)}."
        )
    fields = pd.DataFrame.from_dict(fitting, orient="index", dtype=str)
    copied = {column_name(ours): column_name(theirs) for ours, theirs in options.columns.items()}
    copies = {ours: fields[theirs] for ours, theirs in copied.items() if theirs in fields}
    table = table.loc[fields.index].assign(**{**fields, **copies}).reset_index(drop=True)
    table.attrs["named"] = {*table.attrs.get("named", ()), *copies}
    for group in named[: named.index("speaker")] if "speaker" in named else ():
        if group in ("site", "dialect"):
            tell_namesakes_apart(table, group, options)
    return table


def _endings(path: str, depth: int) -> list[str]:
    """So many parts of it, without the suffix and with it."""
    file = Path(composed(path))
    return ["/".join(p.parts[-depth:]) for p in (file.with_suffix(""), file)] if file.name else []


def _compiled(pattern: str, lazy: bool) -> re.Pattern[str]:
    parts, at, first = [], 0, dict[str, int]()
    for number, field in enumerate(FIELD.finditer(pattern), 1):
        name, width, digits = field.groups("")
        count = f"{{{width}}}" if width else "+" + "?" * lazy if name else "*?"
        form = ("\\d" if digits else "[^/]") + count
        if name and first.setdefault(name, number) != number:
            form = f"\\{first[name]}"  # a field that comes again has the same value
        parts += [re.escape(pattern[at : field.start()]), f"({form})"]
        at = field.end()
    return re.compile("".join(parts) + re.escape(pattern[at:]), re.IGNORECASE)


def tell_namesakes_apart(table: pd.DataFrame, group: str, options: ReadOptions) -> None:
    """Archives number their speakers afresh in each site or dialect."""
    shared = (table.groupby("speaker")[group].transform("nunique") > 1) & (table["speaker"] != "")
    if shared.any():
        options.note(
            "namesakes",
            f"These speakers' ids stand under several {group}s, and are read as different people: "
            f"{listing(table['speaker'][shared].unique())}. If they are the same, list the clips "
            "in a table.",
        )
        table.loc[shared, "speaker"] = table[group] + "/" + table["speaker"]
