"""Reads damaged copies of sample files: python scripts/fuzz.py ROUNDS FILE...

Anything but a corpus or an InputError is printed, as is a reading past the caps. It needs Unix.
"""

import random
import re
import resource
import signal
import sys
import tempfile
import traceback
import warnings
import zipfile
from collections import Counter
from io import BytesIO
from pathlib import Path

import isogloss
from isogloss.corpus.options import ReadOptions
from isogloss.corpus.sources import read_tables

MOST_S, MOST_BYTES = 10, 4 * 2**30
ODD = [b"", b"-1", b"0", b"nan", b"1e999", b"9" * 30, b'"', b"\0", b"\xff", b"\n", b"[]", b"null"]
rng = random.Random(0)


def damaged(content: bytes) -> bytes:
    if content.startswith(b"PK"):
        source, copy = zipfile.ZipFile(BytesIO(content)), BytesIO()
        with zipfile.ZipFile(copy, "w") as archive:
            for name in source.namelist():
                part = source.read(name)
                archive.writestr(name, damaged(part) if rng.random() < 0.2 else part)
        return copy.getvalue()
    pieces = re.split(
        rng.choice([rb"(\w+)", rb'("[^"]*")', rb"(<[^>]*>|\n)", rb"(?s)(.)"]), content
    )
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(pieces))
        pieces[at] = rng.choice([rng.choice(ODD), rng.choice(pieces), pieces[at][:200] * 50])
    return b"".join(pieces[: None if rng.random() < 0.9 else at])


def time_out(*_: object) -> None:
    raise TimeoutError


resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
signal.signal(signal.SIGALRM, time_out)
warnings.simplefilter("error")
outcomes = Counter[str]()
for sample in map(Path, sys.argv[2:]):
    for _ in range(int(sys.argv[1])):
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, sample.name)).write_bytes(damaged(sample.read_bytes()))
            signal.alarm(MOST_S)
            try:
                if path.suffix in (".kml", ".geojson"):
                    read_tables(path, ReadOptions())
                else:
                    is_table = path.suffix in (".csv", ".txt", ".xlsx", ".json", ".parquet")
                    isogloss.read_corpus(path, tiers=() if is_table else "*")
                outcomes["a corpus"] += 1
            except isogloss.InputError:
                outcomes["a clear error"] += 1
            except BaseException as error:  # a library in Rust may panic
                frames = traceback.extract_tb(error.__traceback__)
                ours = [frame for frame in frames if "isogloss" in frame.filename][-1]
                outcomes[f"{sample.name}: {error!r:.80} at {ours.filename}:{ours.lineno}"] += 1
            signal.alarm(0)
for outcome, count in outcomes.most_common():
    print(count, outcome)
