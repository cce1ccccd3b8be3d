"""Saves transcripts beside one another, in the formats asked for."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from isogloss.asr.formats import WRITERS
from isogloss.asr.transcript import Transcript
from isogloss.base.errors import InputError
from isogloss.base.files import PathLike, relative, require_replaceable, whole_folder
from isogloss.base.names import as_list, distinct_stems
from isogloss.base.wording import listing
from isogloss.corpus.corpus import ORIGIN, Corpus
from isogloss.corpus.tables import write_csv

KIND = "set of transcripts"
FORMATS = (*WRITERS, "corpus")


def choose_formats(formats: str | Sequence[str], out: PathLike) -> list[str]:
    """Checks both, before the work starts."""
    names = [name.lower() for name in as_list(formats)]
    if unknown := set(names) - set(FORMATS):
        raise InputError(f"There is no format '{listing(unknown)}'. Use: {listing(FORMATS)}.")
    require_replaceable(Path(out), KIND)
    return names or ["text"]


def save_transcripts(
    transcripts: Iterable[Transcript],
    out: PathLike,
    formats: str | Sequence[str] = "text",
    corpus: Corpus | None = None,
) -> None:
    """A file of each format for each recording. `corpus` is the one that they were made from."""
    formats, transcripts = choose_formats(formats, out), list(transcripts)
    recordings: dict[str, list[Transcript]] = {}
    for transcript in (t for t in transcripts if t.status != "error"):
        recordings.setdefault(transcript.path, []).append(transcript)
    with whole_folder(Path(out), KIND) as draft:
        for stem, own in zip(distinct_stems(recordings), recordings.values(), strict=True):
            for suffix, write in (WRITERS[name] for name in formats if name in WRITERS):
                write(own, draft / f"{stem}{suffix}")
        if "corpus" in formats:
            write_csv(_table(transcripts, corpus, Path(out)), draft / "corpus.csv")


def _table(transcripts: Sequence[Transcript], corpus: Corpus | None, out: Path) -> pd.DataFrame:
    """Text that the corpus had is kept, as `reference`."""
    table = pd.DataFrame() if corpus is None else corpus.table.drop(columns=ORIGIN)
    if any(transcript.speaker for transcript in transcripts) or "speaker" in table:
        table = table.assign(speaker=[transcript.speaker or "" for transcript in transcripts])
    if corpus is None and any(transcript.clip.end_s for transcript in transcripts):
        table["start"], table["end"] = zip(
            *((t.clip.start_s, t.clip.end_s) for t in transcripts), strict=True
        )
    if "reference" not in table:
        table = table.rename(columns={"text": "reference"})
    paths = [relative(Path(transcript.path), out) for transcript in transcripts]
    return table.assign(path=paths, text=[transcript.text for transcript in transcripts])
