"""The page's HTML: its shell, what it says of the model, and an answer."""

from functools import cached_property

import jinja2

from isogloss.audio.clip import RATE, Clip, Samples
from isogloss.base.errors import InputError
from isogloss.evaluation.verdicts import held_out_verdict
from isogloss.explanation.explainer import Explained, Explainer
from isogloss.model.model import Model
from isogloss.report import templates
from isogloss.report.listening import view_of

TEMPLATES = templates.TEMPLATES.overlay(
    loader=jinja2.ChoiceLoader(
        [jinja2.PackageLoader(f"isogloss.{name}", ".") for name in ("web", "report")]
    )
)
SLOW_S = 10  # a network explains only so much, since it needs fifty passes
ABSTENTIONS = {
    "no-speech": "No speech was heard. Check the microphone or the file, and try again.",
    "too-short": "That was too short to judge. Speak for a few seconds.",
    "unfamiliar": (
        "This is unlike the speech that the model learned from, so it gives no answer. It may be "
        "another language or variety, or a very different recording."
    ),
}


class Page:
    def __init__(self, model: Model, name: str) -> None:
        self._model, card = model, model.card
        self.shell = TEMPLATES.get_template("shell.html").render(name="where is this voice from?")
        self.about = TEMPLATES.get_template("about.html").render(
            name=name,
            card=card,
            listens=model.embedder.extractor is not None,
            scores=[held_out_verdict(*pair) for pair in card.targets.items()],
            known={target: head.names for target, head in model.heads.items()},
        )

    @cached_property
    def _explainer(self) -> Explainer | None:
        try:
            return Explainer(self._model)
        except InputError:  # a network without PyTorch still answers
            return None

    def answer(self, given: Samples | str) -> str:
        explained = self._explained(given)
        return TEMPLATES.get_template("answer.html").render(
            abstention=ABSTENTIONS.get(explained.prediction.status),
            view=view_of(explained, self._model.places),
        )

    def _explained(self, given: Samples | str) -> Explained:
        model, explainer = self._model, self._explainer
        if isinstance(given, str):
            return (
                explainer.explain_text(given) if explainer else Explained(model.predict_text(given))
            )
        if explainer and not (model.card.recipe.network and len(given.values) > SLOW_S * RATE):
            return explainer.explain(Clip(given))
        return Explained(model.predict(given.values[:, 0], given.rate))
