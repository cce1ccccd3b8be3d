"""The page on which a person checks `prepare` by ear."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from isogloss.audio.clip import AudioError, Clip
from isogloss.audio.decode import read
from isogloss.base import spans
from isogloss.base.arrays import Array
from isogloss.base.errors import Finding, abridged
from isogloss.base.threads import parallel
from isogloss.base.wording import spoken_time
from isogloss.corpus.corpus import TOGETHER
from isogloss.diarization.doubts import DOUBTS, doubts_about
from isogloss.diarization.roles import reason
from isogloss.diarization.speakers import Cut
from isogloss.report.sound import mp3
from isogloss.report.templates import TEMPLATES

SAMPLES, SAMPLE_S, BIT_RATE = 3, 3.5, 32_000
MOST_PLAYED = 300  # recordings, which make a page of about 50 MB
WIDTH = 1000  # of a timeline, in steps


def render_interviews(cuts: Sequence[Cut], out: Path, findings: Sequence[Finding]) -> str:
    doubts = {cut: doubts_about(cut) for cut in cuts}
    ranked = sorted(cuts, key=lambda cut: [kind not in doubts[cut] for kind in DOUBTS])
    views = parallel(lambda item: _view(item[1], item[0] < MOST_PLAYED), enumerate(ranked))
    kept = [clips for cut in cuts for speaker, clips in cut.clips.items() if speaker.is_kept]
    return TEMPLATES.get_template("interviews.html").render(
        name="Who speaks when",
        out=out.as_posix(),
        recordings=[
            view | {"doubts": [DOUBTS[kind] for kind in doubts[cut]]}
            for cut, view in zip(ranked, views, strict=True)
        ],
        informants=len(kept),
        kept=spoken_time(sum(end - start for clips in kept for start, end, _ in clips)),
        doubtful=sum(map(bool, doubts.values())),
        notes=abridged(findings),
        most_played=MOST_PLAYED,
    )


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return (
        f"{minutes}:{rest:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
    )


def _view(cut: Cut, plays: bool) -> dict[str, Any]:
    voices = [
        {
            "tier": speaker.tier,
            "speaker": speaker.labels["speaker"],
            "role": speaker.role.name,
            "reason": reason(speaker.role),
            "minutes": spans.seconds(speaker.stretches) / 60,
            "kept": sum(end - start for start, end, _ in clips) / 60,
            "speech": _bars(speaker.speech, cut.duration_s),
            "clips": _bars(np.reshape([clip[:2] for clip in clips], (-1, 2)), cut.duration_s),
            "samples": list(_samples(cut.recording.clip, speaker.stretches)) if plays else [],
        }
        for speaker, clips in cut.clips.items()
    ]
    sheet = cut.recording.sheet.drop(columns=["recording", "cleaning", TOGETHER], errors="ignore")
    people = sheet.set_index("speaker").iterrows() if cut.is_open else ()
    return {
        "name": cut.recording.name,
        "voices": voices,
        "marks": [_clock(cut.duration_s * part / 4) for part in range(5)],
        "sheet": {
            name: ", ".join(str(cell) for cell in row if pd.notna(cell) and cell != "")
            for name, row in people
        },
    }


def _bars(stretches: Array, duration_s: float) -> str:
    """An SVG path, with no more detail than a screen shows."""
    steps = spans.union([stretches * WIDTH / max(duration_s, 1e-3)], 0.3)
    return "".join(f"M{start:.1f} 5h{end - start:.1f}" for start, end in steps.tolist())


def _samples(clip: Clip, stretches: Array) -> Iterator[tuple[str, str]]:
    """Early, midway and late, so that one hears if a voice is really two people."""
    for part in filter(len, np.array_split(stretches, SAMPLES)):
        start, end = part[np.diff(part).argmax()].tolist()
        start = max(start, (start + end - SAMPLE_S) / 2)
        try:
            wave = read(replace(clip, start_s=start, end_s=min(start + SAMPLE_S, end)))
        except AudioError:  # the rest of the page is worth more than one sample
            continue
        if len(wave):
            yield _clock(start), mp3(wave, BIT_RATE)
