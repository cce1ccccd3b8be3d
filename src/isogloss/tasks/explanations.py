"""Saves an explanation: its page, its tables, and tiers for Praat."""

from collections.abc import Sequence
from pathlib import Path

from isogloss.analysis.explainer import Explained
from isogloss.analysis.explanation import Explanation
from isogloss.base.errors import Finding
from isogloss.base.files import whole_folder, write_json
from isogloss.base.names import distinct_stems
from isogloss.base.progress import tell
from isogloss.corpus.annotations import Turn
from isogloss.corpus.tables import write_csv
from isogloss.recognition.words import Word
from isogloss.recognition.writing import in_a_row
from isogloss.speech.writing import write_textgrid

KIND = "explanation"


def save_explanation(explanation: Explanation, folder: Path) -> None:
    from isogloss.report.explanation import render_explanation

    recordings: dict[str, list[Explained]] = {}
    for clip in (clip for clip in explanation.clips if clip.peaks):
        recordings.setdefault(str(clip.prediction.path), []).append(clip)
    with whole_folder(folder, KIND) as draft:
        (draft / "report.html").write_text(render_explanation(explanation), "utf-8")
        write_csv(explanation.peaks, draft / "peaks.csv")
        write_csv(explanation.markers, draft / "markers.csv")
        write_json(
            explanation.summary() | {"clips": [c.to_dict() for c in explanation.clips]},
            draft / "explanation.json",
        )
        for stem, clips in zip(distinct_stems(recordings), recordings.values(), strict=True):
            (draft / "textgrids").mkdir(exist_ok=True)
            _write_tiers(clips, draft / "textgrids" / f"{stem}.TextGrid")
    if recordings:
        message = (
            f"{folder / 'report.html'} holds people's voices. Share it only as you would the "
            "recordings."
        )
        tell([Finding("voices", message)])


def _write_tiers(clips: Sequence[Explained], path: Path) -> None:
    peaks = [
        Word(
            f"{rank}: {peak.sound} ({clip.answer})",
            max(peak.time_s - 0.05, 0),
            peak.time_s + 0.05,
            1,
        )
        for clip in clips
        for rank, peak in enumerate(clip.peaks, 1)
    ]
    sounds = [Word(t.text, t.start_s, t.end_s, 1) for clip in clips for t in clip.sounds.turns]
    tiers: dict[str, list[Turn]] = {
        "peaks": in_a_row(peaks),
        f"{clips[0].sounds.kind}s": in_a_row(sounds),
    }
    write_textgrid(tiers, max(c.clip.start_s + c.duration_s for c in clips if c.clip), path)
