"""How isogloss tells the user that something is wrong."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from msgspec import Struct


class InputError(Exception):
    """The input is at fault. The message gives the cause and the remedy."""


class Finding(Struct, frozen=True):
    """Something about a corpus or a result that the user should know."""

    kind: str
    message: str


def abridged(findings: Iterable[Finding], most: int = 20) -> list[str]:
    """The messages, with a count in place of those past the first `most` of a kind."""
    kinds: dict[str, list[str]] = {}
    for finding in findings:
        kinds.setdefault(finding.kind, []).append(finding.message)
    messages = []
    for kind, found in kinds.items():
        messages += found[:most]
        if len(found) > most:
            messages.append(f"And {len(found) - most:,} more ({kind}). `isogloss check` lists all.")
    return messages


@contextmanager
def needs_extra(feature: str, extra: str) -> Iterator[None]:
    """Wraps the imports that an extra brings."""
    try:
        yield
    except ImportError as error:
        from importlib.metadata import requires

        # By their own names, which works wherever isogloss itself came from.
        needs = (line.partition(";") for line in requires("isogloss") or ())
        packages = " ".join(f'"{name}"' for name, _, marker in needs if extra in marker)
        # `uv tool install` makes an environment without pip.
        pip = "pip install" if find_spec("pip") else f'uv pip install --python "{sys.executable}"'
        raise InputError(
            f"{feature} needs the `{extra}` extra ({error}). Run: {pip} {packages}"
        ) from error
