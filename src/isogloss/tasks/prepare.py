"""Turns long interviews into a corpus of their informants' speech."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from isogloss.audio.clip import AudioError
from isogloss.base.arrays import Array
from isogloss.base.cache import trim_cache
from isogloss.base.errors import Finding, InputError, abridged
from isogloss.base.files import PathLike, Paths, whole_folder
from isogloss.base.progress import tell, track
from isogloss.base.threads import parallel
from isogloss.corpus.corpus import Corpus
from isogloss.corpus.reading import as_corpus, read_corpus
from isogloss.corpus.roles import INFORMANT
from isogloss.corpus.sources import Source
from isogloss.corpus.voice_table import SHEET
from isogloss.diarization.cleaning import parse_steps
from isogloss.diarization.counting import counts_to_try
from isogloss.diarization.cutting import Lengths
from isogloss.diarization.diarizer import SILENCE, Diarization, diarizations
from isogloss.diarization.doubts import doubt_findings
from isogloss.diarization.interviews import sample_embeddings, settle
from isogloss.diarization.listening import CACHE, Scan, listen, speech_in
from isogloss.diarization.output import write_cleaned, write_prepared
from isogloss.diarization.pyannote import diarize_with
from isogloss.diarization.recordings import Recording, recordings_of
from isogloss.diarization.speaker_embedding import speaker_embedding
from isogloss.diarization.speakers import Cut, found_speakers, marked_speakers
from isogloss.report.interviews import render_interviews
from isogloss.report.templates import write_report

MOST_PEOPLE = 20


@dataclass(frozen=True, eq=False)
class Prepared:
    corpus: Corpus
    voices: pd.DataFrame  # a row for each: its role, the rule, and the seconds
    findings: list[Finding]
    left_out: int  # recordings

    @property
    def recordings(self) -> pd.DataFrame:
        """The voices that are kept."""
        return self.voices[self.voices["role"] == INFORMANT].reset_index(drop=True)


class Diarized(NamedTuple):
    recording: Recording
    scan: Scan
    informants: int | None  # as stated
    options: list[Diarization]


def prepare(
    corpus: Corpus | Source,
    out: PathLike,
    *,
    lengths: str | float | tuple[float, float] = (1, 10),
    interviewers: Paths = (),
    informants: int | None = None,
    voices: int | None = None,
    diarizer: str | None = None,
    clean: str | Sequence[str] = (),
) -> Prepared:
    """Write `out/corpus.csv`, each recording's turns and a report. The originals are never touched.

    The arguments mean what the options of `isogloss prepare` do.
    """
    corpus = as_corpus(corpus, interviews=True)
    out, limits, steps = Path(out), Lengths.parse(lengths), parse_steps(clean)
    _require_sense(corpus, out, informants, voices)
    recordings, samples = list(recordings_of(corpus)), sample_embeddings(interviewers)
    findings = tell(corpus.findings)

    with whole_folder(out, "prepared corpus") as draft:
        diarize = partial(_diarize, steps, draft, diarizer, informants, voices)
        results = list(
            track(parallel(diarize, recordings), "Listening", len(recordings), "recording")
        )
        trim_cache(CACHE)
        failures = [result for result in results if isinstance(result, Finding)]
        if not (heard := [result for result in results if not isinstance(result, Finding)]):
            raise InputError("\n".join(abridged(failures)))
        cuts = list(_cut(heard, samples, limits))
        if not any(clips for cut in cuts for clips in cut.clips.values()):
            raise InputError(
                f"No stretch of speech lasts {limits.shortest_s:g} s. Allow shorter clips with "
                "--lengths."
            )
        if "rule" in corpus.table and (sheet := Path(corpus.name).with_name(SHEET)).is_file():
            shutil.copyfile(sheet, draft / SHEET)
        table = write_prepared(cuts, draft, out)
        flaws = [
            Finding("flawed-audio", f"{h.recording.name}: {h.scan.note}")
            for h in heard
            if h.scan.note
        ]
        page = render_interviews(cuts, out, [*failures, *flaws, *findings])
        write_report(page, draft, out)
    findings += tell([*failures, *flaws, *doubt_findings(cuts)])
    prepared = read_corpus(out / "corpus.csv", no_speakers=not corpus.has_speakers)
    without_turns = sum(finding.kind == "no-turns" for finding in corpus.findings)
    return Prepared(prepared, table, findings, len(failures) + without_turns)


def _require_sense(corpus: Corpus, out: Path, informants: int | None, voices: int | None) -> None:
    paths = {corpus.name, *corpus.table.get("path", ())}
    if any(Path(path).resolve().is_relative_to(out.resolve()) for path in paths):
        raise InputError(f"{out} holds the corpus itself. Name a new folder.")
    if not all(count is None or 1 <= count <= MOST_PEOPLE for count in (informants, voices)):
        raise InputError(f"Give a number of voices or informants from 1 to {MOST_PEOPLE}.")
    if informants and voices and informants > voices:
        raise InputError(f"{informants} informants need as many voices. Raise or drop --voices.")


def _diarize(
    steps: Sequence[str],
    draft: Path,
    diarizer: str | None,
    informants: int | None,
    voices: int | None,
    recording: Recording,
) -> Diarized | Finding:
    name, informants = recording.clip.audio, len(recording.people) or informants
    try:
        recording = write_cleaned(recording, steps, draft)
        clip = recording.clip
        scan, cells = listen(clip, not (recording.is_marked or diarizer or voices == 1))
        if recording.is_marked:
            return Diarized(recording, scan, None, [SILENCE])
        if voices == 1:
            speech = speech_in(clip)
            whole = Diarization([speech], speaker_embedding(clip, speech)[None])
            options = [whole if len(speech) else SILENCE]
        elif diarizer:
            options = [diarize_with(diarizer, clip, voices)]
        else:
            options = diarizations(cells, counts_to_try(voices, informants))
    except AudioError as error:
        return Finding("unreadable", f"{name}: {error}")
    if not options[0]:
        message = f"{name}: no speech was found in it. Check the recording and its channel."
        return Finding("no-speech", message)
    return Diarized(recording, scan, informants, options)


def _cut(heard: Sequence[Diarized], samples: Array, lengths: Lengths) -> Iterator[Cut]:
    stated, people = [h.informants for h in heard], [h.recording.people for h in heard]
    interviews = settle([h.options for h in heard], stated, people, samples)
    for (recording, scan, informants, _), interview in zip(heard, interviews, strict=True):
        speakers = (
            marked_speakers(recording, scan.duration_s)
            if recording.is_marked
            else found_speakers(recording, interview)
        )
        clips = {s: list(s.clips(scan.loudness, lengths)) if s.is_kept else [] for s in speakers}
        yield Cut(recording, scan.duration_s, clips, informants, interview.voices.likeness)
