"""The `isogloss` command."""

import io
import logging
import sys
from typing import Annotated

from typer import Exit, Option, Typer

from isogloss.base.errors import InputError
from isogloss.cli import analyses, atlas, corpora, evaluations, models, predict, recognition
from isogloss.cli.output import remark, say

app = Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (
    evaluations.demo,
    corpora.check,
    corpora.locate,
    corpora.prepare,
    models.train,
    predict.predict,
    models.embed,
    evaluations.evaluate,
    evaluations.compare,
    atlas.distances,
    analyses.explain,
    analyses.probe,
    recognition.transcribe,
    recognition.finetune,
    models.serve,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        say(f"isogloss {version('isogloss')}")
        raise Exit


@app.callback()
def isogloss(
    version: Annotated[bool, Option("--version", callback=_print_version, is_eager=True)] = False,
) -> None:
    """Learn from recordings where speakers come from."""


class Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        remark(f"Note: {record.getMessage()}")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the console may lack a label's script
    logger = logging.getLogger("isogloss")
    logger.handlers, logger.propagate = [Notes()], False
    try:
        app()
    except InputError as error:
        remark(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        remark(
            f"Error: {error}. Check the path, its permissions and the free space, and run again."
        )
        sys.exit(1)
