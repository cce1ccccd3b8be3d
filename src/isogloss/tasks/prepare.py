"""Turns long interviews into a corpus of their informants' speech."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from isogloss.audio.clip import Clip
from isogloss.audio.decode import AudioError
from isogloss.audio.silero import speech_detector
from isogloss.audio.speech import SpeechDetector
from isogloss.base.arrays import Array
from isogloss.base.errors import Finding, InputError, abridged
from isogloss.base.files import MANIFEST, PathLike, relative, whole_folder
from isogloss.base.progress import tell, track
from isogloss.base.threads import parallel
from isogloss.base.wording import listing
from isogloss.corpus.corpus import ORIGIN, Corpus
from isogloss.corpus.reading import as_corpus, read_corpus
from isogloss.corpus.sources import Source
from isogloss.corpus.tables import write_csv
from isogloss.speech import spans
from isogloss.speech.cleaning import cleaned, parse_steps
from isogloss.speech.cutting import Lengths
from isogloss.speech.interviews import Interview, listen
from isogloss.speech.roles import Roles, assign_roles
from isogloss.speech.voiceprints import WIDTH, voiceprint
from isogloss.speech.writing import write_flac, write_rttm, write_textgrid
from isogloss.tasks.recordings import (
    Recording,
    as_turns,
    found_speaker,
    marked_speakers,
    other_tiers,
)

Row = dict[str, Any]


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
    recordings, detector = list(_recordings(corpus)), speech_detector()
    if any(
        Path(path).resolve().is_relative_to(out.resolve())
        for path in {corpus.name, *corpus.table["path"]}
    ):
        raise InputError(f"{out} holds the corpus itself. Name a new folder.")
    samples = np.reshape([_sample(Path(path), detector) for path in interviewers], (-1, WIDTH))
    findings = tell(corpus.findings)

    with whole_folder(out, "prepared corpus") as draft:
        (draft / "turns").mkdir()

        def hear(recording: Recording) -> tuple[Recording, Interview] | Finding:
            try:
                clean_one = _cleaned(recording, steps, draft)
                interview = listen(
                    clean_one.clip, detector, diarizer, 1 if recording.is_marked else voices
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
        roles = assign_roles([interview.prints for _, interview in heard], informants, samples)
        written = [
            _write(*pair, role, limits, draft) for pair, role in zip(heard, roles, strict=True)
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
        write_csv(_filled(clips), draft / "corpus.csv")
        write_csv(
            _filled(speakers.drop(columns=["voices", "speech_s", "kept_s"])),
            draft / "recordings.csv",
        )
    findings += tell([*failures, *_doubts(speakers)])
    table = read_corpus(out / "corpus.csv", no_speakers=not corpus.has_speakers)
    without_turns = sum(finding.kind == "no-turns" for finding in corpus.findings)
    return Prepared(table, speakers, findings, len(failures) + without_turns)


def _recordings(corpus: Corpus) -> Iterator[Recording]:
    clips, taken = corpus.clips(), Counter[str]()
    table = corpus.table.assign(
        end=corpus.table.get("end", np.nan),
        start=corpus.table.get("start", np.nan),
        text=corpus.table.get("text", ""),
    )
    if not corpus.has_speakers:  # made-up ids must not pass for real ones in the new table
        table["speaker"] = table["speaker"].mask(table["speaker"] == table[ORIGIN], "")
    for rows in table.groupby(
        [c for c in ("path", "channel") if c in table], sort=False, dropna=False
    ).indices.values():
        clip, own = replace(clips[rows[0]], start_s=0.0, end_s=None), table.iloc[rows]
        if own["end"].isna().all() and (len(own) > 1 or own["start"].gt(0).any()):
            raise InputError(
                f"{own[ORIGIN].iat[-1]}: {clip.audio} is listed twice, or with a start and no end. "
                "List a recording once, or give its rows a start and an end."
            )
        name = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", Path(own["path"].iat[0]).stem)
        while taken[name.casefold()]:
            taken[name.casefold()] += 1
            name = f"{name}-{taken[name.casefold()]}"
        taken[name.casefold()] = 1
        yield Recording(name, clip, own)


def _sample(path: Path, detector: SpeechDetector) -> Array:
    try:
        turns = listen(Clip(path), detector, None, 1).turns
    except AudioError as error:
        raise InputError(f"{path}: {error}") from error
    if not turns:
        raise InputError(
            f"{path}: no speech was found in it. Give ten seconds of the interviewer alone."
        )
    return voiceprint(Clip(path), spans.union(turns, 0.5))


def _cleaned(recording: Recording, steps: Sequence[str], draft: Path) -> Recording:
    """Audio is written only when its sound changes."""
    had = parse_steps(recording.rows.get("cleaning", ()))
    source, missing = Path(str(recording.clip.audio)), set(steps) - set(had)
    if not missing and not (had and (source.parent.parent / MANIFEST).exists()):
        return recording
    path = draft / "audio" / f"{recording.name}.flac"
    path.parent.mkdir(exist_ok=True)
    write_flac(cleaned(recording.clip, missing), path)  # an earlier output may be replaced
    return Recording(
        recording.name,
        Clip(path),
        recording.rows.assign(cleaning=" ".join(parse_steps([*had, *steps]))),
    )


def _write(
    recording: Recording, interview: Interview, roles: Roles, lengths: Lengths, draft: Path
) -> tuple[list[Row], list[Row]]:
    """Write the recording's turns. Gives a row for each speaker kept, and for each clip."""
    if recording.is_marked:
        speakers = marked_speakers(recording, interview.duration_s)
        everyone = {speaker.tier or "speaker": speaker.stretches for speaker in speakers}
    else:
        informant, everyone = found_speaker(recording, interview, roles)
        speakers = [informant]
    tiers = {speaker.tier or "speaker": speaker.turns for speaker in speakers}
    tiers = tiers | other_tiers(recording, tiers) if recording.is_marked else tiers
    tiers |= {name: as_turns(own) for name, own in everyone.items() if name not in tiers}
    annotation = f"turns/{recording.name}.TextGrid"
    write_textgrid(tiers, interview.duration_s, draft / annotation)
    write_rttm(everyone, draft / f"turns/{recording.name}.rttm")

    source = {
        "path": relative(Path(str(recording.clip.audio)), draft),
        "channel": recording.clip.channel,
    }
    speaker_rows, clip_rows = [], []
    for speaker in speakers:
        clips, labels = (
            speaker.clips(interview.loudness, lengths),
            {"recording": recording.name, **speaker.labels},
        )
        clip_rows += [
            {**source, "start": start, "end": end, **labels, "text": text}
            for start, end, text in clips
        ]
        sizes = {
            "voices": len(everyone),
            "speech_s": spans.seconds(speaker.stretches),
            "kept_s": sum(end - start for start, end, _ in clips),
        }
        speaker_rows.append(
            {
                **source,
                "annotation": annotation,
                "tier": speaker.tier or "speaker",
                "rule": speaker.rule,
                **labels,
                **sizes,
            }
        )
    return speaker_rows, clip_rows


def _filled(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[:, (table.notna() & (table != "")).any()]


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
