"""The commands that look at a corpus."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import isogloss
from isogloss.base.wording import counted, spoken_time
from isogloss.cli.options import (
    Columns,
    CorpusPath,
    EncoderName,
    Encoding,
    Interviewers,
    Json,
    Reading,
    RecipeName,
    Targets,
    pairs,
    reads_corpus,
)
from isogloss.cli.output import print_json, print_table, say


@reads_corpus
def check(
    reading: Reading,
    corpus: CorpusPath,
    targets: Targets = None,
    recipe: RecipeName = None,
    encoder: EncoderName = None,
    json: Json = False,
) -> None:
    """Say what is in a corpus, and what would mislead a model."""
    checked = isogloss.check(
        reading.read(corpus, strict=False), recipe, targets=targets, encoder=encoder
    )
    if json:
        print_json(checked)
    else:
        say(
            f"{counted(checked.clips, 'clip')}, {counted(checked.speakers, 'speaker')}, "
            f"{checked.hours:.2f} hours"
        )
        for target, labels in checked.labels.items():
            if target == "coordinates":
                say(f"{counted(len(labels), 'site')} with coordinates")
                continue
            rows = [
                [name, f"{n['speakers']:,}", f"{n['clips']:,}", f"{n['minutes']:,.1f}"]
                for name, n in labels.items()
            ]
            print_table("", [target, "Speakers", "Clips", "Minutes"], rows)
        for finding in checked.findings:
            say(f"{finding.kind}: {finding.message}")
        if not checked.findings:
            say("Nothing was found that would mislead a model.")
        if expected := checked.forecast:
            runs = {"train": expected.train_s, "evaluate": expected.evaluate_s}
            runs = runs if expected.train_s else {"listening": expected.listening_s}
            times = [f"{name} will take about {spoken_time(s)}" for name, s in runs.items() if s]
            needs = [
                f"{size:,.2f} GB {what}"
                for what, size in (
                    ("of memory", expected.memory_gb),
                    ("in the cache", expected.cache_gb),
                    ("of models to download", expected.download_gb),
                )
                if size
            ]
            say(f"On this CPU, {' and '.join(times)}. That needs about {', '.join(needs)}.")
    raise Exit(int(checked.is_faulty))


def locate(
    sheet: Annotated[Path, Argument(metavar="SHEET", help="A table that names sites.")],
    out: Annotated[Path, Option(metavar="FILE", help="A new .csv or .tsv file.")],
    country: Annotated[
        list[str] | None, Option(metavar="CODE", help="Two letters, such as NO. Repeatable.")
    ] = None,
    gazetteer: Annotated[
        Path | None, Option(metavar="FILE", help="A country file of GeoNames, such as NO.zip.")
    ] = None,
    columns: Columns = None,
    encoding: Encoding = None,
) -> None:
    """Look sites up by name, offline, and write a sheet of their coordinates to check."""
    from isogloss.corpus.corpus import DOUBT

    sites = isogloss.locate(
        sheet,
        country or (),
        gazetteer=gazetteer,
        columns=pairs(columns or [], "--column"),
        encoding=encoding,
        out=out,
    )
    placed, doubtful = sites["latitude"].notna(), sites[DOUBT] != ""
    say(
        f"Wrote {counted(len(sites), 'site')} to {out}: {(placed & ~doubtful).sum():,} placed, "
        f"{(placed & doubtful).sum():,} guessed and {(~placed).sum():,} not found."
    )
    say(f"Check the rows that have a `{DOUBT}`, and then add `--sheet {out}` to any command.")


@reads_corpus
def prepare(
    reading: Reading,
    corpus: CorpusPath,
    out: Annotated[Path, Option(metavar="DIR", help="Where corpus.csv and the report go.")],
    lengths: Annotated[
        str, Option(metavar="MIN-MAX", help="Seconds a clip; one number for exactly that.")
    ] = "1-10",
    interviewers: Interviewers = None,
    informants: Annotated[
        int | None,
        Option(min=1, max=20, help="How many a recording has, where no sheet says so."),
    ] = None,
    voices: Annotated[
        int | None,
        Option(
            min=1,
            max=20,
            help="How many people speak, the interviewer included; 1 skips diarization.",
        ),
    ] = None,
    diarizer: Annotated[
        str | None,
        Option(
            metavar="pyannote|NAME_OR_FOLDER",
            help="A pyannote pipeline, in place of the built-in one.",
        ),
    ] = None,
    clean: Annotated[
        list[str] | None,
        Option(metavar="loudness|noise|music", help="Write cleaned audio. Repeatable."),
    ] = None,
    json: Json = False,
) -> None:
    """Turn long interviews into a corpus of the informants' speech."""
    prepared = isogloss.prepare(
        reading.read(corpus, interviews=True),
        out,
        lengths=lengths,
        interviewers=interviewers or (),
        informants=informants,
        voices=voices,
        diarizer=diarizer,
        clean=clean or (),
    )
    sizes = ["rule", "speech_s", "kept_s"]
    kept = prepared.recordings[["recording", "speaker", "voices", *sizes]]
    everyone = prepared.voices[["recording", "tier", "role", "speaker", *sizes]]
    if json:
        return print_json(
            {
                "clips": len(prepared.corpus),
                "left_out": prepared.left_out,
                "recordings": kept.to_dict("records"),
                "voices": everyone.to_dict("records"),
                "findings": prepared.findings,
            }
        )
    cells = [
        [*map(str, row[:-2]), *(f"{seconds / 60:.1f}" for seconds in row[-2:])]
        for row in everyone.to_numpy()
    ]
    print_table("", ["Recording", "Tier", "Role", "Speaker", "Rule", "Minutes", "Kept"], cells)
    say(
        f"Wrote {counted(len(prepared.corpus), 'clip')} to {out / 'corpus.csv'}; "
        f"{counted(prepared.left_out, 'recording')} left out."
    )
    return say(
        f"Check the voices by ear in {out / 'report.html'}. To correct them, edit "
        f"{out / 'recordings.csv'}, and prepare it into a new folder."
    )
