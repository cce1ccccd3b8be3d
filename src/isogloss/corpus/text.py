"""Reads a file as text, within limits."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import chardet

from isogloss.base.errors import InputError
from isogloss.base.wording import listing
from isogloss.corpus.options import ReadOptions

MOST_ROWS = 1_000_000
MOST_BYTES = 500_000_000
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-32"]
CODE_PAGES = [*(f"cp{page}" for page in (*range(1250, 1258), 874, 932, 949)), "gb18030", "big5"]
# A few Western names look as much like Czech or Latvian, so another page must be far likelier.
PRIORS = {"cp1252": 8}
# Only these words tell encodings apart. Among a table's paths and numbers they would drown.
TELLING = re.compile(rb"(?<![A-Za-z])[A-Za-z]*+[\x80-\xff][\x41-\xff]*")


def read_bytes(path: Path, most_lines: int = MOST_BYTES) -> bytes:
    """A file past the limits is refused before it is held in memory."""
    size = lines = 0
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            while block := file.read(2**20):
                size += len(block)
                lines += max(block.count(b"\n"), block.count(b"\r"))
                if size > MOST_BYTES:
                    raise too_large(path)
                if lines > most_lines:
                    raise too_many_rows(path)
            file.seek(0)
            return file.read()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is damaged ({error}). Copy it again.") from error


def read_text(path: Path, options: ReadOptions, most_lines: int = MOST_BYTES) -> str:
    content = read_bytes(path, most_lines)
    words = list(dict.fromkeys(word[0] for word in islice(TELLING.finditer(content), 5000)))
    guesses = chardet.detect_all(
        b" ".join(words), True, include_encodings=UNICODE + CODE_PAGES, compat_names=False
    )
    ranked = [str(guess["encoding"]) for guess in guesses]
    odds = [PRIORS.get(str(guess["encoding"]), 1) * guess["confidence"] for guess in guesses]
    chosen = ranked[odds.index(max(odds))]
    encoding = chosen if words and chosen in UNICODE else options.encoding or chosen
    try:
        text = content.decode(encoding)
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"{path}, line {line}: the text is not in the encoding {encoding}. Save the file as "
            "UTF-8, or name its encoding with --encoding."
        ) from error
    if not options.encoding and chosen not in UNICODE and words:
        samples = listing((word[:30].decode(chosen, "ignore") for word in words[:5]), 5)
        options.note(
            "encoding",
            f"{path} is not UTF-8, and its encoding was guessed to be {chosen}, which gives: "
            f"{samples}. If that is garbled, name the right one, as in `--encoding "
            f"{next((other for other in ranked if other != chosen), 'cp1252')}`.",
        )
    return text.removeprefix("\ufeff")


def read_lines(path: Path, options: ReadOptions) -> Iterator[tuple[str, str]]:
    """The lines that are not blank, each after where it stands."""
    lines = enumerate(io.StringIO(read_text(path, options, MOST_ROWS), newline=None), 1)
    return ((f"{path}, line {number}", line.strip()) for number, line in lines if line.strip())


def too_large(source: object) -> InputError:
    return InputError(f"{source} holds more than {MOST_BYTES / 1e6:g} MB. Split it.")


def too_many_rows(source: object) -> InputError:
    return InputError(f"{source} has more than {MOST_ROWS:,} rows. Split it, or take a sample.")
