"""The commands that ask what a model hears."""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

import isogloss
from isogloss.cli.options import (
    Cluster,
    CorpusPath,
    Device,
    EncoderName,
    Json,
    Language,
    MinFamiliarity,
    ModelPath,
    Reading,
    RecipeName,
    Seed,
    Sources,
    Text,
    reads_corpus,
)
from isogloss.cli.output import (
    fail_if_unreadable,
    print_json,
    print_prediction,
    print_table,
    remark,
    say,
)

MOST_PRINTED = 20


@reads_corpus
def explain(
    reading: Reading,
    folder: ModelPath,
    out: Annotated[
        Path, Option(metavar="DIR", help="Where the page, the tables and the TextGrids go.")
    ],
    sources: Sources = None,
    text: Text = None,
    target: Annotated[
        str | None,
        Option(metavar="NAME", help="A label, or coordinates. Default: the model's first."),
    ] = None,
    label: Annotated[
        str | None, Option(metavar="CLASS", help="Explain this class or site, not the likeliest.")
    ] = None,
    method: Annotated[
        str | None,
        Option(metavar="shares|integrated-gradients", help="Default: the one that fits the model."),
    ] = None,
    steps: Annotated[int, Option(min=2, help="Of integrated gradients.")] = 50,
    phones: Annotated[
        str | None, Option(metavar="NAME_OR_FOLDER", help="A CTC model that names the phones.")
    ] = None,
    phone_tier: Annotated[
        str | None,
        Option(metavar="PATTERN", help="The aligned tier of phones, if its name is unusual."),
    ] = None,
    recogniser: Annotated[
        str,
        Option(metavar="NAME|none", help="Names the words where the corpus does not."),
    ] = "openai/whisper-base",
    language: Language = None,
    min_familiarity: MinFamiliarity = 0.05,
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Compare kurtosis by this column. Repeatable."),
    ] = None,
    json: Json = False,
) -> None:
    """Show and play the sounds or words that decided a model's answers."""
    from isogloss.explanation.words import RECOGNISED
    from isogloss.report.explanation import explanation_tables, marker_note

    explanation = isogloss.explain(
        folder,
        reading.read_all(sources or []),
        text=text,
        target=target,
        label=label,
        method=method,
        steps=steps,
        phones=phones,
        phone_tier=phone_tier,
        recogniser=None if recogniser == "none" else recogniser,
        language=language,
        min_familiarity=min_familiarity,
        by=by or (),
        channel=reading.channel,
        out=out,
    )
    for clip in explanation.clips:
        if json:
            print_json(clip.to_dict())
        elif not clip.attribution:
            if len(explanation.clips) <= MOST_PRINTED or clip.prediction.status != "unfamiliar":
                print_prediction(clip.prediction)
        elif len(explanation.clips) <= MOST_PRINTED:
            words = sorted(clip.attribution.words, key=lambda pair: -pair[1])
            best = [
                f"{peak.sound}{word and f' in ‘{word}’'} at {peak.time_s:.2f} s".strip()
                for peak in clip.peaks[:3]
                for word in [clip.word_at(peak.time_s)]
            ] + [word for word, _ in words[:3]]
            name = clip.prediction.path or clip.prediction.speaker or "The text"
            chances = getattr(clip.prediction[explanation.target], "probabilities", {})
            chance = f" ({chances[clip.answer]:.0%})" if clip.answer in chances else ""
            say(f"{name}: {clip.answer}{chance}, most of all for {', '.join(best)}")
    for caveat in dict.fromkeys(
        c for clip in explanation.clips[:MOST_PRINTED] for c in clip.prediction.caveats
    ):
        remark(caveat)
    if not language and any(clip.words_from == RECOGNISED for clip in explanation.clips):
        remark("The words are a recogniser's guesses. They get better if you give --language.")
    for table in explanation_tables(explanation) if len(explanation.clips) > 1 and not json else ():
        print_table(*table)
    if unfamiliar := sum(clip.prediction.status == "unfamiliar" for clip in explanation.clips):
        remark(f"Unfamiliar, and so not explained: {unfamiliar:,}. The page lists them.")
    if len(explanation.clips) > 1:
        remark(marker_note(explanation))
    remark(f"The page is {out / 'report.html'}")
    fail_if_unreadable(clip.prediction.status for clip in explanation.clips)


@reads_corpus
def probe(
    reading: Reading,
    corpus: CorpusPath,
    out: Annotated[Path, Option(metavar="DIR", help="Where the report and the tables go.")],
    target: Annotated[str, Option(metavar="NAME", help="A label column.")] = "dialect",
    features: Annotated[
        list[str] | None,
        Option(
            "--feature",
            metavar="NAME",
            help=(
                "Only these: rms, dc_offset, articulation_rate, pitch_mean, pitch_spread, hnr, "
                "length. Repeatable."
            ),
        ),
    ] = None,
    monte_carlo: Annotated[
        int, Option(min=2, metavar="RUNS", help="Runs for each condition.")
    ] = 250,
    length: Annotated[
        float, Option(min=1, max=30, metavar="SECONDS", help="Longer clips are cut to this.")
    ] = 10,
    pitch_range: Annotated[
        str | None,
        Option(
            metavar="LOW-HIGH", help="In hertz; the paper has 80-170. Default: each speaker's own."
        ),
    ] = None,
    recipe: RecipeName = None,
    seed: Seed = None,
    encoder: EncoderName = None,
    device: Device = "auto",
    cluster: Cluster = None,
    json: Json = False,
) -> None:
    """Find which acoustic features the model relies on."""
    from isogloss.report.probe import probe_tables, probe_verdicts

    try:
        low, _, high = (pitch_range or "").partition("-")
        range_hz = (float(low), float(high)) if pitch_range else None
    except ValueError as error:
        raise BadParameter("Give hertz, as in 80-170.", param_hint="--pitch-range") from error
    outcome = isogloss.probe(
        reading.read(corpus),
        recipe,
        target=target,
        features=features or (),
        monte_carlo=monte_carlo,
        length=length,
        pitch_range=range_hz,
        encoder=encoder,
        seed=seed,
        device=device,
        cluster=cluster,
        out=out,
    )
    if json:
        print_json(outcome.to_dict())
    else:
        for table in probe_tables(outcome):
            print_table(*table)
        say("\n".join(probe_verdicts(outcome)))
    remark(f"The report is {out / 'report.html'}")
