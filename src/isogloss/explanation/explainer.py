"""Explains one clip or text by any model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from isogloss.audio.clip import Clip
from isogloss.audio.vad import Window
from isogloss.base.arrays import Array
from isogloss.base.errors import InputError, needs_extra
from isogloss.base.names import folded
from isogloss.base.threads import single_threaded_blas
from isogloss.base.wording import listing
from isogloss.corpus.annotations import Turn
from isogloss.embedding.embedder import Embedding
from isogloss.embedding.network import NetworkPooling
from isogloss.embedding.sounds import SoundPooling
from isogloss.explanation.attribution import Attribution
from isogloss.explanation.phones import PhoneFinder, Sounds
from isogloss.explanation.shares import leaning_directions, share_out
from isogloss.explanation.words import said_at
from isogloss.features.windows import WindowFeatures
from isogloss.heads.head import Label
from isogloss.model.model import UNBIASED, Model
from isogloss.model.prediction import Prediction, PredictOptions

SHARES, GRADIENTS, OCCLUSION = "shares", "integrated-gradients", "occlusion"
NAMED_PEAKS = 6  # of a clip, on a page


class Peak(NamedTuple):
    time_s: float  # in the recording
    height: float
    sound: str


@dataclass(frozen=True, eq=False)
class Explained:
    """Only a prediction whose status is ok has an attribution."""

    prediction: Prediction
    clip: Clip | None = None  # a text has none
    duration_s: float = 0.0
    answer: str = ""  # the class or the site whose score is shared out
    attribution: Attribution | None = None
    sounds: Sounds = field(default_factory=lambda: Sounds("unit", []))
    peaks: list[Peak] = field(default_factory=list)
    words: Sequence[Turn] = ()  # of its audio
    words_from: str = ""

    def word_at(self, time_s: float) -> str:
        return said.word if (said := said_at(self.words, time_s)) else ""

    def to_dict(self) -> dict[str, Any]:
        """As `isogloss explain --json` prints it."""
        if not (found := self.attribution):
            return self.prediction.to_dict()
        return self.prediction.to_dict() | {
            "explains": self.answer,
            "score": found.score,
            "constant": found.constant,
            "error": found.error,
            "kurtosis": found.kurtosis,
            "peaks": [p._asdict() | {"word": self.word_at(p.time_s)} for p in self.peaks],
            "words_from": self.words_from,
            "words": [{"word": word, "share": share} for word, share in found.words],
        }


class Explainer:
    def __init__(
        self,
        model: Model,
        target: str | None = None,
        label: str | None = None,
        method: str | None = None,
        steps: int = 50,
        phones: PhoneFinder | None = None,
        classes: Sequence[str] = (),
        like: Explainer | None = None,
    ) -> None:
        """A fold's leanings are towards all the `classes`, or on a map point `like` another's."""
        self.model, self.target = model, target or next(iter(model.heads))
        if self.target not in model.heads:
            raise InputError(f"The model has no `{target}`. Choose from: {listing(model.heads)}.")
        self._head, self._phones = model.heads[self.target], phones or PhoneFinder()
        names = {folded(name): name for name in self._head.names}
        if label and folded(label) not in names:
            raise InputError(
                f"The model knows no '{label}'. Choose from: {listing(names.values(), 30)}."
            )
        self.label, recipe = label and names[folded(label)], model.card.recipe
        self.method = (
            SHARES if not recipe.network else GRADIENTS if recipe.hears == "audio" else OCCLUSION
        )
        if method not in (None, self.method) or steps < 2:
            raise InputError(
                f"This model is explained by `{self.method}`, and gradients take 2 steps or more. "
                f"Drop --method; `{GRADIENTS}` is for audio networks, such as the recipe "
                "`gutscher`."
            )
        self._directions: Array | None = None
        self._gradients = None
        if network := model.embedder.pooling(NetworkPooling):
            with needs_extra("Explaining a network", "neural"):
                from isogloss.explanation.gradients import Gradients
            self._gradients = Gradients(network, steps) if self.method == GRADIENTS else None
        elif sounds := model.embedder.pooling(SoundPooling):
            self._directions = leaning_directions(
                sounds, self._head, classes, like._directions if like else None
            )
            extractor = model.embedder.require_extractor()
            extractor = replace(
                extractor, kept_layers=max(extractor.kept_layers, len(sounds.layers))
            )
            self.model = replace(model, embedder=replace(model.embedder, extractor=extractor))

    def explain(
        self,
        clip: Clip,
        annotation: Path | None = None,
        speaker: str | None = None,
        options: PredictOptions = UNBIASED,
    ) -> Explained:
        windows, features = list[Window](), list[WindowFeatures]()

        def keep(window: Window, own: WindowFeatures) -> None:
            features.append(own)
            if self._gradients or self._phones.listens:
                windows.append(window)

        prediction, embedding, inspection = self.model.predict_clip(clip, options, keep)
        prediction = replace(prediction, path=str(clip.audio), speaker=speaker)
        duration_s = inspection.conditions.duration_s
        found = self._explain(prediction, embedding, features, windows)
        found = replace(found, clip=clip, duration_s=duration_s)
        if not (attribution := found.attribution) or not len(attribution.curve):
            return found
        span_s = clip.start_s, clip.start_s + duration_s
        sounds, at = (
            self._phones.find(annotation, str(clip.audio), speaker, span_s, windows, attribution),
            attribution.peaks(),
        )
        times_s = (clip.start_s + attribution.times_s[at].astype(float)).round(3)
        peaks = map(
            Peak, times_s.tolist(), attribution.curve[at].tolist(), sounds.at(times_s), strict=True
        )
        return replace(found, sounds=sounds, peaks=list(peaks))

    def explain_text(self, text: str, speaker: str | None = None, **options: Any) -> Explained:
        prediction = replace(self.model.predict_text(text, **options), speaker=speaker)
        features = self.model.text_windows(text)
        return self._explain(prediction, Embedding(self.model.embedder, features), features, [])

    def _explain(
        self,
        prediction: Prediction,
        embedding: Embedding,
        features: Sequence[WindowFeatures],
        windows: Sequence[Window],
    ) -> Explained:
        if (said := prediction[self.target]) is None:
            return Explained(prediction)
        if not isinstance(said, Label) and not said.sites:
            return Explained(replace(prediction, message=prediction.caveats[-1]))
        embedder, head = self.model.embedder, self._head
        best = next(iter(said.probabilities)) if isinstance(said, Label) else said.sites[0].site
        answer = head.names.index(self.label or best)
        with single_threaded_blas():
            if self._gradients:
                found = self._gradients.attribute(head, answer, windows)
            elif network := embedder.pooling(NetworkPooling):
                from isogloss.explanation.gradients import leave_out_words

                found = leave_out_words(network, head, answer, features, embedding)
            else:
                found = share_out(embedder, head, answer, features, embedding, self._directions)
        return Explained(prediction, answer=head.names[answer], attribution=found)
