"""What every reader is told, and where it leaves its findings."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from isogloss.base.errors import Finding, InputError

FAULT = "bad-row"  # the kind of finding that stops every command but `check`


@dataclass(frozen=True)
class ReadOptions:
    columns: Mapping[str, str] = field(default_factory=dict)  # from our names to the table's
    encoding: str | None = None  # of the files that are not in Unicode
    pattern: str | None = None
    findings: list[Finding] = field(default_factory=list)
    # Where asked for: each row of a table as it was written, by its origin.
    as_given: dict[str, dict[str, str]] | None = None
    outlines: list[Any] = field(default_factory=list)  # GeoJSON polygons around the sites

    def __post_init__(self) -> None:
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except (LookupError, ValueError) as error:
            raise InputError(
                f"'{self.encoding}' is no encoding. Name one such as windows-1250 or gbk."
            ) from error

    def note(self, kind: str, message: str) -> None:
        self.findings.append(Finding(kind, message))
