"""The commands that turn speech into text."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

import isogloss
from isogloss.cli.options import CorpusPath, Device, Json, Reading, reads_corpus
from isogloss.cli.output import fail_if_unreadable, print_json, print_table, remark, say

if TYPE_CHECKING:
    from isogloss.asr.transcript import Transcript
    from isogloss.tasks.word_errors import WordErrors

Language = Annotated[
    str | None, Option(metavar="CODE", help="For Whisper, such as de. Default: it guesses.")
]
KeepCase = Annotated[bool, Option("--keep-case", help="Capitals are other letters.")]


def _panel(name: str) -> Any:
    return lambda *names, **settings: Option(*names, **settings, rich_help_panel=name)


_scoring, _training = _panel("Scoring"), _panel("Training")


@reads_corpus
def transcribe(
    reading: Reading,
    sources: Annotated[
        list[Path], Argument(metavar="AUDIO...", help="Files, folders or a corpus.")
    ],
    recognisers: Annotated[
        list[str] | None,
        Option(
            "--recogniser",
            metavar="NAME_OR_FOLDER",
            help="Several vote; name the best first. Default: openai/whisper-base.",
        ),
    ] = None,
    weights: Annotated[
        list[float] | None, Option("--weight", min=0, help="Of each recogniser's vote, in turn.")
    ] = None,
    fit_weights: Annotated[
        Path | None, Option(metavar="CORPUS", help="Fit the weights on this development set.")
    ] = None,
    language: Language = None,
    beams: Annotated[int, Option(min=1, max=20, help="The width of Whisper's search.")] = 5,
    int8: Annotated[bool, Option("--int8/--float", help="The precision of the weights.")] = True,
    correct: Annotated[
        str | None,
        Option(
            metavar="NAME_OR_FOLDER",
            help=("A masked language model for unsure words. It can erase dialect forms."),
        ),
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write files here.")] = None,
    formats: Annotated[
        list[str] | None,
        Option(
            "--format",
            metavar="FORMAT",
            help=("text, json, srt, textgrid, elan or corpus. Repeatable."),
        ),
    ] = None,
    score: Annotated[
        bool, _scoring("--score", help="Give error rates against a corpus's text.")
    ] = False,
    by: Annotated[list[str] | None, _scoring(metavar="COLUMN", help="Default: dialect.")] = None,
    noise: Annotated[bool, _scoring("--noise", help="Also at 0 to 20 dB.")] = False,
    keep_case: KeepCase = False,
    device: Device = "auto",
    json: Json = False,
) -> None:
    """Turn speech into text, with times."""

    if formats and not out:
        raise BadParameter("Name a folder for the files with --out.", param_hint="--format")
    score = score or noise or bool(by)
    if score and (out or len(sources) > 1):
        raise BadParameter("It takes one corpus, and no --out.", param_hint="--score")
    anyone = replace(reading, no_speakers=True)  # only a score needs to know who speaks
    given = [reading.read(sources[0])] if score else anyone.read_all(sources)
    if out:
        from isogloss.asr.saving import choose_formats

        formats = choose_formats(formats or (), out)
    settings: dict[str, Any] = {
        "language": language,
        "beams": beams,
        "int8": int8,
        "device": device,
    }
    if fit_weights:
        weights = isogloss.fit_votes(anyone.read(fit_weights), recognisers or (), **settings)
        remark(f"The fitted weights are {' '.join(f'--weight {w:g}' for w in weights)}")
    settings |= {"recognisers": recognisers or (), "weights": weights or (), "correct": correct}
    if score:
        errors = isogloss.word_errors(given[0], by=by, noise=noise, keep_case=keep_case, **settings)
        return print_json(errors) if json else _print_errors(errors)

    kept = []
    for transcript in isogloss.transcribe(given, channel=reading.channel, **settings):
        _print_transcript(transcript, json, quiet=bool(out), alone=given == [Path(transcript.path)])
        kept.append(transcript)
    if out:
        corpus = given[0] if len(given) == 1 and not isinstance(given[0], Path) else None
        isogloss.save_transcripts(kept, out, formats or (), corpus)
        remark(f"Wrote {out}")
    return fail_if_unreadable(transcript.status for transcript in kept)


def _print_transcript(transcript: Transcript, json: bool, *, quiet: bool, alone: bool) -> None:
    if json:
        print_json(transcript.to_dict())
    elif transcript.status != "ok":
        remark(f"{transcript.path}: {transcript.status}: {transcript.inspection.cause}")
    elif not quiet:
        say(transcript.text if alone else f"{transcript.path}: {transcript.text}")


def _print_errors(errors: WordErrors) -> None:
    from isogloss.report.recognition import comparison_line, error_tables

    for table in error_tables(errors.systems):
        print_table(*table)
    for comparison in errors.comparisons:
        say(comparison_line(comparison))


@reads_corpus
def finetune(
    reading: Reading,
    corpus: CorpusPath,
    out: Annotated[Path, Option(metavar="DIR", help="Where the new recogniser goes.")],
    recogniser: Annotated[
        str, Option(metavar="NAME_OR_FOLDER", help="The one to start from.")
    ] = "openai/whisper-base",
    language: Annotated[str | None, Option(metavar="CODE", help="For Whisper, such as te.")] = None,
    layers: Annotated[int | None, Option(min=1, help="Distil it into so many layers.")] = None,
    test: Annotated[
        Path | None, Option(metavar="CORPUS", help="Default: a tenth of the speakers.")
    ] = None,
    keep_case: KeepCase = False,
    epochs: Annotated[int, _training(min=0, help="At most. With 0, only measure.")] = 10,
    learning_rate: Annotated[
        float | None, _training(help="Default: 3e-5 for Whisper, else 1e-4.")
    ] = None,
    optimiser: Annotated[str, _training(metavar="adamw|adam|sgd")] = "adamw",
    schedule: Annotated[str, _training(metavar="cosine|constant")] = "cosine",
    clip: Annotated[float, _training(min=0, help="The gradient's greatest length; 0 for any.")] = 1,
    batch: Annotated[int, _training(min=1)] = 8,
    accumulate: Annotated[int, _training(min=1, help="Batches a step.")] = 1,
    frozen_layers: Annotated[int, _training(min=0, help="The encoder's lowest.")] = 0,
    seed: Annotated[int, _training(min=0)] = 0,
    device: Device = "auto",
    json: Json = False,
) -> None:
    """Teach a recogniser a corpus's speech, or distil it into fewer layers."""
    from isogloss.report.recognition import overview

    tuned = isogloss.finetune(
        reading.read(corpus),
        out,
        recogniser,
        language=language,
        layers=layers,
        test=None if test is None else reading.read(test),
        keep_case=keep_case,
        seed=seed,
        device=device,
        epochs=epochs,
        optimiser=optimiser,
        schedule=schedule,
        clip=clip,
        batch=batch,
        accumulate=accumulate,
        frozen_layers=frozen_layers,
        **({} if learning_rate is None else {"learning_rate": learning_rate}),
    )
    if json:
        print_json(tuned)
    else:
        print_table(*overview(tuned.systems))
    remark(f"Use it with `--recogniser {out}`. The report is {out / 'report.html'}")
