"""The pages' templates. Users' text stays text in them."""

import jinja2

from isogloss.base.wording import percent

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("isogloss.report", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)
TEMPLATES.filters["percent"] = percent
