"""The look that all figures share, and their way into a page."""

import io
import re
import textwrap
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart under every common colour blindness.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#222222")
MARKERS = "os^D"  # as the maps' symbols
BLUE, ORANGE, GREY = COLOURS[0], COLOURS[5], "#777777"
MOST_IN_LEGEND = 14
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "isogloss",
    "text.parse_math": False,
    "font.size": 10.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "legend.frameon": False,
    "legend.fontsize": 10,
}

_lock = threading.Lock()  # Matplotlib's settings are global


def svg(
    draw: Callable[..., object],
    *arguments: Any,
    size: tuple[float, float] = (4.0, 3.1),
    caveat: str = "",
) -> Markup:
    """Call `draw(axes, *arguments)`. Matplotlib escapes the text, so it is safe in a page."""
    with _lock, matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure, text = Figure(size, layout="compressed"), io.StringIO()
        draw(figure.subplots(), *arguments)
        if caveat:
            figure.suptitle(textwrap.fill(caveat, 40), color="#a83a00", fontsize=10)
        figure.savefig(
            text,
            format="svg",
            bbox_inches="tight",
            pad_inches=0.05,
            metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]),
        )
    picture = text.getvalue()[text.getvalue().index("<svg") :]
    return Markup(re.sub(r'width="([\d.]+)pt"', r'style="--width: \1px" \g<0>', picture, count=1))


def look(number: int) -> dict[str, Any]:
    """Colour and shape both change, so that neither has to tell classes apart alone."""
    return {"color": COLOURS[number % 7], "marker": MARKERS[number % 4]}


def short(name: str, most: int = 22) -> str:
    name = "".join(c if c.isprintable() or c in "\u200c\u200d" else " " for c in name)
    return name if len(name) <= most else name[: most - 1] + "…"


def legend(axes: Any, handles: Sequence[Any], names: Sequence[str], columns: int = 2) -> None:
    labels = [short(name) for name in names]
    axes.figure.legend(
        handles,
        labels,
        loc="outside lower center",
        ncols=columns,
        columnspacing=1.2,
        handletextpad=0.4,
    )
