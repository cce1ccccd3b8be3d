"""Whisper on CTranslate2, which on a CPU takes its states from a faster encoder."""

import json
import zlib
from copy import replace
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2 import StorageView, get_supported_compute_types
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer

from isogloss.asr.padded_encoder import ENCODER, HEARD_S, PaddedEncoder
from isogloss.asr.prompt import PROMPT, Prompt
from isogloss.asr.words import UNSPACED, Word
from isogloss.audio.clip import RATE
from isogloss.audio.mel import HOP, log_mel
from isogloss.audio.vad import quietest_moment
from isogloss.base.arrays import Array
from isogloss.base.errors import InputError
from isogloss.base.threads import CORES
from isogloss.base.wording import listing

MOST_TOKENS = 220  # CTranslate2 stops at half of Whisper's 448
TOKENS_PER_S = 45  # Telugu, byte by byte, stays under this
REPETITIVE = 2.4  # tokens that compress by more are a loop
SHORTEST_SPLIT_S = 4
EARLY_S = 0.08  # its attention leaves a word so much before the word ends


class Whisper:
    def __init__(
        self, folder: Path, language: str | None, beams: int, int8: bool, device: str
    ) -> None:
        # One thread a window: decoding is too fine-grained to share among cores.
        self._model = WhisperModel(
            str(folder),
            device,
            compute_type=_compute_type(device, int8),
            cpu_threads=1,
            num_workers=min(CORES, 4) if device == "cuda" else CORES,
        )
        has_encoder = device == "cpu" and (folder / ENCODER).is_file()
        self._encoder = PaddedEncoder(folder) if has_encoder else None
        path, known = folder / PROMPT, self._model.supported_languages
        own = Prompt(*json.loads(path.read_bytes())) if path.is_file() else Prompt()
        self._language, self._task, self._beams = language or own.language, own.task, beams
        if language and language not in known:
            raise InputError(
                f"This Whisper has no language '{language}'. Use one of: {listing(known, 120)}."
            )

    def _heard(self, wave: Array) -> tuple[Any, Tokenizer]:
        model, padded = self._model, np.pad(wave, (0, HEARD_S * RATE - len(wave)))
        mel = log_mel(padded, model.model.n_mels)
        if self._encoder:
            encoded = StorageView.from_array(self._encoder(mel, len(wave) // HOP // 2))
        else:
            encoded = model.encode(np.ascontiguousarray(mel.T))
        language = self._language
        if not language and model.model.is_multilingual:
            language = model.model.detect_language(encoded)[0][0][0].strip("<|>")
        return encoded, Tokenizer(
            model.hf_tokenizer, model.model.is_multilingual, self._task, language
        )

    def aligned(self, wave: Array, text: str) -> list[Word]:
        """The words of this text with their times, or none if it is too long for Whisper."""
        encoded, tokenizer = self._heard(wave)
        tokens = tokenizer.encode(f" {text}")
        return self._timed(
            wave, encoded, tokenizer, tokens if len(tokens) < 2 * MOST_TOKENS else []
        )

    def words(self, wave: Array) -> list[Word]:
        encoded, tokenizer = self._heard(wave)
        most = min(10 + int(TOKENS_PER_S * len(wave) / RATE), MOST_TOKENS)
        tokens = self._decode(encoded, tokenizer, most, self._beams)
        if _loops(tokens):
            tokens = self._decode(encoded, tokenizer, most, 1, no_repeat_ngram_size=6)
        elif len(tokens) >= MOST_TOKENS - 1 and len(wave) > SHORTEST_SPLIT_S * RATE:
            return self._in_halves(wave)  # the text was cut off
        return self._timed(wave, encoded, tokenizer, tokens)

    def _timed(
        self, wave: Array, encoded: Any, tokenizer: Tokenizer, tokens: list[int]
    ) -> list[Word]:
        if not tokens:
            return []
        frames = max(len(wave) // HOP, 16)
        (pieces,) = self._model.find_alignment(tokenizer, [tokens], encoded, frames)
        return _gathered(pieces, len(wave) / RATE)

    def _decode(
        self, encoded: Any, tokenizer: Tokenizer, most: int, beams: int, **more: int
    ) -> list[int]:
        (result,) = self._model.model.generate(
            encoded,
            [[*tokenizer.sot_sequence, tokenizer.no_timestamps]],
            beam_size=beams,
            max_length=2 * most,
            **more,
        )
        return [token for token in result.sequences_ids[0] if token < tokenizer.eot]

    def _in_halves(self, wave: Array) -> list[Word]:
        cut = quietest_moment(wave, len(wave) // 3, 2 * len(wave) // 3)
        later = (
            replace(word, start_s=word.start_s + cut / RATE, end_s=word.end_s + cut / RATE)
            for word in self.words(wave[cut:])
        )
        return [*self.words(wave[:cut]), *later]


def _compute_type(device: str, int8: bool) -> str:
    return "int8" if int8 and "int8" in get_supported_compute_types(device) else "float32"


def _loops(tokens: list[int]) -> bool:
    """By tokens and not by bytes, since three-byte scripts compress well without any loop."""
    ranks = np.unique(tokens, return_inverse=True)[1].astype(np.uint8).tobytes()
    return len(ranks) > REPETITIVE * len(zlib.compress(ranks))


def _gathered(pieces: list[dict[str, Any]], length_s: float) -> list[Word]:
    """Punctuation comes in pieces of its own, and joins its word."""
    words: list[Word] = []
    for piece in pieces:
        text = piece["word"]
        start, end = (min(piece[edge] + EARLY_S, length_s) for edge in ("start", "end"))
        if words and not text.startswith(" ") and not UNSPACED.match(text):
            end = end if any(map(str.isalnum, text)) else words[-1].end_s
            words[-1] = replace(words[-1], text=words[-1].text + text, end_s=float(end))
        elif text.strip():
            words.append(Word(text.strip(), float(start), float(end), float(piece["probability"])))
    return words
