"""The command that answers: for files or speakers, for a whole archive, or along a recording."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Option

import isogloss
from isogloss.base.wording import counted
from isogloss.cli.options import (
    Cluster,
    Interviewers,
    Json,
    MinFamiliarity,
    ModelPath,
    Reading,
    Sources,
    Text,
    pairs,
    reads_corpus,
)
from isogloss.cli.output import (
    fail_if_unreadable,
    print_json,
    print_prediction,
    print_table,
    remark,
)

if TYPE_CHECKING:
    from isogloss.model.model import Model
    from isogloss.model.prediction import Prediction


@reads_corpus
def predict(
    reading: Reading,
    folder: ModelPath,
    sources: Sources = None,
    text: Text = None,
    prior: Annotated[
        list[str] | None,
        Option(metavar="LABEL=SHARE,...", help="The classes' real frequencies. Default: equal."),
    ] = None,
    min_confidence: Annotated[
        float, Option(min=0, max=1, help="Give no label under this probability.")
    ] = 0.0,
    min_familiarity: MinFamiliarity = 0.05,
    each_voice: Annotated[
        bool, Option("--each-voice", help="Find the voices in each recording, and answer for each.")
    ] = False,
    interviewers: Interviewers = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write a .csv table, with a row for each row or file."),
    ] = None,
    timeline: Annotated[
        bool,
        Option("--timeline", help="Answer for each span of a recording. --out may be a .TextGrid."),
    ] = False,
    cluster: Cluster = None,
    geojson: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the places and their regions.")
    ] = None,
    json: Json = False,
) -> None:
    """Answer for each file, or for each speaker of a corpus."""
    if not sources and text is None:
        raise BadParameter("Name recordings or a corpus, or give --text.", param_hint="AUDIO")
    options: dict[str, Any] = {"prior": _frequencies(prior or []), "min_confidence": min_confidence}
    options["min_familiarity"] = min_familiarity
    if (out or timeline) and (text is not None or each_voice or geojson or (json and not timeline)):
        raise BadParameter(
            "They do not go with --text, --each-voice, --geojson or --json.",
            param_hint="--out, --timeline",
        )
    if (cluster and (timeline or not out)) or (timeline and interviewers):
        raise BadParameter(
            "--cluster needs --out, and --timeline takes neither it nor --interviewer."
        )
    if timeline:
        return _timeline(folder, sources or [], reading, out, json, options)
    if out:
        options |= {"interviewers": interviewers or (), "cluster": cluster}
        return _table(folder, sources or [], reading, out, options)
    model, kept, statuses = isogloss.load(folder), [], []
    if geojson:
        from isogloss.report.geojson import place_head, require_replaceable_file, write_geojson

        place_head(model)
        require_replaceable_file(geojson)
    if not model.card.speakers_known:
        remark("Note: this model was trained without speaker ids, so it may be too sure.")
    typed = [] if text is None else [model.predict_text(text, **options)]
    for prediction in chain(
        typed,
        _predictions(
            model,
            sources or [],
            reading,
            each_voice,
            options | {"interviewers": interviewers or ()},
        ),
    ):
        if json:
            print_json(model.as_json(prediction))
        else:
            print_prediction(prediction)
        statuses.append(prediction.status)
        if geojson:
            kept.append(prediction)
    if geojson:
        write_geojson(isogloss.geojson(model, kept), geojson)
    return fail_if_unreadable(statuses)


def _predictions(
    model: Model, sources: list[Path], reading: Reading, each_voice: bool, options: dict[str, Any]
) -> Iterator[Prediction]:
    from isogloss.corpus.formats.registry import is_annotation
    from isogloss.corpus.layouts import audio_files, is_corpus, is_recording

    for corpora, run in groupby(sources, lambda source: reading.selects or is_corpus(source)):
        if corpora and each_voice:
            raise BadParameter(
                "It takes audio files. For a corpus, run `isogloss prepare` first.",
                param_hint="--each-voice",
            )
        if corpora:
            for source in run:
                every_tier = is_annotation(source) and not (reading.tiers or reading.sheets)
                corpus = (replace(reading, tiers=["*"]) if every_tier else reading).read(
                    source, interviews=is_recording(source)
                )
                yield from model.predict_speakers(corpus, **options)
        else:
            paths = [path for source in run for path in audio_files(source)]
            if each_voice:
                yield from model.predict_voices(paths, channel=reading.channel, **options)
            else:
                yield from model.predict_files(paths, channel=reading.channel, **options)


def _frequencies(texts: list[str]) -> dict[str, float]:
    # A label may hold commas, so only one that follows a number ends a pair.
    parts = [
        part
        for text in texts
        for part in re.sub(r"(=\s*[\d.e+-]+%?)\s*[,;](?=[^=]*=)", "\\1\n", text).split("\n")
    ]
    try:
        return {
            name: float(value.removesuffix("%")) for name, value in pairs(parts, "--prior").items()
        }
    except ValueError as error:
        raise BadParameter(
            "Give numbers, as in North=0.5,South=0.5.", param_hint="--prior"
        ) from error


def _table(
    folder: Path, sources: list[Path], reading: Reading, out: Path, options: dict[str, Any]
) -> None:
    given = replace(reading, no_speakers=True).read_all(sources, strict=False, as_given=True)
    statuses = isogloss.save_predictions(folder, given, out, channel=reading.channel, **options)
    _say_written(statuses, "row", out)
    fail_if_unreadable(statuses.elements())


def _say_written(statuses: Counter[str], noun: str, out: Path) -> None:
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    remark(f"Wrote {counted(statuses.total(), noun)} to {out}: {counts}.")


def _timeline(
    folder: Path,
    sources: list[Path],
    reading: Reading,
    out: Path | None,
    json: bool,
    options: dict[str, Any],
) -> None:
    given = replace(reading, no_speakers=True).read_all(sources)
    spans = isogloss.timeline(folder, given, channel=reading.channel, out=out, **options)
    if json:
        for span in spans.to_dict("records"):
            print_json(span)
    elif not out:
        shown = spans.drop(columns=[c for c in spans if "_p_" in c]).drop(
            columns=["speech_s", "message"]
        )
        cells = shown.round(2).astype(object).fillna("").astype(str)
        print_table("", list(shown), cells.to_numpy().tolist())
    else:
        _say_written(Counter(spans["status"]), "span", out)
    if (spans["status"] == "unfamiliar").any():
        remark(
            "Some speech is unlike the model's. To answer all the same, give --min-familiarity 0."
        )
    fail_if_unreadable(spans["status"])
