"""The command that draws an atlas."""

from pathlib import Path
from typing import Annotated

from typer import Option

import isogloss
from isogloss.cli.options import (
    Cluster,
    CorpusPath,
    Device,
    EncoderName,
    Json,
    Language,
    Reading,
    RecipeName,
    Seed,
    reads_corpus,
)
from isogloss.cli.output import print_json, remark, say


@reads_corpus
def distances(
    reading: Reading,
    corpus: CorpusPath,
    out: Annotated[Path, Option(metavar="DIR", help="Where the atlas and its tables go.")],
    clusters: Annotated[
        int | None,
        Option(min=2, metavar="K", help="How many areas. Default: the clearest of 3 to 8."),
    ] = None,
    reference: Annotated[
        str | None,
        Option(metavar="COLUMN=VALUE", help="Also give each speaker's distance from this group."),
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Weigh this column against place. Repeatable."),
    ] = None,
    items: Annotated[
        Path | None,
        Option(metavar="FILE", help="The list or passage that each recording holds, to cut it by."),
    ] = None,
    language: Language = None,
    edit: Annotated[
        str,
        Option(metavar="plain|sounds", help="Count each changed sign alike, or by its features."),
    ] = "plain",
    smoothing: Annotated[
        float,
        Option(
            min=0, max=0.9, help="The weight of a speaker's nearest in sound, for recorded items."
        ),
    ] = 0.4,
    recipe: RecipeName = None,
    encoder: EncoderName = None,
    seed: Seed = None,
    device: Device = "auto",
    cluster: Cluster = None,
    json: Json = False,
) -> None:
    """Draw a dialect atlas from recordings, transcriptions or ready differences, without labels."""
    from isogloss.report.atlas import verdicts

    atlas = isogloss.distances(
        reading.read(corpus),
        recipe,
        clusters=clusters,
        reference=reference,
        by=by or (),
        items=items,
        language=language,
        edit=edit,
        smoothing=smoothing,
        encoder=encoder,
        seed=seed,
        device=device,
        cluster=cluster,
        out=out,
    )
    if json:
        print_json(atlas.summary | {"findings": atlas.findings})
    else:
        say("\n".join(verdicts(atlas)))
    if items:
        remark(
            f"Check the cuts in {out / 'textgrids'}. After correcting them, run `isogloss "
            "distances "
            f"{out / 'tapes.csv'}` into a new folder."
        )
    remark(f"The atlas is {out / 'report.html'}")
