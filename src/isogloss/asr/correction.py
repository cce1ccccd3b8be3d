"""Replaces unsure words by like ones that a masked language model prefers."""

import threading
from collections.abc import Sequence
from copy import replace

import torch
from rapidfuzz.distance import Levenshtein
from transformers import AutoModelForMaskedLM, AutoTokenizer

from isogloss.asr.words import PUNCTUATION, Word
from isogloss.neural.transformers import pretrained, pretrained_model

UNSURE = 0.5
CONTEXT = 12  # words on each side
CANDIDATES = 50
ALIKE = 0.6  # the least share of the letters that a replacement keeps


class Corrector:
    def __init__(self, name: str) -> None:
        self._model = pretrained_model(AutoModelForMaskedLM, name).eval()
        self._tokenizer, self._lock = pretrained(AutoTokenizer, name), threading.Lock()

    def __call__(self, words: Sequence[Word]) -> list[Word]:
        texts, corrected = [word.text for word in words], list(words)
        for at, word in enumerate(words):
            if word.confidence < UNSURE and (bare := PUNCTUATION.sub("", word.text)):
                before, after = texts[max(at - CONTEXT, 0) : at], texts[at + 1 : at + 1 + CONTEXT]
                alike = (
                    guess
                    for guess in self._guesses([*before, self._tokenizer.mask_token, *after])
                    if Levenshtein.normalized_similarity(guess.lower(), bare.lower()) >= ALIKE
                )
                corrected[at] = replace(word, text=word.text.replace(bare, next(alike, bare)))
        return corrected

    def _guesses(self, context: list[str]) -> list[str]:
        """Whole words for the gap, the likeliest first."""
        with self._lock, torch.inference_mode():
            tokens = self._tokenizer(" ".join(context), truncation=True, return_tensors="pt")
            gaps = self._model(**tokens).logits[tokens.input_ids == self._tokenizer.mask_token_id]
            best = gaps[:1].topk(min(CANDIDATES, gaps.shape[1])).indices.ravel().tolist()
            guesses = [self._tokenizer.decode([token]).strip() for token in best]
        return [guess for guess in guesses if not guess.startswith(("##", "[", "<"))]
