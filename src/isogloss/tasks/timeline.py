"""Says how the answer changes along recordings."""

import math
from itertools import pairwise
from pathlib import Path

import pandas as pd

from isogloss.base.errors import InputError
from isogloss.base.files import PathLike, whole_path
from isogloss.base.progress import track
from isogloss.base.threads import parallel
from isogloss.corpus.annotations import Turn
from isogloss.corpus.corpus import Corpus
from isogloss.corpus.given import Given, sort_out
from isogloss.diarization.writing import write_textgrid
from isogloss.heads.familiarity import MIN_FAMILIARITY
from isogloss.model import timeline as cutting
from isogloss.model.model import Model, load
from isogloss.model.prediction import PredictOptions, Prior
from isogloss.model.rows import as_row
from isogloss.tasks.answer_files import SEPARATORS, note_as_ours, require_new_file, write_rows

TEXTGRID = ".textgrid"


def timeline(
    model: Model | PathLike,
    audio: Given,
    *,
    channel: int | str | None = None,
    prior: Prior | None = None,
    min_confidence: float = 0.0,
    min_familiarity: float = MIN_FAMILIARITY,
    out: PathLike | None = None,
) -> pd.DataFrame:
    """A row for each span of each recording, with its `start`, its `end` and its answers."""
    path = None if out is None else Path(out)
    if path:
        require_new_file(path, [*SEPARATORS, TEXTGRID])
    model = model if isinstance(model, Model) else load(model)
    options = PredictOptions.of(model.labels, prior, min_confidence, min_familiarity)
    parts = sort_out(audio, channel, no_speakers=True)
    clips = [
        clip for part in parts for clip in (part.clips() if isinstance(part, Corpus) else part)
    ]
    is_grid = path is not None and path.suffix.lower() == TEXTGRID
    if not clips:
        raise InputError("There is no recording. Name a file, a folder or a corpus.")
    if is_grid and len({clip.audio for clip in clips}) > 1:
        raise InputError("A TextGrid describes one recording. Name one, or write a .csv file.")
    ordered = sorted(clips, key=lambda clip: clip.start_s)
    if is_grid and any((a.end_s or math.inf) > b.start_s for a, b in pairwise(ordered)):
        raise InputError(
            "Some clips overlap, which a TextGrid's tier cannot show. Name the recording itself, "
            "or write a .csv file."
        )
    found = parallel(lambda clip: cutting.timeline(model, clip, options), clips)
    spans = [span for own in track(found, "Listening", len(clips)) for span in own]
    places = [{"path": s.prediction.path, "start": s.start_s, "end": s.end_s} for s in spans]
    rows = [as_row(model, span.prediction) for span in spans]
    if path and is_grid:
        tiers = {
            name: [
                Turn(s.start_s, s.end_s, row[name] or f"({row['status']})")
                for s, row in zip(spans, rows, strict=True)
            ]
            for name in [*model.labels, *["place"] * bool(model.places)]
        }
        with whole_path(path) as draft:
            write_textgrid(tiers, 0.01, draft)
        note_as_ours(path)
    elif path:
        write_rows(places, rows, list(rows[0]), path)
    return pd.DataFrame([place | row for place, row in zip(places, rows, strict=True)])
