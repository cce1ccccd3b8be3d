"""Tests whether one evaluation is really better than another."""

from pathlib import Path

from isogloss.base.errors import InputError
from isogloss.base.files import PathLike
from isogloss.evaluation.comparison import Comparison, compare_results
from isogloss.evaluation.results import Results, read_results


def compare(*evaluations: Results | PathLike, other_tests: bool = True) -> list[Comparison]:
    """Test each evaluation, or saved folder, against the first.

    `other_tests` adds those that the papers use.
    """
    if len(evaluations) < 2:
        raise InputError("A comparison needs two evaluations. Name another.")
    named: dict[str, Results] = {}
    for number, given in enumerate(evaluations, 1):
        name = f"evaluation {number}" if isinstance(given, Results) else str(given)
        name = f"{name} ({number})" if name in named else name
        named[name] = given if isinstance(given, Results) else read_results(Path(given))
    return compare_results(named, other_tests)
