"""The page that every report is poured into."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

from isogloss.base.arrays import Array
from isogloss.base.errors import Finding, abridged
from isogloss.evaluation.verdicts import UNDERMINING
from isogloss.report.map import basemap_script
from isogloss.report.references import cited_in
from isogloss.report.tables import Table
from isogloss.report.templates import TEMPLATES


class Chart(NamedTuple):
    title: str
    note: str
    picture: Markup  # an SVG, or a map
    wide: bool = False

    @property
    def is_map(self) -> bool:
        return not self.picture.startswith("<svg")


class Section(NamedTuple):
    title: str
    scores: Table | None
    charts: list[Chart]
    tables: list[Table]
    note: str = ""


def render(
    name: str,
    about: str,
    verdicts: Sequence[str],
    protocol: str,
    findings: Sequence[Finding],
    sections: Sequence[Section],
    methods: str,
    positions: Array | None = None,
    template: str = "report.html",
    **more: Any,
) -> str:
    """`positions` are those that its maps show."""
    more.setdefault("has_voices", any(any(t.audio) for s in sections for t in s.tables))
    return TEMPLATES.get_template(template).render(
        **more,
        basemap=basemap_script(positions),
        references=cited_in(methods),
        name=name,
        about=about,
        verdicts=verdicts,
        protocol=protocol,
        sections=sections,
        methods=methods,
        warnings=abridged((finding for finding in findings if finding.kind in UNDERMINING), 3),
        notes=abridged(finding for finding in findings if finding.kind not in UNDERMINING),
    )
