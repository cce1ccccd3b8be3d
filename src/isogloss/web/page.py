"""The page's HTML: its shell, what it says of the model, and an answer."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import jinja2

from isogloss.audio.clip import RATE, Clip, Samples
from isogloss.base.cache import cache_key
from isogloss.base.errors import InputError
from isogloss.evaluation.verdicts import held_out_verdict
from isogloss.explanation.explainer import NAMED_PEAKS, Explained, Explainer
from isogloss.explanation.spelling import falls_on
from isogloss.explanation.words import WordFinder
from isogloss.model.model import Model
from isogloss.model.prediction import PredictOptions
from isogloss.model.rows import as_row
from isogloss.recipe.settings import DEFAULT_RECOGNISER
from isogloss.report import templates
from isogloss.report.drawing import COLOURS
from isogloss.report.geojson import geojson
from isogloss.report.listening import view_of
from isogloss.report.map import SYMBOLS, basemap_script
from isogloss.tasks.demo import demo_samples

TEMPLATES = templates.TEMPLATES.overlay(
    loader=jinja2.ChoiceLoader(
        [jinja2.PackageLoader(f"isogloss.{name}", ".") for name in ("web", "report")]
    )
)
SLOW_S = 10  # a network explains only so much, since it needs fifty passes
REFUSALS = {
    "no-speech": "No speech was heard. Check that the right microphone is chosen and not muted, or "
    "play the file to hear what it holds.",
    "too-short": "That was too short to judge. Speak for a few seconds.",
    "unfamiliar": "This is unlike the speech that the model learned from, so it gives no answer. "
    "It may be another language or variety: see below which ones the model knows. If it is one of "
    "those, record again, close to the microphone and in a quiet room without echo.",
}
TEXT_REFUSALS = {
    "no-speech": "The text is empty. Type or paste a transcript.",
    "unfamiliar": "This is unlike the text that the model learned from, so it gives no answer. "
    "Check that it is in a variety that the model knows, and spelled as its transcripts were.",
}


class Page:
    def __init__(self, model: Model, name: str) -> None:
        self._model, self._words = model, WordFinder(DEFAULT_RECOGNISER)
        self.samples, listens = demo_samples(model), model.embedder.extractor is not None
        question = f"Where is this {'voice' if listens else 'text'} from?"
        self.shell = TEMPLATES.get_template("shell.html").render(
            name=question, listens=listens, colours=COLOURS, symbols=SYMBOLS
        )
        self.about = TEMPLATES.get_template("about.html").render(
            name=name,
            identity=cache_key(model.card)[:16],
            card=model.card,
            listens=listens,
            samples=list(self.samples),
            scores=[held_out_verdict(*pair) for pair in model.card.targets.items()],
            known={target: head.names for target, head in model.heads.items()},
            basemap=basemap_script(model.places.positions if model.places else None),
        )

    @cached_property
    def _explainer(self) -> Explainer | None:
        try:
            return Explainer(self._model)
        except InputError:  # a network without PyTorch still answers
            return None

    def answer(self, given: Samples | str, min_familiarity: float, words: bool) -> dict[str, Any]:
        """Its HTML, its row of the table, and its GeoJSON features. `words` takes a second."""
        model, explained = self._model, self._explained(given, min_familiarity)
        if words and explained.clip and explained.peaks:
            moments_s = [peak.time_s for peak in explained.peaks[:NAMED_PEAKS]]
            source, turns = self._words.listen(explained.clip, explained.duration_s, "", moments_s)
            explained = replace(explained, words=turns, words_from=source)
        prediction, refusals = (
            explained.prediction,
            TEXT_REFUSALS if isinstance(given, str) else REFUSALS,
        )
        view = view_of(explained, model.places, falls_on([explained]))
        return {
            "html": TEMPLATES.get_template("answer.html").render(
                refusal=refusals.get(prediction.status), view=view
            ),
            "row": as_row(model, prediction),
            "features": geojson(model, prediction)["features"] if model.places else [],
        }

    def _explained(self, given: Samples | str, min_familiarity: float) -> Explained:
        model, explainer = self._model, self._explainer
        if isinstance(given, str):
            if explainer:
                return explainer.explain_text(given, min_familiarity=min_familiarity)
            return Explained(model.predict_text(given, min_familiarity=min_familiarity))
        clip, options = Clip(given), PredictOptions({}, 0.0, min_familiarity)
        if explainer and not (model.card.recipe.network and len(given.values) > SLOW_S * RATE):
            return explainer.explain(clip, options=options)
        return Explained(model.predict_clip(clip, options)[0], clip)
