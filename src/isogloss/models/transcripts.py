"""Lets given text stand where speech does: in windows, each as long as it takes to say."""

import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from isogloss.audio.clip import Clip
from isogloss.audio.conditions import Meter
from isogloss.audio.inspection import Inspection
from isogloss.base.errors import Finding
from isogloss.encoders.cache import Entry
from isogloss.encoders.heard import Heard
from isogloss.models.ngrams import spelled

if TYPE_CHECKING:
    import pandas as pd

LETTERS_PER_S = 14
WINDOW_LETTERS = 420
NO_TEXT = "it has no text. Fill in its `text`, or remove the row."


def text_windows(text: str) -> list[Heard]:
    text = spelled(text).strip()
    parts = [text]
    if len(text) > WINDOW_LETTERS:  # evenly, so that no window is a stub
        width = len(text) // -(-len(text) // WINDOW_LETTERS) + 30
        parts = textwrap.wrap(text, width, break_on_hyphens=False)
    return [Heard(len(part) / LETTERS_PER_S, text=part) for part in parts if part]


def text_entries(texts: Iterable[str]) -> list[Entry]:
    nothing, silence = Clip(Path()), Meter().conditions()
    return [
        Entry(
            nothing, text, Inspection(silence, len(text) / LETTERS_PER_S), len(text_windows(text))
        )
        for text in texts
    ]


def text_findings(empty: pd.DataFrame) -> list[Finding]:
    from isogloss.corpus.corpus import ORIGIN

    return [Finding("no-text", f"{origin}: {NO_TEXT}") for origin in empty[ORIGIN]]
