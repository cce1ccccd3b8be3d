"""What `evaluate` gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from pathlib import Path

import pandas as pd

from isogloss.base.errors import Finding, InputError
from isogloss.base.files import PathLike, whole_folder
from isogloss.evaluation.comparison import Comparison, compare_results
from isogloss.evaluation.likeness import Likeness
from isogloss.evaluation.results import Results, read_results, write_results
from isogloss.evaluation.scores import LEVELS
from isogloss.evaluation.verdicts import verdict


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Results):
    """Its tables are DataFrames, and a notebook shows it as its report."""

    likeness: Callable[[], Likeness | None]  # measured only when a report needs it

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each target and level."""
        rows = {
            (target, level): {
                k: v for k, v in levels[level].items() if not isinstance(v, dict | list)
            }
            for target, levels in self.summary.targets.items()
            for level in LEVELS
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["target", "level"])

    @property
    def predictions(self) -> pd.DataFrame:
        return self.level("clip")

    @property
    def speakers(self) -> pd.DataFrame:
        return self.level("speaker")

    @property
    def findings(self) -> list[Finding]:
        return self.summary.findings

    def report(self) -> str:
        """The report, as one page of HTML that needs no network."""
        from isogloss.report.evaluation import render_report

        return render_report(self, self.likeness())

    def save(self, folder: PathLike) -> None:
        from isogloss.report.geojson import write_errors

        with whole_folder(Path(folder), "evaluation") as draft:
            write_results(self, draft)
            (draft / "report.html").write_text(self.report(), "utf-8")
            if likeness := self.likeness():
                likeness.write(draft)
            if "error_km" in self.answers:
                write_errors(self.speakers, draft / "predictions.geojson")

    def __repr__(self) -> str:
        return "\n".join(verdict(*target) for target in self.summary.targets.items())

    def _repr_html_(self) -> str:
        style = "width:100%;height:50em;border:0"
        return f'<iframe srcdoc="{escape(self.report())}" style="{style}"></iframe>'


def compare(*evaluations: Evaluation | PathLike) -> list[Comparison]:
    """Test each evaluation, or saved folder, against the first."""
    if len(evaluations) < 2:
        raise InputError("A comparison needs two evaluations. Name another.")
    named: dict[str, Results] = {}
    for number, given in enumerate(evaluations, 1):
        name = f"evaluation {number}" if isinstance(given, Results) else str(given)
        name = f"{name} ({number})" if name in named else name
        named[name] = given if isinstance(given, Results) else read_results(Path(given))
    return compare_results(named)
