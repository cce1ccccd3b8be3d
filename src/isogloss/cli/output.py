"""Prints results, for people or for programs."""

import json
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from isogloss.base.errors import InputError
from isogloss.base.wording import percent

if TYPE_CHECKING:
    from isogloss.model.prediction import Prediction
    from isogloss.tasks.evaluate import Evaluation


def plain(text: str) -> str:
    """Users' text must not steer the terminal. A code page has only composed accents."""
    text = unicodedata.normalize("NFC", text)
    return "".join("�" if (c < " " and c != "\n") or "\x7f" <= c <= "\x9f" else c for c in text)


def say(text: str = "") -> None:
    print(plain(text), flush=True)


def remark(text: str) -> None:
    print(plain(text), file=sys.stderr)


def print_json(value: object) -> None:
    import msgspec

    print(json.dumps(msgspec.json.decode(msgspec.json.encode(value))), flush=True)  # NaN as null


def print_table(
    title: str, header: Sequence[str], rows: Sequence[Sequence[str]], *_: object
) -> None:
    """Takes a report's table, without what only a page shows."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*map(plain, [header[0] or title, *header[1:]]), box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*map(plain, row))
    Console(
        markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 160
    ).print(table)


def print_evaluation(evaluation: Evaluation) -> None:
    from isogloss.evaluation.verdicts import verdict
    from isogloss.report.methods import protocol
    from isogloss.report.tables import (
        RANDOM_SPLIT,
        Table,
        breakdown,
        formatted,
        marked,
        score_table,
    )

    summary, first = evaluation.summary, evaluation.summary.recipe.first_measure
    for target, levels in summary.targets.items():
        honest = summary.speaker_held_out and summary.speaker_held_out[target]
        print_table(*score_table(target, levels, honest, first))
        caveat = RANDOM_SPLIT if honest else ""
        for column, parts in levels["clip"]["by"].items():
            if column != "site" or target != "coordinates":
                print_table(*marked(breakdown("", column, parts), caveat))
        for name, curve in levels["curves"].items():
            header = [name, *(f"{x:.4g}" for x in curve["x"])]
            row = [curve["measure"], *(formatted(curve["measure"], y) for y in curve["y"])]
            print_table(*marked(Table("", header, [row]), caveat))
        say(
            ("With speakers held out: " if honest else "")
            + verdict(target, honest or levels, first)
        )
    say(protocol(summary))
    if summary.left_out:
        say(f"Clips left out of training: {summary.left_out:,}.")


def print_prediction(prediction: Prediction) -> None:
    from isogloss.heads.head import Label
    from isogloss.heads.whereabouts import nearest_in_sound, whereabouts

    names = [
        prediction.speaker or prediction.path,
        prediction.path if prediction.status == "error" else None,
    ]
    who = ", ".join(dict.fromkeys(filter(None, names))) or "The text"
    who += f", {prediction.role}" if prediction.role else ""
    if prediction.status != "ok":
        hint = " To answer all the same, add `--min-familiarity 0`."
        hint *= prediction.status == "unfamiliar"
        return say(f"{who}: {prediction.status}: {prediction.message}{hint}")
    say(f"{who} ({prediction.speech_s:.1f} s of speech, familiarity {prediction.familiarity:.2f})")
    for target, answer in prediction.answers.items():
        if isinstance(answer, Label):
            likeliest = ", ".join(
                f"{name} {percent(p)}" for name, p in list(answer.probabilities.items())[:3]
            )
            say(f"  {target}: {'' if answer.label else 'not sure enough: '}{likeliest}")
        elif answer:
            say(
                f"  {target}: {answer.latitude:.3f}, {answer.longitude:.3f} "
                f"({whereabouts(answer)}), in a 90% region of {answer.region.area_km2:,.0f} km²"
            )
            if nearest := nearest_in_sound(answer):
                say(f"    {nearest}")
    for caveat in prediction.caveats:
        say(f"  {caveat}")
    return None


def fail_if_unreadable(statuses: Iterable[str]) -> None:
    if failed := sum(status == "error" for status in statuses):
        raise InputError(f"{failed:,} could not be read.")
