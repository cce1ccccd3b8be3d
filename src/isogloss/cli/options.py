"""Options that mean the same, and are called the same, in every command."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

if TYPE_CHECKING:
    from isogloss.corpus.corpus import Corpus

CorpusPath = Annotated[
    Path, Argument(metavar="CORPUS", help="A table, a folder or an annotation file.")
]
ModelPath = Annotated[
    Path,
    Argument(metavar="MODEL", help="A folder that train wrote, or owner/name on Hugging Face."),
]
Sources = Annotated[
    list[Path] | None, Argument(metavar="AUDIO...", help="Files, folders or a corpus.")
]
Text = Annotated[str | None, Option(metavar="WORDS", help="A transcript, for a model of text.")]
Port = Annotated[int, Option(min=0, max=65_535, help="0 takes any free one.")]
Targets = Annotated[
    list[str] | None,
    Option(
        "--target",
        metavar="NAME",
        help="A label column, or coordinates. Repeatable. Default: dialect and coordinates.",
    ),
]
RecipeName = Annotated[
    str | None, Option("--recipe", metavar="NAME_OR_TOML", help="Every modelling choice.")
]
EncoderName = Annotated[
    str | None,
    Option(
        "--encoder",
        metavar="NAME_OR_FOLDER",
        help="A Hugging Face model, in place of the recipe's.",
    ),
]
Device = Annotated[
    str, Option(metavar="auto|cpu|cuda", help="Where encoders run and networks learn.")
]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler, whose workers do the listening.")
]
Adapt = Annotated[
    bool,
    Option(
        "--adapt", help="Also learn from unlabelled clips, or the test side without its labels."
    ),
]
Language = Annotated[
    str | None, Option(metavar="CODE", help="Whisper's code for it. Default: it guesses.")
]
MinFamiliarity = Annotated[
    float, Option(min=0, max=1, help="Give no answer under this familiarity; 0 answers all.")
]
Seed = Annotated[
    int | None, Option(min=0, max=2**30, help="Of every random draw. Default: the recipe's, 0.")
]
Interviewers = Annotated[
    list[Path] | None,
    Option("--interviewer", metavar="AUDIO", help="A sample of a voice to leave out. Repeatable."),
]
Json = Annotated[bool, Option("--json", help="Print the results for a program.")]


def _reading(name: str, metavar: str | None, text: str) -> Any:
    return Option(name, metavar=metavar, help=text, rich_help_panel="Reading the corpus")


Columns = Annotated[
    list[str] | None,
    _reading("--column", "OURS=YOURS", "Name a column, such as speaker=Sprecher. Repeatable."),
]
Encoding = Annotated[
    str | None,
    _reading("--encoding", "NAME", "That of files not in Unicode, such as windows-1250 or gbk."),
]


@dataclass(frozen=True)
class Reading:
    sheets: Annotated[
        list[Path] | None,
        _reading(
            "--sheet",
            "TABLE",
            "Speakers, sites or recordings to join: a table, KML or GeoJSON. Repeatable.",
        ),
    ] = None
    tiers: Annotated[
        list[str] | None,
        _reading("--tier", "PATTERN", "The annotation tiers to read, such as 'INF*'. Repeatable."),
    ] = None
    where: Annotated[
        list[str] | None,
        _reading("--where", "COLUMN=VALUE", "Keep only these rows; != drops them. Repeatable."),
    ] = None
    columns: Columns = None
    pattern: Annotated[
        str | None,
        _reading("--pattern", "NAMES", "What files' names say, such as '{site}_{speaker}_{item}'."),
    ] = None
    encoding: Encoding = None
    channel: Annotated[
        str | None,
        _reading("--channel", "SIDE", "left, right, mix, or a number from 0."),
    ] = None
    no_speakers: Annotated[
        bool, _reading("--no-speakers", None, "Speaker ids are unknown. Scores will be too good.")
    ] = False

    @property
    def selects(self) -> bool:
        """Whether the options make a corpus of what would else be plain files."""
        return bool(self.sheets or self.tiers or self.where or self.columns or self.pattern)

    def read(self, source: Path, **more: Any) -> Corpus:
        from isogloss.corpus.reading import read_corpus

        return read_corpus(
            source,
            sheets=self.sheets or (),
            tiers=self.tiers or (),
            where=self.where or (),
            columns=pairs(self.columns or [], "--column"),
            pattern=self.pattern,
            encoding=self.encoding,
            channel=self.channel,
            no_speakers=self.no_speakers,
            **more,
        )

    def read_all(self, sources: list[Path], **more: Any) -> list[Corpus | Path]:
        """Plain files and folders of them stay paths."""
        from isogloss.corpus.layouts import is_corpus

        return [
            self.read(one, **more) if self.selects or is_corpus(one) else one for one in sources
        ]


def reads_corpus(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `Reading`, in place of its first parameter."""
    options = inspect.signature(Reading).parameters

    @wraps(command)
    def wrapper(**arguments: Any) -> None:
        command(Reading(**{name: arguments.pop(name) for name in options}), **arguments)

    parameters = [*list(inspect.signature(command).parameters.values())[1:], *options.values()]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


def pairs(texts: list[str], option: str) -> dict[str, str]:
    if wrong := [text for text in texts if "=" not in text]:
        raise BadParameter(f"'{wrong[0]}' is not NAME=VALUE.", param_hint=option)
    return {name.strip(): value.strip() for name, _, value in (t.rpartition("=") for t in texts)}
