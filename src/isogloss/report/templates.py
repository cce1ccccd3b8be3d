"""The pages' templates. Users' text stays text in them."""

import re
from pathlib import Path

import jinja2

from isogloss.base.errors import Finding
from isogloss.base.wording import percent

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("isogloss.report", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)
TEMPLATES.filters["percent"] = percent
REPORT, SILENT_REPORT = "report.html", "report-without-audio.html"
AUDIO = re.compile(r' data-audio="[\w+/=]*"')  # the only way that sound gets into a page


def write_report(page: str, draft: Path, folder: Path) -> list[Finding]:
    """A page that holds voices gets a twin without them. `draft` is to become `folder`."""
    (draft / REPORT).write_text(page, "utf-8")
    silent, voices = AUDIO.subn("", page)
    if not voices:
        return []
    (draft / SILENT_REPORT).write_text(
        silent.replace("<body>", '<body class="silent">', 1), "utf-8"
    )
    message = (
        f"{folder / REPORT} holds people's voices. Share it only as you would the recordings, and "
        f"publish {SILENT_REPORT} in its place."
    )
    return [Finding("voices", message)]
