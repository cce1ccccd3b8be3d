"""Progress bars and messages, on standard error."""

import logging
import sys
from collections.abc import Iterable

from tqdm import tqdm

from isogloss.base.errors import Finding, abridged


def track[Item](
    items: Iterable[Item], doing: str, total: int, unit: str = "clip"
) -> Iterable[Item]:
    """Quick work shows nothing, and a log file gets a line twice a minute."""
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    wait = {"delay": 1, "mininterval": 0.2} if watched else {"delay": 30, "mininterval": 30}
    bar: Iterable[Item] = tqdm(
        items, doing, total, leave=False, unit=unit, smoothing=0.02, maxinterval=60, **wait
    )
    return bar


def tell(findings: Iterable[Finding]) -> list[Finding]:
    """Pass findings on, and log them now: the user should not learn of them after a long wait."""
    findings = list(findings)
    for message in abridged(findings):
        logging.getLogger("isogloss").warning(message)
    return findings
