"""The commands that train a model, embed with it and serve it."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import isogloss
from isogloss.base.wording import counted
from isogloss.cli.options import (
    Adapt,
    Cluster,
    CorpusPath,
    Device,
    EncoderName,
    Json,
    ModelPath,
    Port,
    Reading,
    RecipeName,
    Seed,
    Targets,
    reads_corpus,
)
from isogloss.cli.output import fail_if_unreadable, print_json, remark, say

if TYPE_CHECKING:
    pass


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
