"""Tables of scores as text, for the report and the terminal."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from isogloss.corpus.corpus import COORDINATES, POSITION
from isogloss.evaluation.scores import LEVELS, Scores
from isogloss.evaluation.verdicts import kilometres

WORST = 10
RANDOM_SPLIT = "Random split: the model has heard these speakers, which flatters it"
MEASURES = {
    "n": "Count",
    "accuracy": "Accuracy",
    "baseline_accuracy": "Majority baseline",
    "balanced_accuracy": "Balanced accuracy",
    "macro_f1": "Macro F1",
    "weighted_f1": "Weighted F1",
    "kappa": "Cohen's kappa",
    "ece": "Calibration error",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "mean_km": "Mean error",
    "baseline_km": "Centre baseline",
    "median_km": "Median error",
    "coverage": "90% region's coverage",
    "median_area_km2": "Its median area",
}


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    audio: Sequence[str] = ()  # for each row


def marked(table: Table, caveat: str) -> Table:
    """In its title, and in its header, which is copied with the numbers."""
    if not caveat:
        return table
    header = [f"{table.header[0]} (random split)", *table.header[1:]]
    return table._replace(title=table.title and f"{table.title}. {caveat}", header=header)


def formatted(measure: str, value: float) -> str:
    if measure.endswith("_km"):
        return kilometres(value)
    if measure.endswith("_km2"):
        return f"{value:,.0f} km²"
    return f"{value:,}" if measure == "n" else f"{value:.3f}"


def score_table(target: str, levels: Scores, honest: Scores | None, lead: str) -> Table:
    """`lead` is the measure that comes first, after the count."""
    columns = {f"{level.title()}s": levels[level] for level in LEVELS}
    if honest:
        columns = {
            "Clips, random split": levels["clip"],
            "Clips, speakers held out": honest["clip"],
        }
    first = next(iter(columns.values()))

    def cell(scores: Scores, measure: str) -> str:
        ends = scores["intervals"].get(measure)
        interval = " to ".join(formatted(measure, end).removesuffix(" km") for end in ends or ())
        return formatted(measure, scores[measure]) + (f" ({interval})" if ends else "")

    rows = [
        [MEASURES[measure], *(cell(s, measure) for s in columns.values())]
        for measure in dict.fromkeys(["n", lead, *MEASURES])
        if measure in first
    ]
    for source in first.get("derived_accuracy", ()):
        name = f"Accuracy via the predicted {'place' if source == COORDINATES else source}"
        rows.append([name, *(f"{s['derived_accuracy'][source]:.3f}" for s in columns.values())])
    for measure in ("accuracy", "weighted_f1", "mean_km"):
        if measure in first.get("runs", ()):
            runs = [scores["runs"][measure] for scores in columns.values()]
            cells = (
                f"{formatted(measure, run['mean'])} ± {formatted(measure, run['sd'])}"
                for run in runs
            )
            rows.append([f"{MEASURES[measure]} by run, mean ± SD", *cells])
    return Table(target, ["", *columns], rows)


def breakdown(title: str, column: str, parts: dict[str, Scores]) -> Table:
    measures = [measure for measure in MEASURES if measure in next(iter(parts.values()))]
    rows = [
        [name or "(none)", *(formatted(m, part[m]) for m in measures)]
        for name, part in parts.items()
    ]
    return Table(title, [column, *(MEASURES[measure] for measure in measures)], rows)


def ranked_sites(speakers: pd.DataFrame) -> pd.DataFrame:
    """By their speakers' mean error, the worst first."""
    facts = {"speakers": ("row", "nunique"), "error_km": ("error_km", "mean")}
    sites = speakers.groupby("site").agg(**facts, **{axis: (axis, "first") for axis in POSITION})
    return sites.sort_values("error_km", ascending=False, kind="stable")


def worst_speakers(target: str, speakers: pd.DataFrame) -> Table:
    """Each is judged on all their clips: the furthest off, or the surest mistakes."""
    if target == COORDINATES:
        measure, true, said, names = "error_km", "site", "nearest_site", ["Placed near", "Error"]
    else:
        measure, true, said = f"{target}_confidence", target, f"{target}_predicted"
        speakers, names = speakers[speakers[true] != speakers[said]], ["Predicted", "Confidence"]
    means = speakers.assign(_mean=speakers.groupby("row")[measure].transform("mean"))
    worst = means.sort_values(["_mean", measure], ascending=False).drop_duplicates("row")
    rows = [
        [row["speaker"], row[true], row[said], formatted(measure, row["_mean"])]
        for _, row in worst.head(WORST).iterrows()
    ]
    note = "Each is judged on all their clips together, as in speakers.csv."
    if speakers["run"].nunique() > 1:
        note += " The figure is the mean over the runs, and the answer is that of the worst run."
    return Table("The speakers with the worst errors", ["Speaker", "True", *names], rows, note)


def worst_clips(target: str, clips: pd.DataFrame) -> Table:
    """The surest mistakes, one a speaker. A wrong label or a second voice shows here."""
    sure, said = f"{target}_confidence", f"{target}_predicted"
    wrong = clips[clips[target] != clips[said]].sort_values(sure, ascending=False)
    rows = [
        [_clip_name(row), row["speaker"], row[target], row[said], formatted(sure, row[sure])]
        for _, row in wrong.drop_duplicates("speaker").head(WORST).iterrows()
    ]
    return Table(
        "The surest wrong clips", ["Clip", "Speaker", "True", "Predicted", "Confidence"], rows
    )


def _clip_name(row: pd.Series) -> str:
    if "path" not in row:
        return textwrap.shorten(row["text"], 60, placeholder="…")
    name = str(row["path"]).replace("\\", "/").rpartition("/")[2]
    return f"{name} at {row['start']:.1f} s" if pd.notna(row.get("start")) else name
