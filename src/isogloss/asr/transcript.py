"""What was recognised in a clip."""

from dataclasses import dataclass, field
from typing import Any

import msgspec

from isogloss.asr.words import Word, joined
from isogloss.audio.clip import Clip
from isogloss.audio.inspection import Inspection

FUSED, CORRECTED = "fused", "corrected"
PAUSE_S, LINE_S, LINE_LETTERS = 0.6, 7, 84  # where a line of subtitles ends


@dataclass(frozen=True)
class Hypothesis:
    words: list[Word]
    took_s: float  # on one core


@dataclass(frozen=True)
class Transcript:
    """Times count from the start of the recording."""

    clip: Clip
    inspection: Inspection
    hypotheses: dict[str, Hypothesis] = field(default_factory=dict)  # the last one is the result
    speaker: str | None = None

    @property
    def path(self) -> str:
        return str(self.clip.audio)

    @property
    def status(self) -> str:
        return self.inspection.status

    @property
    def words(self) -> list[Word]:
        return list(self.hypotheses.values())[-1].words if self.hypotheses else []

    @property
    def text(self) -> str:
        return joined(self.words)

    def lines(self) -> list[Word]:
        """Phrases that end at a pause or a sentence's end, and fit on a screen."""
        lines: list[list[Word]] = []
        for word in self.words:
            line = lines[-1] if lines else None
            if (
                line
                and not line[-1].text.endswith((".", "?", "!", "。", "।"))
                and word.start_s - line[-1].end_s < PAUSE_S
                and word.end_s - line[0].start_s <= LINE_S
                and len(joined([*line, word])) <= LINE_LETTERS
            ):
                line.append(word)
            else:
                lines.append([word])
        return [
            Word(joined(line), line[0].start_s, line[-1].end_s, min(w.confidence for w in line))
            for line in lines
        ]

    def to_dict(self) -> dict[str, Any]:
        """As `isogloss transcribe --json` prints it."""
        span = {"start": self.clip.start_s, "end": self.clip.end_s} if self.clip.end_s else {}
        extras = {"speaker": self.speaker, "message": self.inspection.cause}
        return {
            "path": self.path,
            "text": self.text,
            "status": self.status,
            **span,
            **{key: value for key, value in extras.items() if value},
            "words": msgspec.to_builtins(self.words),
        }
