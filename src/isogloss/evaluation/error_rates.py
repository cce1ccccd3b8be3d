"""Scores transcripts against reference text."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from msgspec import Struct
from rapidfuzz.distance import Levenshtein

from isogloss.asr.words import comparable
from isogloss.base.arrays import Array
from isogloss.base.errors import Finding
from isogloss.evaluation.bootstrap import ALPHA, Bootstrap, holm
from isogloss.recipe.settings import Epoch, Training

KINDS = {"replace": "substitutions", "delete": "deletions", "insert": "insertions"}
UNITS = ("words", "characters")
COMMONEST = 10

type Scores = dict[str, Any]


class Tuned(Struct, frozen=True):
    """What `isogloss finetune --json` prints."""

    recogniser: str
    training: Training
    clips: int
    test_speakers: int
    epochs: list[Epoch]
    systems: dict[str, Scores]  # before, after, and after in int8
    findings: list[Finding]


class Edits:
    """How one system's texts differ from the references, clip by clip, in one unit."""

    def __init__(self, references: Sequence[Sequence[str]], texts: Sequence[Sequence[str]]) -> None:
        self.lengths = np.array([len(reference) for reference in references])
        self.counts = np.zeros((len(references), len(KINDS)))
        self._confused: list[list[tuple[str, str]]] = []
        for counts, said, written in zip(self.counts, references, texts, strict=True):
            edits = Levenshtein.editops(said, written)
            counts[:] = [sum(edit.tag == kind for edit in edits) for kind in KINDS]
            swaps = (edit for edit in edits if edit.tag == "replace")
            self._confused.append([(said[e.src_pos], written[e.dest_pos]) for e in swaps])

    def rates(self, rows: Array, bootstrap: Bootstrap) -> Array:
        errors, lengths = self.counts[rows].sum(axis=1), self.lengths[rows]
        return np.asarray(bootstrap.total(errors) / np.maximum(bootstrap.total(lengths), 1))

    def scores(self, rows: Array, bootstrap: Bootstrap) -> Scores:
        rates = self.rates(rows, bootstrap)
        pairs = Counter(pair for row in rows for pair in self._confused[row] if " " not in pair)
        return {
            "n": int(self.lengths[rows].sum()),
            "error_rate": float(rates[0]),
            "interval": bootstrap.interval(rates),
            **dict(
                zip(KINDS.values(), self.counts[rows].sum(axis=0).astype(int).tolist(), strict=True)
            ),
            "confusions": [
                {"said": said, "written": written, "count": count}
                for (said, written), count in pairs.most_common(COMMONEST)
            ],
        }


def score_texts(
    table: pd.DataFrame,
    systems: Mapping[str, Sequence[str]],
    by: Sequence[str] = (),
    *,
    keep_case: bool = False,
) -> tuple[dict[str, Scores], list[Scores]]:
    """Each system's scores, and a paired test of each two. Whole speakers are resampled."""

    def units(texts: Sequence[str]) -> dict[str, Sequence[Sequence[str]]]:
        words = [comparable(text, keep_case=keep_case) for text in texts]
        return {"words": words, "characters": [" ".join(one) for one in words]}

    references, speakers = units(list(table["text"])), table["speaker"].to_numpy()
    edits = {
        name: {unit: Edits(references[unit], own) for unit, own in units(texts).items()}
        for name, texts in systems.items()
    }

    def scores(name: str, rows: Array) -> Scores:
        bootstrap = Bootstrap(speakers[rows])
        return {"clips": len(rows)} | {u: edits[name][u].scores(rows, bootstrap) for u in UNITS}

    everything = np.arange(len(table))
    parts = {column: table.groupby(column).indices for column in by}
    scored = {
        name: scores(name, everything)
        | {"by": {c: {v: scores(name, rows) for v, rows in p.items()} for c, p in parts.items()}}
        for name in systems
    }
    bootstrap = Bootstrap(speakers)
    rates = {name: edits[name]["words"].rates(everything, bootstrap) for name in systems}
    differences = {(a, b): rates[b] - rates[a] for a, b in combinations(systems, 2)}
    adjusted = holm([bootstrap.p_value(one) for one in differences.values()]) if differences else []
    comparisons = [
        {
            "a": a,
            "b": b,
            "difference": float(difference[0]),
            "interval": bootstrap.interval(difference),
            "p_adjusted": p,
            "better": None if p >= ALPHA else a if difference[0] > 0 else b,
        }
        for ((a, b), difference), p in zip(differences.items(), adjusted, strict=True)
    ]
    return scored, comparisons
