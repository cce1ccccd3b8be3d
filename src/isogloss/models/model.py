"""A trained model, and how it predicts."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from isogloss.audio.clip import Clip, Samples, parse_channel
from isogloss.audio.conditions import Meter
from isogloss.audio.decode import AudioError
from isogloss.audio.inspection import Inspection
from isogloss.base.arrays import Array
from isogloss.base.errors import InputError
from isogloss.base.files import PathLike
from isogloss.base.names import on_disk
from isogloss.base.threads import parallel, single_threaded_blas
from isogloss.base.wording import listing
from isogloss.encoders.cache import ClipCache
from isogloss.encoders.listener import Listener
from isogloss.models.asking import Asking, Prior
from isogloss.models.labels import Label, LabelHead
from isogloss.models.places import Place, PlaceHead
from isogloss.models.prediction import Prediction
from isogloss.models.saved import Parts, read_parts, write_parts
from isogloss.models.speech import Speech
from isogloss.models.transcripts import NO_TEXT, text_windows
from isogloss.speech.cleaning import cleaned

if TYPE_CHECKING:  # one file's prediction must not wait for pandas to load
    from isogloss.corpus.corpus import Corpus
    from isogloss.corpus.sources import Source
    from isogloss.models.material import Material

UNBIASED = Asking({}, 0.0)


class Model(Parts):
    """Made by `train` or `load`. It never changes, so threads may share it."""

    def __repr__(self) -> str:
        return f"<Model of {listing(self.readers)}, from {self.card.speakers:,} speakers>"

    @property
    def labels(self) -> dict[str, list[str]]:
        """The classes of each target that is a label."""
        heads = {target: reader.head for target, reader in self.readers.items()}
        return {target: h.classes for target, h in heads.items() if isinstance(h, LabelHead)}

    @property
    def places(self) -> PlaceHead | None:
        heads = (reader.head for reader in self.readers.values())
        return next((head for head in heads if isinstance(head, PlaceHead)), None)

    def save(self, folder: PathLike) -> None:
        write_parts(self, Path(folder))

    def predict(
        self,
        audio: PathLike | ArrayLike,
        rate: int | None = None,
        *,
        channel: int | str | None = None,
        prior: Prior | None = None,
        min_confidence: float = 0.0,
    ) -> Prediction:
        """Answer for one file, or for samples at `rate` hertz.

        `prior` gives the classes' real frequencies; without it they are equally likely.
        """
        source = Path(audio) if isinstance(audio, str | os.PathLike) else Samples.of(audio, rate)
        return self._predict(source, channel, Asking.of(self.labels, prior, min_confidence))

    def predict_text(
        self, text: str, *, prior: Prior | None = None, min_confidence: float = 0.0
    ) -> Prediction:
        """Answer for a transcript."""
        if self.card.recipe.hears != "text":
            raise InputError("This model needs audio. Train one with `--recipe text`.")
        speech = Speech(self.pooling, text_windows(text))
        if not speech.count:
            return Prediction(None, "no-speech", 0.0, dict.fromkeys(self.readers), None, NO_TEXT)
        return self.answer(
            None, speech, speech.seconds, Asking.of(self.labels, prior, min_confidence)
        )

    def predict_files(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        channel: int | str | None = None,
        prior: Prior | None = None,
        min_confidence: float = 0.0,
    ) -> Iterator[Prediction]:
        """Answer for each file in turn, working on every core."""
        asking = Asking.of(self.labels, prior, min_confidence)
        paths = [paths] if isinstance(paths, str | os.PathLike) else paths
        return parallel(lambda path: self._predict(Path(path), channel, asking), paths, ahead=32)

    def predict_voices(
        self,
        interview: PathLike,
        *,
        channel: int | str | None = None,
        prior: Prior | None = None,
        min_confidence: float = 0.0,
    ) -> list[Prediction]:
        """Find the voices in a recording, and answer for each, the most talkative first."""
        from isogloss.speech.voices import voices_in

        segmentation = self.require_listener().segmentation
        corpus = voices_in(on_disk(Path(interview)), parse_channel(channel), segmentation)
        return self.predict_speakers(corpus, prior=prior, min_confidence=min_confidence)

    def predict_speakers(
        self, corpus: Corpus | Source, *, prior: Prior | None = None, min_confidence: float = 0.0
    ) -> list[Prediction]:
        """Answer for each speaker's clips together. Each unreadable clip gets its own error."""
        from isogloss.corpus.reading import as_corpus
        from isogloss.models.listening import hearing

        corpus, asking = as_corpus(corpus), Asking.of(self.labels, prior, min_confidence)
        cache = ClipCache(self.listener) if self.listener and not self.reads(corpus) else None
        window_s = self.card.window_s or np.inf
        with (
            hearing(corpus, cache, self.card.cleaning, window_s) as material,
            single_threaded_blas(),
        ):
            speakers = corpus.table.groupby("speaker", sort=False).indices
            answers = material.map(
                lambda rows: self._speaker(material, rows, asking), speakers.values()
            )
            return [
                replace(prediction, speaker=str(name))
                for name, found in zip(speakers, answers, strict=True)
                for prediction in found
            ]

    def as_json(self, prediction: Prediction) -> dict[str, Any]:
        """What programs get: the prediction, and whether the model may be too sure."""
        return prediction.to_dict() | (
            {} if self.card.speakers_known else {"speakers_known": False}
        )

    def reads(self, corpus: Corpus) -> bool:
        """Whether it is the corpus's text that the model goes by, and not its audio."""
        return self.card.recipe.hears == "text" and not (self.listener and "path" in corpus.table)

    def require_listener(self) -> Listener:
        if not self.listener:
            raise InputError(
                "This model learned from transcripts, and hears no audio. Give it a table with "
                "`text`, or --text. For audio, train with `--recipe recognised-text`."
            )
        return self.listener

    def as_trained(self, clip: Clip) -> Clip:
        clip = cleaned(clip, self.card.cleaning, self.require_listener().segmentation)
        return replace(clip, window_s=self.card.window_s or np.inf)

    def abstain(self, path: str | None, inspection: Inspection) -> Prediction:
        nothing = dict.fromkeys(self.readers)
        return Prediction(
            path, inspection.status, inspection.speech_s, nothing, message=inspection.cause
        )

    def answer(
        self, path: str | None, speech: Speech, speech_s: float, asking: Asking = UNBIASED
    ) -> Prediction:
        answers: dict[str, Label | Place | None] = dict.fromkeys(self.readers)
        if not self.familiarity.is_familiar(self.pooling.gist(speech.totals), speech.seconds):
            known = listing(next(iter(self.readers.values())).head.names)
            message = f"it is unlike the speech that the model learned from: {known}."
            return Prediction(path, "unfamiliar", speech_s, answers, None, message, self.labels)
        for target, reader in self.readers.items():
            scores, probabilities = reader.read([speech], asking.priors.get(target, 1.0))
            if isinstance(head := reader.head, LabelHead):
                answers[target] = head.answer(probabilities[0], asking.min_confidence)
            else:
                answers[target] = head.answer(scores, probabilities, np.array([speech.seconds]))
        return Prediction(path, "ok", speech_s, answers)

    def _predict(
        self, source: Path | Samples, channel: int | str | None, asking: Asking
    ) -> Prediction:
        audio = on_disk(source) if isinstance(source, Path) else source
        clip = Clip(audio, channel=parse_channel(channel))
        path, meter = str(source) if isinstance(source, Path) else None, Meter()
        with single_threaded_blas():
            try:
                heard = self.require_listener().hear(self.as_trained(clip), meter)
                speech = Speech(self.pooling, heard)
            except AudioError as error:
                return self.abstain(path, Inspection.failed(error))
            inspection = Inspection.of(meter)
            if inspection.status != "ok":
                return self.abstain(path, inspection)
            return self.answer(path, speech, inspection.speech_s, asking)

    def _speaker(self, material: Material, rows: Array, asking: Asking) -> list[Prediction]:
        entries, usable = [material.entries[row] for row in rows], rows[material.usable[rows]]
        found = [
            self.abstain(str(e.clip.audio), e.inspection) for e in entries if e.inspection.error
        ]
        if not (readable := [entry for entry in entries if not entry.inspection.error]):
            return found
        paths = {str(entry.clip.audio) for entry in readable}
        path = paths.pop() if len(paths) == 1 and material.cache else None
        if not len(usable):
            longest = max((e.inspection for e in readable), key=lambda i: i.conditions.duration_s)
            return [
                *found,
                self.abstain(path, longest) if material.cache else self.predict_text(""),
            ]
        speech_s = sum(material.entries[row].inspection.speech_s for row in usable)
        speech = Speech(self.pooling, material.heard(usable))
        return [*found, self.answer(path, speech, speech_s, asking)]


def load(folder: PathLike) -> Model:
    """Open a model that `Model.save` or `isogloss train` wrote. It needs no network."""
    return Model(**vars(read_parts(Path(folder))))
