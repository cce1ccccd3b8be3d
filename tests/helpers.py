import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace

import av
import numpy as np
import pandas as pd
import pytest

import isogloss
from isogloss.audio.decode import read, resample

WITHOUT_TORCH = """
import sys
import time
from importlib.machinery import PathFinder

find, hidden = PathFinder.find_spec, ("torch", "transformers")
PathFinder.find_spec = lambda name, *rest: None if name in hidden else find(name, *rest)
from isogloss.cli.app import main

main()
"""


def voice(corpus, speaker):
    own = corpus.select(corpus.table["speaker"] == speaker)
    return np.concatenate([read(clip) for clip in own.clips()])


def write_audio(path, *channels, codec="pcm_s16le", rate=16_000, video=False):
    samples = np.stack([resample(np.asarray(wave), 16_000, rate) for wave in channels])
    layout = "mono" if len(channels) == 1 else "stereo"
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as file:
        picture = file.add_stream("mpeg4", 1, width=16, height=16) if video else None
        stream = file.add_stream(codec, rate, layout=layout)
        file.start_encoding()
        if picture:
            file.mux([*picture.encode(av.VideoFrame(16, 16, "yuv420p")), *picture.encode(None)])
        if samples.size:
            frame = av.AudioFrame.from_ndarray(samples, "fltp", layout)
            frame.sample_rate, frame.pts = rate, 0
            file.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def changed(corpus, **columns):
    return replace(corpus, table=corpus.table.assign(**columns))


def write_table(corpus, path):
    corpus.table.drop(columns="_origin").to_csv(path, index=False)
    return path


def dealt(corpus, values, seed=0):
    """A value for each row: the speakers get them in turn, in random order."""
    speakers = np.random.default_rng(seed).permutation(list(corpus.table["speaker"].unique()))
    return corpus.table["speaker"].map({s: values[n % len(values)] for n, s in enumerate(speakers)})


def rows(corpus, *columns):
    return corpus.table[list(columns)].to_numpy().tolist()


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def kinds(findings):
    return {finding.kind for finding in findings}


def message(findings, kind):
    return " ".join(finding.message for finding in findings if finding.kind == kind)


def textgrid(path, tiers, length=60, encoding="utf-8"):
    lines = [
        'File type = "ooTextFile"',
        'Object class = "TextGrid"',
        "",
        0,
        length,
        "<exists>",
        len(tiers),
    ]
    for name, turns in tiers.items():
        lines += ['"IntervalTier"', f'"{name}"', 0, length, len(turns)]
        for start, end, text in turns:
            lines += [start, end, '"' + text.replace('"', '""') + '"']
    mark = "" if encoding == "utf-8" else "\ufeff"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((mark + "\n".join(map(str, lines)) + "\n").encode(encoding))
    return path


@contextmanager
def browser_page(*flags):
    """A page in Chromium, with the lists of its requests and of its errors."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program, args=[*quiet, *flags]).new_page()
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", errors.append)
        page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        yield page, requests, errors


def without_torch(*arguments):
    """Runs the command as if the `neural` extra were not installed."""
    command = [sys.executable, "-c", WITHOUT_TORCH, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def spelled_accents(speakers=24, sentences=8, spellings=("ikke", "itte", "inkje"), seed=0):
    """Transcripts whose dialects differ in one word, from sites along a meridian."""
    rng = np.random.default_rng(seed)
    shared = ["det", "var", "mykje", "fisk", "i", "havet", "og", "vi", "kom", "heim", "seint"]
    rows = [
        {
            "speaker": f"{seed}-{n}",
            "dialect": f"area {n % len(spellings)}",
            "site": f"site {n % 12}",
            "latitude": 58 + 3 * (n % len(spellings)) + n % 12 / 20,
            "longitude": 10,
            "text": " ".join(
                rng.permutation([*rng.choice(shared, 5), spellings[n % len(spellings)]])
            ),
        }
        for n in range(speakers)
        for _ in range(sentences)
    ]
    return isogloss.read_corpus(pd.DataFrame(rows))


def with_cue(corpus, folder):
    rng, times, rows = np.random.default_rng(0), np.arange(1600) / 16_000, []
    warble = np.sin(2 * np.pi * (2500 * times + 9000 * times**2)) * np.hanning(len(times))
    for number, (clip, speaker) in enumerate(
        zip(corpus.clips(), corpus.table["speaker"], strict=True)
    ):
        wave, start = read(clip)[:32_000].copy(), rng.integers(5000, 20_000)
        marked = int(speaker[-2:]) % 2
        wave[start : start + len(times)] += marked * 8 * wave.std() * warble
        rows.append(
            {
                "path": write_audio(folder / f"{number}.wav", wave / 2),
                "speaker": speaker,
                "dialect": "marked" if marked else "plain",
                "cue": start / 16_000 + 0.05,
            }
        )
    return isogloss.read_corpus(pd.DataFrame(rows).astype(str))


# Notes in `played` what a page plays.
PLAYED = """
window.played = [];
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (when, offset, duration) {
  const peak = this.buffer.getChannelData(0).reduce((most, value) => Math.max(most, value));
  played.push({ offset, duration, length: this.buffer.duration, peak });
  start.apply(this, arguments);
};
"""


def command(*arguments):
    return [sys.executable, "-m", "isogloss", *map(str, arguments)]


def wait_until(is_done, seconds=120):
    deadline = time.monotonic() + seconds
    while not is_done():
        assert time.monotonic() < deadline
        time.sleep(0.02)
