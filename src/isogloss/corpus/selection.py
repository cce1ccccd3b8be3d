"""Keeps the rows that the user asks for."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd

from isogloss.base.errors import Finding, InputError
from isogloss.base.names import as_list, folded
from isogloss.base.wording import listing
from isogloss.corpus.corpus import ORIGIN, column_name

type Where = str | Sequence[str] | Mapping[str, object]


def select_rows(table: pd.DataFrame, where: Where, findings: list[Finding]) -> pd.DataFrame:
    """`column=value` keeps rows, `column!=value` drops them. A column's `=` are alternatives."""
    if isinstance(where, Mapping):
        where = [
            f"{c}={v}"
            for c, given in where.items()
            for v in (given if isinstance(given, list | tuple | set) else [given])
        ]
    wanted: dict[tuple[str, bool], set[str]] = {}
    for condition in as_list(where):
        if not (match := re.fullmatch(r"(.+?)(!?)=(.*)", condition)):
            raise InputError(f"'{condition}' is no condition. Write COLUMN=VALUE or COLUMN!=VALUE.")
        wanted.setdefault((column_name(match[1]), not match[2]), set()).add(folded(match[3]))
    for (column, keep), values in wanted.items():
        if column not in table:
            raise InputError(
                f"There is no column `{column}` to select by. Use: "
                f"{listing((c for c in table if c != ORIGIN), 30)}."
            )
        cells = table[column].map(folded)
        chosen = cells.isin(values) == keep
        if not chosen.any() or (keep and values - set(cells)):
            raise InputError(
                f"No row is left with `{column}` {'as' if keep else 'other than'} "
                f"{listing(sorted(values - set(cells) or values))}. Its values are: "
                f"{listing(table[column].unique(), 30)}."
            )
        if absent := values - set(cells):
            message = (
                f"No row has `{column}` {listing(sorted(absent))} to drop. Check the spelling."
            )
            findings.append(Finding("unmatched", message))
        table = table[chosen]
    return table.reset_index(drop=True)
