"""Explains one clip or text by any model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from isogloss.analysis.attribution import Attribution
from isogloss.analysis.phones import PhoneFinder, Sounds
from isogloss.analysis.shares import leaning_directions, share_out
from isogloss.audio.clip import Clip
from isogloss.audio.conditions import Meter
from isogloss.audio.decode import AudioError
from isogloss.audio.inspection import Inspection
from isogloss.audio.speech import Window
from isogloss.base.errors import InputError, needs_extra
from isogloss.base.names import folded
from isogloss.base.threads import parallel, single_threaded_blas
from isogloss.base.wording import listing
from isogloss.encoders.heard import Heard
from isogloss.models.labels import Label
from isogloss.models.linear import LinearPooling
from isogloss.models.model import Model
from isogloss.models.network import NetworkPooling
from isogloss.models.prediction import Prediction
from isogloss.models.speech import Speech
from isogloss.models.transcripts import text_windows

SHARES, GRADIENTS, OCCLUSION = "shares", "integrated-gradients", "occlusion"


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
            "peaks": [peak._asdict() for peak in self.peaks],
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
    ) -> None:
        self.model, self.target = model, target or next(iter(model.readers))
        if self.target not in model.readers:
            raise InputError(f"The model has no `{target}`. Choose from: {listing(model.readers)}.")
        self._reader, self._phones = model.readers[self.target], phones or PhoneFinder()
        names = {folded(name): name for name in self._reader.head.names}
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
        self._directions = self._gradients = None
        if isinstance(model.pooling, NetworkPooling):
            with needs_extra("Explaining a network", "neural"):
                from isogloss.analysis.gradients import Gradients
            self._gradients = Gradients(model.pooling, steps) if self.method == GRADIENTS else None
        elif isinstance(model.pooling, LinearPooling) and model.pooling.sounds:
            self._directions = leaning_directions(model.pooling.sounds, self._reader)
        self._listener = model.listener
        if model.listener and model.listener.encoder and recipe.has_sound_units:
            self._listener = replace(model.listener, kept_layers=len(model.listener.encoder.layers))

    def explain(
        self, clip: Clip, annotation: Path | None = None, speaker: str | None = None
    ) -> Explained:
        model, meter, listener = (
            self.model,
            Meter(),
            self._listener or self.model.require_listener(),
        )
        path, trained = str(clip.audio), model.as_trained(clip)
        keeps = bool(self._gradients) or self._phones.listens

        def hear(window: Window) -> tuple[list[Window], Heard]:
            return [window] * keeps, listener.hear_window(window, trained)

        try:
            with single_threaded_blas():
                pairs = list(parallel(hear, listener.windows(trained, meter)))
            inspection = Inspection.of(meter)
        except AudioError as error:
            pairs, inspection = [], Inspection.failed(error)
        if inspection.status != "ok":
            return Explained(replace(model.abstain(path, inspection), speaker=speaker), clip)
        windows, duration_s = [w for own, _ in pairs for w in own], inspection.conditions.duration_s
        found = self._explain(path, [heard for _, heard in pairs], windows, inspection.speech_s)
        found = replace(
            found,
            prediction=replace(found.prediction, speaker=speaker),
            clip=clip,
            duration_s=duration_s,
        )
        if not (attribution := found.attribution) or not len(attribution.curve):
            return found
        span_s = clip.start_s, clip.start_s + duration_s
        sounds, at = (
            self._phones.find(annotation, speaker, span_s, windows, attribution),
            attribution.peaks(),
        )
        times_s = (clip.start_s + attribution.times_s[at].astype(float)).round(3)
        peaks = map(
            Peak, times_s.tolist(), attribution.curve[at].tolist(), sounds.at(times_s), strict=True
        )
        return replace(found, sounds=sounds, peaks=list(peaks))

    def explain_text(self, text: str, speaker: str | None = None) -> Explained:
        heard = text_windows(text)
        if heard and self.model.card.recipe.hears == "text":
            found = self._explain(None, heard, [], sum(window.seconds for window in heard))
        else:
            found = Explained(self.model.predict_text(text))
        return replace(found, prediction=replace(found.prediction, speaker=speaker))

    def _explain(
        self, path: str | None, heard: Sequence[Heard], windows: Sequence[Window], speech_s: float
    ) -> Explained:
        pooling, reader = self.model.pooling, self._reader
        with single_threaded_blas():
            speech = Speech(pooling, heard)
            prediction = self.model.answer(path, speech, speech_s)
            if (said := prediction[self.target]) is None:
                return Explained(prediction)
            likeliest = (
                next(iter(said.probabilities)) if isinstance(said, Label) else said.sites[0].site
            )
            answer = reader.head.names.index(self.label or likeliest)
            if isinstance(pooling, LinearPooling):
                attribution = share_out(pooling, reader, answer, heard, speech, self._directions)
            elif self._gradients:
                attribution = self._gradients.attribute(reader, answer, windows)
            else:
                from isogloss.analysis.gradients import leave_out_words

                assert isinstance(pooling, NetworkPooling)
                attribution = leave_out_words(pooling, reader, answer, heard, speech)
        return Explained(prediction, answer=reader.head.names[answer], attribution=attribution)
