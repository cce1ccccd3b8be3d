"""Turns long interviews into a corpus of their informants' speech."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from isogloss.audio.clip import AudioError, Clip
from isogloss.audio.silero import silero_vad
from isogloss.audio.vad import Vad
from isogloss.base import spans
from isogloss.base.arrays import Array
from isogloss.base.errors import Finding, InputError, abridged
from isogloss.base.files import PathLike, whole_folder
from isogloss.base.progress import tell, track
from isogloss.base.threads import parallel
from isogloss.base.wording import listing
from isogloss.corpus.corpus import Corpus
from isogloss.corpus.reading import as_corpus, read_corpus
from isogloss.corpus.sources import Source
from isogloss.diarization.cleaning import parse_steps
from isogloss.diarization.cutting import Lengths
from isogloss.diarization.interviews import Interview, listen
from isogloss.diarization.output import write_cleaned, write_tables, write_turns
from isogloss.diarization.recordings import Recording, recordings_of
from isogloss.diarization.roles import assign_roles
from isogloss.diarization.speaker_embedding import WIDTH, speaker_embedding


@dataclass(frozen=True, eq=False)
class Prepared:
    corpus: Corpus
    recordings: pd.DataFrame  # a row for each speaker kept: the rule, and the seconds
    findings: list[Finding]
    left_out: int  # recordings


def prepare(
    corpus: Corpus | Source,
    out: PathLike,
    *,
    lengths: str | float | tuple[float, float] = (1, 10),
    interviewers: Sequence[PathLike] = (),
    voices: int | None = None,
    diarizer: str | None = None,
    clean: str | Sequence[str] = (),
) -> Prepared:
    """Write `out/corpus.csv`, and each recording's turns. The originals are never touched.

    The arguments mean what the options of `isogloss prepare` do.
    """
    corpus = as_corpus(corpus, interviews=True)
    out, limits, steps = Path(out), Lengths.parse(lengths), parse_steps(clean)
    recordings, vad = list(recordings_of(corpus)), silero_vad()
    if any(
        Path(path).resolve().is_relative_to(out.resolve())
        for path in {corpus.name, *corpus.table["path"]}
    ):
        raise InputError(f"{out} holds the corpus itself. Name a new folder.")
    samples = np.reshape([_sample(Path(path), vad) for path in interviewers], (-1, WIDTH))
    findings = tell(corpus.findings)

    with whole_folder(out, "prepared corpus") as draft:
        (draft / "turns").mkdir()

        def hear(recording: Recording) -> tuple[Recording, Interview] | Finding:
            try:
                clean_one = write_cleaned(recording, steps, draft)
                interview = listen(
                    clean_one.clip, vad, diarizer, 1 if recording.is_marked else voices
                )
            except AudioError as error:
                return Finding("unreadable", f"{recording.clip.audio}: {error}")
            if not interview.turns:
                return Finding(
                    "no-speech",
                    f"{recording.clip.audio}: no speech was found in it. Check the recording and "
                    "its channel.",
                )
            return clean_one, interview

        results = list(track(parallel(hear, recordings), "Listening", len(recordings), "recording"))
        failures = [result for result in results if isinstance(result, Finding)]
        heard = [result for result in results if not isinstance(result, Finding)]
        if not heard:
            raise InputError("\n".join(abridged(failures)))
        informants = [recording.rows["speaker"].iat[0] for recording, _ in heard]
        roles = assign_roles([interview.embeddings for _, interview in heard], informants, samples)
        written = [
            write_turns(*pair, role, limits, draft) for pair, role in zip(heard, roles, strict=True)
        ]
        speakers, clips = (
            pd.DataFrame([row for rows in side for row in rows])
            for side in zip(*written, strict=True)
        )
        if clips.empty:
            raise InputError(
                f"No stretch of speech lasts {limits.shortest_s:g} s. Allow shorter clips with "
                "--lengths."
            )
        write_tables(clips, speakers, draft)
    findings += tell([*failures, *_doubts(speakers)])
    table = read_corpus(out / "corpus.csv", no_speakers=not corpus.has_speakers)
    without_turns = sum(finding.kind == "no-turns" for finding in corpus.findings)
    return Prepared(table, speakers, findings, len(failures) + without_turns)


def _sample(path: Path, vad: Vad) -> Array:
    try:
        turns = listen(Clip(path), vad, None, 1).turns
    except AudioError as error:
        raise InputError(f"{path}: {error}") from error
    if not turns:
        raise InputError(
            f"{path}: no speech was found in it. Give ten seconds of the interviewer alone."
        )
    return speaker_embedding(Clip(path), spans.union(turns, 0.5))


def _doubts(speakers: pd.DataFrame) -> Iterator[Finding]:
    if len(guessed := speakers["recording"][speakers["rule"] == "talks-most"]):
        yield Finding(
            "informant-guessed",
            f"Whoever talks most was taken for the informant in: {listing(guessed)}. Check their "
            "TextGrids, or give a sample of the interviewer's voice with --interviewer.",
        )
    if len(
        crowded := speakers["recording"][
            (speakers["voices"] > 2) & (speakers["rule"] != "annotation")
        ]
    ):
        yield Finding(
            "many-voices",
            f"More than two voices were found, and one kept, in: {listing(crowded)}. If only two "
            "people speak, add `--voices 2`.",
        )
    if len(empty := speakers["recording"][speakers["kept_s"] == 0]):
        yield Finding(
            "no-clips", f"No stretch is long enough in: {listing(empty)}. Lower --lengths."
        )
