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
    Reading,
    RecipeName,
    reads_corpus,
)
from isogloss.cli.output import print_json, print_table, remark, say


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
