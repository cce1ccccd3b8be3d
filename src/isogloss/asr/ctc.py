"""wav2vec 2.0, HuBERT and WavLM by CTC, in ONNX Runtime."""

import json
from itertools import groupby
from pathlib import Path

import numpy as np

from isogloss.asr.words import Word
from isogloss.audio.mel import levelled
from isogloss.base.arrays import Array
from isogloss.base.checkpoint import Checkpoint
from isogloss.base.errors import InputError
from isogloss.base.runtime import open_session
from isogloss.encoders.wav2vec import Wav2VecFamily, Wav2VecGraph

GRAPH, SYMBOLS = "ctc.onnx", "symbols.json"
BLANK, SPACE = "", " "
STEP_S = 0.02
LONGEST_S = 30


def convert_ctc(checkpoint: Checkpoint, folder: Path, int8: bool) -> None:
    if "lm_head.weight" not in checkpoint:
        raise InputError(
            f"{checkpoint.name} has not learned to write. Teach it with `isogloss finetune`, or "
            "name a model that has, such as facebook/wav2vec2-base-960h."
        )
    (folder / SYMBOLS).write_text(json.dumps(read_symbols(checkpoint)))
    (folder / GRAPH).write_bytes(Wav2VecGraph(checkpoint, LONGEST_S, int8).recogniser())


def read_symbols(checkpoint: Checkpoint) -> list[str]:
    """What each output writes. A vocabulary of capitals alone is lowered, so as not to shout."""
    vocabulary = checkpoint.json("vocab.json")
    if not all(isinstance(number, int) for number in vocabulary.values()):
        raise InputError(
            f"{checkpoint.name} has a vocabulary for each of many languages. Name a model of one."
        )
    symbols = [BLANK] * checkpoint.config["vocab_size"]
    blank = checkpoint.config.get("pad_token_id")
    space = "<space>" if "<space>" in vocabulary else "|"  # Buckwalter needs | as a letter
    for symbol, number in vocabulary.items():
        special = number == blank or (len(symbol) > 2 and symbol[0] in "<[")
        if number < len(symbols):
            symbols[number] = (
                SPACE if symbol == space and number != blank else BLANK if special else symbol
            )
    return [s.lower() for s in symbols] if "".join(symbols).isupper() else symbols


class Ctc:
    def __init__(self, folder: Path) -> None:
        self._session = open_session((folder / GRAPH).read_bytes())
        self._symbols: list[str] = json.loads((folder / SYMBOLS).read_bytes())

    def symbols(self, wave: Array) -> list[Word]:
        """Letters or phones, and the spaces between words."""
        heard = Wav2VecFamily().front_end(levelled(wave), {})
        ((probabilities,),) = self._session.run(None, {"input": heard[None]})
        best = probabilities.argmax(axis=1)
        edges = np.flatnonzero(np.diff(best, prepend=-1, append=-1))
        peaks = np.maximum.reduceat(probabilities.max(axis=1), edges[:-1]).tolist()
        return [
            Word(self._symbols[best[start]], start * STEP_S, end * STEP_S, peak)
            for start, end, peak in zip(edges[:-1].tolist(), edges[1:].tolist(), peaks, strict=True)
            if self._symbols[best[start]] != BLANK
        ]

    def words(self, wave: Array) -> list[Word]:
        """A model of phones has no spaces, and each phone counts as a word."""
        symbols = self.symbols(wave)
        if SPACE not in self._symbols:
            return symbols
        runs = (list(run) for gap, run in groupby(symbols, lambda s: s.text == SPACE) if not gap)
        return [
            Word(
                "".join(letter.text for letter in run),
                run[0].start_s,
                run[-1].end_s,
                min(letter.confidence for letter in run),
            )
            for run in runs
        ]
