"""The formats, by suffix. A new one is a module with a function `read`, and a line here."""

import re
from importlib import import_module
from pathlib import Path
from typing import Any

# `read(path, options)` gives tiers. The first wins where a recording has several.
ANNOTATIONS = {
    ".textgrid": "praat",
    ".eaf": "elan",
    ".exb": "exmaralda",
    ".rttm": "rttm",
    ".trs": "transcriber",
    ".cha": "chat",
    ".flk": "folker",
    ".fln": "folker",
    ".tei": "tei",
    ".xml": "tei",
}
# `read(path, options)` gives a list of tables. A file with any other suffix is delimited text.
TABLES = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".tab"], "delimited"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods", ".numbers"], "workbook"),
    **dict.fromkeys([".json", ".jsonl", ".gz"], "manifest"),
    **dict.fromkeys([".kml", ".kmz"], "kml"),
    ".geojson": "geojson",
    ".parquet": "parquet",
    ".scp": "kaldi",
}
MOST_ANNOTATION_BYTES = 100_000_000


def format_module(name: str) -> Any:
    """Each is imported when first needed, since some load slowly."""
    return import_module(f"isogloss.corpus.formats.{name}")


def is_annotation(path: Path) -> bool:
    """An archive keeps much else in XML, so that must have TEI's utterances."""
    if path.suffix.lower() != ".xml" or not path.is_file():
        return path.suffix.lower() in ANNOTATIONS
    with path.open("rb") as file:
        content = file.read(MOST_ANNOTATION_BYTES).replace(b"\0", b"")
    return all(re.search(rb"<(\w+:)?%b[\s>]" % tag, content) for tag in (b"TEI", b"u"))
