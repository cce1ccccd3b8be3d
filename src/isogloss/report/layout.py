"""The page that every report is poured into."""

from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup

from isogloss.base.errors import Finding, abridged
from isogloss.evaluation.verdicts import UNDERMINING
from isogloss.report.tables import Table
from isogloss.report.templates import TEMPLATES


class Chart(NamedTuple):
    title: str
    note: str
    svg: Markup
    wide: bool = False


class Section(NamedTuple):
    title: str
    scores: Table | None
    charts: list[Chart]
    tables: list[Table]


def render(
    name: str,
    about: str,
    verdicts: Sequence[str],
    protocol: str,
    findings: Sequence[Finding],
    sections: Sequence[Section],
    methods: str,
) -> str:
    return TEMPLATES.get_template("report.html").render(
        name=name,
        about=about,
        verdicts=verdicts,
        protocol=protocol,
        sections=sections,
        methods=methods,
        warnings=abridged((finding for finding in findings if finding.kind in UNDERMINING), 3),
        notes=abridged(finding for finding in findings if finding.kind not in UNDERMINING),
    )
