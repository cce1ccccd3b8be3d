"""The commands that make and use a model."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

import isogloss
from isogloss.base.wording import counted
from isogloss.cli.options import (
    Adapt,
    Cluster,
    CorpusPath,
    Device,
    EncoderName,
    Interviewers,
    Json,
    MinFamiliarity,
    ModelPath,
    Port,
    Reading,
    RecipeName,
    Seed,
    Sources,
    Targets,
    Text,
    pairs,
    reads_corpus,
)
from isogloss.cli.output import fail_if_unreadable, print_json, print_prediction, remark, say

if TYPE_CHECKING:
    from isogloss.model.model import Model
    from isogloss.model.prediction import Prediction


@reads_corpus
def train(
    reading: Reading,
    corpus: CorpusPath,
    out: Annotated[Path, Option(metavar="MODEL", help="The folder to save the model in.")],
    targets: Targets = None,
    recipe: RecipeName = None,
    encoder: EncoderName = None,
    adapt: Adapt = False,
    seed: Seed = None,
    device: Device = "auto",
    cluster: Cluster = None,
    json: Json = False,
) -> None:
    """Train a model on a corpus."""
    from isogloss.base.files import require_replaceable
    from isogloss.evaluation.verdicts import held_out_verdict

    require_replaceable(out, "model")
    model = isogloss.train(
        reading.read(corpus),
        recipe,
        targets=targets,
        encoder=encoder,
        adapt=adapt,
        seed=seed,
        device=device,
        cluster=cluster,
    )
    model.save(out)
    card = model.card
    if json:
        return print_json(card)
    who = counted(card.speakers, "speaker") if card.speakers_known else "unknown speakers"
    say(f"Saved {out}: learned from {card.clips:,} clips of {who}, {card.left_out:,} left out.")
    for target, facts in card.targets.items():
        say(held_out_verdict(target, facts))
    return say("These figures also chose the settings. For one to report, run `isogloss evaluate`.")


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
    fail_if_unreadable(statuses)


@reads_corpus
def embed(
    reading: Reading,
    folder: ModelPath,
    sources: Annotated[
        list[Path], Argument(metavar="AUDIO...", help="Files, folders or a corpus.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="A new .csv, .npy or .npz file.")],
) -> None:
    """Write the vector that a model reads of each file, or of each clip of a corpus."""
    given = replace(reading, no_speakers=True).read_all(sources)
    rows = isogloss.save_embeddings(folder, given, out, channel=reading.channel)
    for row in rows[rows["status"] != "ok"].itertuples():
        remark(f"Row {row.Index + 1}: {row.path or row.speaker}: {row.status}: {row.message}")
    remark(f"Wrote {counted(len(rows), 'row')} to {out}")
    fail_if_unreadable(rows["status"])


def serve(
    folder: ModelPath,
    port: Port = 8000,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any but this machine's own needs a token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None,
        Option(
            metavar="SECRET",
            envvar="ISOGLOSS_TOKEN",
            help="What clients must send as a bearer token.",
        ),
    ] = None,
) -> None:
    """Open a page to speak into, and POST /predict for programs."""
    isogloss.serve(folder, port=port, host=host, token=token)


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
