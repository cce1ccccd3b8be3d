"""A trained model, and how it predicts."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from isogloss.audio.clip import Clip, Samples, parse_channel
from isogloss.audio.conditions import Meter
from isogloss.audio.decode import AudioError
from isogloss.audio.inspection import Inspection
from isogloss.base.arrays import Array
from isogloss.base.errors import listing
from isogloss.base.files import PathLike
from isogloss.base.threads import parallel, single_threaded_blas
from isogloss.encoders.cache import FrameCache
from isogloss.models.asking import Asking, Prior
from isogloss.models.labels import Label, LabelHead
from isogloss.models.places import Place
from isogloss.models.prediction import Prediction
from isogloss.models.saved import Parts, read_parts, write_parts
from isogloss.models.speech import Speech
from isogloss.speech.cleaning import cleaned, cleaned_alike

if TYPE_CHECKING:  # one file's prediction must not wait for pandas to load
    from isogloss.corpus.corpus import Corpus
    from isogloss.corpus.sources import Source


class Model(Parts):
    """Made by `train` or `load`. It never changes, so threads may share it."""

    def __repr__(self) -> str:
        return f"<Model of {listing(self.readers)}, from {self.card.speakers:,} speakers>"

    @property
    def labels(self) -> dict[str, list[str]]:
        """The classes of each target that is a label."""
        heads = {target: reader.head for target, reader in self.readers.items()}
        return {target: h.classes for target, h in heads.items() if isinstance(h, LabelHead)}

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

        corpus = voices_in(Path(interview), None if channel is None else parse_channel(channel))
        return self.predict_speakers(corpus, prior=prior, min_confidence=min_confidence)

    def predict_speakers(
        self, corpus: "Corpus | Source", *, prior: Prior | None = None, min_confidence: float = 0.0
    ) -> list[Prediction]:
        """Answer for each speaker's clips together. Each unreadable clip gets its own error."""
        from isogloss.corpus.reading import as_corpus
        from isogloss.models.material import Material

        corpus = as_corpus(corpus)
        asking = Asking.of(self.labels, prior, min_confidence)

        def answer(speaker: tuple[object, Array]) -> list[Prediction]:
            name, rows = speaker
            entries = [material.entries[row] for row in rows]
            failed = [entry for entry in entries if entry.inspection.error]
            found = [self._abstain(str(entry.clip.audio), entry.inspection) for entry in failed]
            if readable := [entry for entry in entries if not entry.inspection.error]:
                paths = {str(entry.clip.audio) for entry in readable}
                path = paths.pop() if len(paths) == 1 else None
                usable = rows[material.usable[rows]]
                speech = Speech(self.pooling, material.frames(usable))
                longest = max(
                    (e.inspection for e in readable), key=lambda i: i.conditions.duration_s
                )
                speech_s = sum(material.entries[row].inspection.speech_s for row in usable)
                found.append(
                    self._answer(path, speech, speech_s, asking)
                    if speech.seconds
                    else self._abstain(path, longest)
                )
            return [replace(prediction, speaker=str(name)) for prediction in found]

        with FrameCache(self.encoder) as cache, single_threaded_blas():
            clips = cleaned_alike(corpus.clips(), corpus.table.get("cleaning"), self.card.cleaning)
            material = Material.encode(corpus.table, list(map(self._as_trained, clips)), cache)
            speakers = corpus.table.groupby("speaker", sort=False).indices.items()
            return [prediction for found in parallel(answer, speakers) for prediction in found]

    def _predict(
        self, source: Path | Samples, channel: int | str | None, asking: Asking
    ) -> Prediction:
        clip = Clip(source, channel=None if channel is None else parse_channel(channel))
        path, meter = str(source) if isinstance(source, Path) else None, Meter()
        with single_threaded_blas():
            try:
                speech = Speech(
                    self.pooling,
                    self.encoder.encode(self._as_trained(cleaned(clip, self.card.cleaning)), meter),
                )
            except AudioError as error:
                return self._abstain(path, Inspection.failed(error))
            inspection = Inspection.of(meter)
            if inspection.status != "ok":
                return self._abstain(path, inspection)
            return self._answer(path, speech, inspection.speech_s, asking)

    def _as_trained(self, clip: Clip) -> Clip:
        return replace(clip, window_s=self.card.window_s or clip.window_s)

    def _abstain(self, path: str | None, inspection: Inspection) -> Prediction:
        nothing = dict.fromkeys(self.readers)
        return Prediction(
            path, inspection.status, inspection.speech_s, nothing, message=inspection.cause
        )

    def _answer(
        self, path: str | None, speech: Speech, speech_s: float, asking: Asking
    ) -> Prediction:
        if not self.familiarity.is_familiar(speech.vector[self.pooling.last_mean], speech.seconds):
            known = listing(next(iter(self.readers.values())).head.names)
            message = f"it is unlike the speech that the model learned from: {known}."
            return Prediction(
                path,
                "unfamiliar",
                speech_s,
                dict.fromkeys(self.readers),
                None,
                message,
                self.labels,
            )
        answers: dict[str, Label | Place | None] = {}
        for target, reader in self.readers.items():
            head, (scores, probabilities) = (
                reader.head,
                reader.read([speech], asking.priors.get(target, 1.0)),
            )
            if isinstance(head, LabelHead):
                answers[target] = head.answer(probabilities[0], asking.min_confidence)
            else:
                answers[target] = head.answer(scores, probabilities, np.array([speech.seconds]))
        return Prediction(path, "ok", speech_s, answers)


def load(folder: PathLike) -> Model:
    """Open a model that `Model.save` or `isogloss train` wrote. It needs no network."""
    return Model(**vars(read_parts(Path(folder))))
