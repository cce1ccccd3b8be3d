"""Finds a table's `start` and `end`, however it names them and whatever their unit."""

import re
from contextlib import suppress
from typing import NamedTuple

import pandas as pd

from isogloss.base.errors import InputError
from isogloss.corpus.corpus import ORIGIN
from isogloss.corpus.numbers import NO_NUMBER, parse_seconds
from isogloss.corpus.options import ReadOptions

HEADING = re.compile(
    r"(?:(?:seg|segment|utt|utterance|turn|clip)_?)?"
    r"(?:(?P<start>start|begin|onset|[tx]min|sttime)|(?P<end>end|stop|[tx]max|entime)"
    r"|(?P<offset>offset)|(?P<duration>dur|duration))(?:_?time)?[_.-]*[(\[]?"
    r"(?:s|secs?|seconds|ss\.msec|hh:mm:ss\.ms|(?P<ms>ms|msecs?|milliseconds))?[)\]]?"
)
TIME_LIKE = re.compile(
    r"(?:.*[\W_])?(?:start|begin|onset|offset|from|von|anfang|beginn|d[eé]but|ini[cz]io)(?:[\W_].*)?"
)
GROUPED = r"[1-9]\d{0,2}(?:,\d{3})+"


class Column(NamedTuple):
    name: str
    seconds: pd.Series  # NaN where the cell is no time


def with_spans(table: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    """A `duration` makes a span only beside a start. Alone, it describes the whole file."""
    if not {"path", "recording", "annotation"} & set(table):  # a speaker's `onset` is an age
        return table
    found = _time_columns(table)
    alike = (c for c in table if TIME_LIKE.fullmatch(c) and table[c].str.match(r"\d").any())
    if "start" not in table and not found.keys() & {"start", "offset"} and (unused := list(alike)):
        options.note(
            "unused-column",
            f"{table[ORIGIN].iat[0].rpartition(', ')[0]}: `{unused[0]}` is not read as a time, so "
            "whole files are used. For parts of them, give `start` and `end` in seconds.",
        )
    if "offset" in found and "start" not in found:
        found["start"] = found.pop("offset")
    elif "offset" in found and "onset" in found["start"].name and "end" not in found:
        found["end"] = found.pop("offset")  # as phoneticians call it
    if "offset" in found:
        options.note(
            "unused-column",
            f"{table[ORIGIN].iat[0].rpartition(', ')[0]}: `{found['offset'].name}` is not used, "
            f"since `{found['start'].name}` gives the start. If it counts, add it to the times.",
        )
    if "duration" in found and "start" in found and "end" not in found:
        duration = found["duration"]
        found["end"] = Column(duration.name, found["start"].seconds.fillna(0) + duration.seconds)
    for ours in ("start", "end"):
        if ours in found and found[ours].name != ours:
            name, seconds = found[ours]
            # What is no time stays, and is named with the row's other faults.
            times = seconds.round(6).map("{:f}".format).where(seconds.notna(), table[name])
            table = table.drop(columns=name).assign(**{ours: times})
    return table


def _time_columns(table: pd.DataFrame) -> dict[str, Column]:
    found: dict[str, Column] = {}
    matches = [match for name in table if (match := HEADING.fullmatch(name))]
    if {match[0] for match in matches} <= {"start", "end"}:
        return found
    for match in sorted(matches, key=lambda match: match[0] not in ("start", "end")):
        kind = next(kind for kind in ("start", "end", "offset", "duration") if match[kind])
        cells, values = table[match[0]], {}
        has_points = cells.str.contains(".", regex=False).any()
        for text in cells.unique():
            with suppress(InputError):
                if not re.fullmatch(GROUPED, text):
                    values[text] = parse_seconds(text) / (1000 if match["ms"] else 1)
                elif match["ms"] or not has_points:  # else the comma is ambiguous, and is a fault
                    values[text] = float(text.replace(",", "")) / 1000
        seconds = cells.map(values).astype(float)
        # An `onset` may as well be a syllable's.
        if (
            match[0] == kind != "offset"
            or seconds[~cells.str.lower().isin(NO_NUMBER)].notna().mean() >= 0.5
        ):
            found.setdefault(kind, Column(match[0], seconds))
    return found
