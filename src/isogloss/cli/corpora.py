"""The commands that look at a corpus."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import isogloss
from isogloss.base.errors import counted
from isogloss.cli.options import (
    CorpusPath,
    EncoderName,
    Json,
    Reading,
    RecipeName,
    Targets,
    reads_corpus,
)
from isogloss.cli.output import print_json, print_table, remark, say


@reads_corpus
def check(
    reading: Reading, corpus: CorpusPath, targets: Targets = None, json: Json = False
) -> None:
    """Say what is in a corpus, and what would mislead a model."""
    checked = isogloss.check(reading.read(corpus, strict=False), targets=targets)
    if json:
        print_json(checked)
    else:
        say(
            f"{counted(checked.clips, 'clip')}, {counted(checked.speakers, 'speaker')}, {checked.hours:.2f} hours"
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
    raise Exit(int(checked.is_faulty))


@reads_corpus
def distances(
    reading: Reading,
    corpus: CorpusPath,
    out: Annotated[Path, Option(metavar="DIR", help="Where the tables go.")],
    recipe: RecipeName = None,
    encoder: EncoderName = None,
) -> None:
    """Write speaker vectors and acoustic distances between sites, made without labels."""
    isogloss.distances(reading.read(corpus), recipe, encoder=encoder, out=out)
    remark(f"Wrote {', '.join(str(path) for path in sorted(out.glob('*.tsv')))}")
