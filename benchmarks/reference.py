"""Model-labelled times for the Sogndal interviews, whose transcripts say only who speaks.

Each transcript is aligned, letter by letter, with Whisper's timed words. A word counts as a
speaker's if most of its letters, and enough of its neighbours', are found in that speaker's line.
"""

import json
import re

import numpy as np
import pandas as pd
from rapidfuzz.distance import Levenshtein

import isogloss
from isogloss.base.cache import cache_folder

RECOGNISER = "openai/whisper-large-v3-turbo"
LETTER_S = 0.12  # Whisper counts a pause to the next word, so a word is no longer than its letters


def letters(text):
    return "".join(re.findall(r"[^\W\d_]", re.sub(r"<[^>]*>", "", text).lower()))


def timed_words(audio):
    path = cache_folder("references") / f"{audio.stem}.json"
    if not path.exists():
        (transcript,) = isogloss.transcribe(audio, RECOGNISER, language="no", beams=1)
        path.write_text(json.dumps(transcript.to_dict()))
    words = json.loads(path.read_text())["words"]
    return [word for word in words if letters(word["text"])]


def speakers_words(audio):
    """By speaker, their words' spans in seconds. `I` is the interviewer."""
    script = (audio.parents[1] / "transcripts" / f"{audio.stem}.txt").read_text("utf-8")
    lines = [(who, letters(text)) for who, text in re.findall(r"(?m)^\s*(\w+):(.*)", script)]
    owners = np.array([who for who, text in lines for _ in text])
    words = timed_words(audio)
    heard = [letters(word["text"]) for word in words]
    matched = np.full(sum(map(len, heard)), "", owners.dtype)
    said = "".join(text for _, text in lines)
    for at, own, size in Levenshtein.opcodes("".join(heard), said).as_matching_blocks():
        matched[at : at + size] = owners[own : own + size]
    spans, ends = {}, np.cumsum(list(map(len, heard)))
    for word, text, end in zip(words, heard, ends, strict=True):
        own, around = matched[end - len(text) : end], matched[max(end - 25, 0) : end + 20]
        names = set(own) - {""}
        if len(names) == 1 and (own != "").mean() > 0.5 and (around != "").mean() > 0.5:
            start_s = max(word["start_s"], word["end_s"] - LETTER_S * len(text))
            spans.setdefault(str(names.pop()), []).append((start_s, word["end_s"]))
    # A name that the sheet lacks is a slip of the transcriber's.
    sheet = pd.read_csv(audio.parents[1] / "informants.csv", dtype=str)
    names = [*sheet["speaker"][sheet["recording"] == audio.stem], "I"]
    return {who: np.reshape(spans.get(who, []), (-1, 2)) for who in names}
