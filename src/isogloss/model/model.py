"""A trained model, and how it predicts."""

import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import batched, chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from isogloss.audio.clip import Clip
from isogloss.audio.inputs import Audio, as_clip, is_batch
from isogloss.audio.inspection import Inspection
from isogloss.base import hub
from isogloss.base.arrays import Array
from isogloss.base.errors import Finding, InputError
from isogloss.base.files import PathLike, Paths
from isogloss.base.marks import ITEMS, typed_items
from isogloss.base.names import as_list, folded
from isogloss.base.progress import tell
from isogloss.base.threads import parallel, single_threaded_blas
from isogloss.base.wording import listing
from isogloss.diarization.cleaning import INTERVIEWER
from isogloss.embedding.embedder import Embedder, Embedding, Observer
from isogloss.features.windows import NO_TEXT, WindowFeatures, text_windows
from isogloss.heads.familiarity import MIN_FAMILIARITY, Familiarity
from isogloss.heads.head import Head, LabelHead
from isogloss.heads.places import PlaceHead
from isogloss.model.answering import answer
from isogloss.model.card import Card
from isogloss.model.prediction import Prediction, PredictOptions, Prior
from isogloss.model.saved import read_model, write_model

if TYPE_CHECKING:  # one file's prediction must not wait for pandas to load
    from isogloss.corpus.corpus import Corpus
    from isogloss.corpus.sources import Source
    from isogloss.features.feature_set import FeatureSet

TOGETHER = 500  # recordings among which an interviewer is looked for
UNBIASED = PredictOptions({}, 0.0)

type Item = tuple[Any, Clip, list[Any]]  # what was given, its clip, and the voices left out


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Made by `train` or `load`. It never changes, so threads may share it, and it pickles."""

    card: Card
    embedder: Embedder
    heads: dict[str, Head]
    familiarity: Familiarity
    digests: Array | None = None  # of its training files or texts

    def __repr__(self) -> str:
        return f"<Model of {listing(self.heads)}, from {self.card.speakers:,} speakers>"

    @property
    def labels(self) -> dict[str, list[str]]:
        """The classes of each target that is a label."""
        return {target: h.classes for target, h in self.heads.items() if isinstance(h, LabelHead)}

    @property
    def places(self) -> PlaceHead | None:
        return next((head for head in self.heads.values() if isinstance(head, PlaceHead)), None)

    def save(self, folder: PathLike) -> None:
        write_model(self, Path(folder))

    @overload
    def predict(self, audio: Audio, rate: int | None = None, **options: Any) -> Prediction: ...
    @overload
    def predict(
        self, audio: list[Any], rate: int | None = None, **options: Any
    ) -> list[Prediction]: ...
    def predict(  # type: ignore[misc]
        self,
        audio: Any,
        rate: int | None = None,
        *,
        channel: int | str | None = None,
        prior: Prior | None = None,
        min_confidence: float = 0.0,
        min_familiarity: float = MIN_FAMILIARITY,
        interviewers: Paths = (),
    ) -> Prediction | list[Prediction]:
        """Answer for a file, its bytes, a Hugging Face row, samples at `rate` hertz, or a list.

        `prior` gives the classes' real frequencies; without it they are equally likely.
        `interviewers` are samples of voices to leave out.
        """
        options, several = (
            PredictOptions.of(self.labels, prior, min_confidence, min_familiarity),
            is_batch(audio),
        )
        found = list(
            self._predict(audio if several else [audio], rate, channel, options, interviewers)
        )
        return found if several else found[0]

    def predict_files(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        channel: int | str | None = None,
        prior: Prior | None = None,
        min_confidence: float = 0.0,
        min_familiarity: float = MIN_FAMILIARITY,
        interviewers: Paths = (),
    ) -> Iterator[Prediction]:
        """Answer for each file in turn, working on every core."""
        options = PredictOptions.of(self.labels, prior, min_confidence, min_familiarity)
        paths = [paths] if isinstance(paths, str | os.PathLike) else paths
        return self._predict(paths, None, channel, options, interviewers)

    def predict_text(
        self,
        text: str,
        *,
        prior: Prior | None = None,
        min_confidence: float = 0.0,
        min_familiarity: float = MIN_FAMILIARITY,
    ) -> Prediction:
        """Answer for a transcript."""
        options = PredictOptions.of(self.labels, prior, min_confidence, min_familiarity)
        return self.predict_words(text, options)

    def predict_words(self, text: str, options: PredictOptions) -> Prediction:
        if not (embedding := self._of_text(text)).count:
            return Prediction(None, "no-speech", 0.0, dict.fromkeys(self.heads), None, NO_TEXT)
        return self.answer(None, embedding, embedding.seconds, options)

    def predict_voices(
        self,
        recordings: Paths,
        *,
        channel: int | str | None = None,
        prior: Prior | None = None,
        min_confidence: float = 0.0,
        min_familiarity: float = MIN_FAMILIARITY,
        interviewers: Paths = (),
    ) -> list[Prediction]:
        """Find each recording's voices and their roles, and answer for each in order of talk."""
        from isogloss.diarization.voice_corpus import voices_in

        clips = [as_clip(Path(path), None, channel) for path in as_list(recordings)]
        segmentation = self.embedder.require_extractor().segmentation
        return [
            replace(prediction, role=roles.get(str(prediction.speaker)))
            for corpus, roles in voices_in(clips, interviewers, segmentation)
            for prediction in self.predict_speakers(
                corpus, prior=prior, min_confidence=min_confidence, min_familiarity=min_familiarity
            )
        ]

    def predict_speakers(
        self,
        corpus: Corpus | Source,
        *,
        prior: Prior | None = None,
        min_confidence: float = 0.0,
        min_familiarity: float = MIN_FAMILIARITY,
        interviewers: Paths = (),
    ) -> list[Prediction]:
        """Answer for each speaker's clips together. Each unreadable clip gets its own error."""
        from isogloss.corpus.reading import as_corpus

        corpus, options = (
            self.as_learned(as_corpus(corpus)),
            PredictOptions.of(self.labels, prior, min_confidence, min_familiarity),
        )
        with self.features(corpus, interviewers) as features, single_threaded_blas():
            tell([*corpus.remarks, *(f for f in features.findings() if f.kind == "flawed-audio")])
            speakers = corpus.table.groupby("speaker", sort=False).indices
            answers = features.map(
                lambda rows: self._speaker(features, rows, options), speakers.values()
            )
            return [
                replace(prediction, speaker=str(name))
                for name, found in zip(speakers, answers, strict=True)
                for prediction in found
            ]

    def embed(
        self, audio: Audio | list[Any], rate: int | None = None, *, channel: int | str | None = None
    ) -> Array:
        """The vector that the heads read, for whatever `predict` takes. A list gives a row each.

        A clip that is unreadable or has no speech is an error. In a list it is named, and is NaN.
        """
        several, vectors, failures = is_batch(audio), [], []
        model, items = self._informants(audio if several else [audio], rate, channel, ())  # type: ignore[arg-type]
        clips = (clip for _, clip, _ in items)
        for at, (clip, vector, inspection) in enumerate(model.embed_clips(clips)):
            vectors.append(vector)
            if inspection.status != "ok":
                name = clip.path or (f"Item {at} of the list" if several else "The audio")
                failures.append(Finding("no-embedding", f"{name}: {inspection.cause}"))
        if failures and not several:
            raise InputError(failures[0].message)
        tell(failures)
        return np.reshape(vectors, (-1, self.embedder.size)) if several else vectors[0]

    def embed_text(self, text: str | Iterable[str]) -> Array:
        """As `embed`, for a transcript or a list of them. An empty one is NaN."""
        embeddings = map(self._of_text, as_list(text))
        vectors = [
            embedding.vector if embedding.count else self._nothing for embedding in embeddings
        ]
        return (
            vectors[0] if isinstance(text, str) else np.reshape(vectors, (-1, self.embedder.size))
        )

    def embed_clips(self, clips: Iterable[Clip]) -> Iterator[tuple[Clip, Array, Inspection]]:
        def embed(clip: Clip) -> tuple[Clip, Array, Inspection]:
            with single_threaded_blas():
                embedding, inspection = self.embedder.embed(clip)
            return (
                clip,
                embedding.vector if inspection.status == "ok" else self._nothing,
                inspection,
            )

        return parallel(embed, clips, ahead=32)

    def features(
        self, corpus: Corpus, interviewers: Paths = ()
    ) -> AbstractContextManager[FeatureSet]:
        """The corpus as this model takes it, by way of the cache."""
        from isogloss.features.cache import ClipCache
        from isogloss.features.feature_set import features_of

        embedder = self.embedder
        cache = None if self.reads(corpus) else ClipCache(embedder.require_extractor())
        if not cache and "text" in corpus.table:
            texts = corpus.table["text"].map(embedder.as_learned)
            corpus = replace(corpus, table=corpus.table.assign(text=texts))
        steps = self.cleaning_steps(interviewers)
        return features_of(corpus, cache, steps, embedder.window_s, interviewers)

    def cleaning_steps(self, interviewers: Paths) -> tuple[str, ...]:
        """Its corpus's, and the removal of an interviewer of whom there are samples."""
        return (*self.embedder.cleaning, *[INTERVIEWER] * bool(interviewers))

    def as_learned(self, corpus: Corpus) -> Corpus:
        """A model of a word list takes each speaker's items together."""
        from isogloss.corpus.items import gathered, items_of

        if not self.card.items or ITEMS in corpus.table:
            return corpus
        corpus, known = gathered(corpus), set(map(folded, self.card.items))
        given = items_of(corpus.table)
        if unknown := [item for item in given if folded(item) not in known]:
            message = (
                f"The model does not know the items {listing(unknown)}. Name them as its corpus "
                f"did: {listing(self.card.items)}."
            )
            if unknown == given:
                raise InputError(message)
            tell([Finding("unknown-items", message)])
        return corpus

    def reads(self, corpus: Corpus) -> bool:
        """Whether it is the corpus's text that the model goes by, and not its audio."""
        listens = self.embedder.extractor and "path" in corpus.table
        return self.card.recipe.hears == "text" and not listens

    def as_json(self, prediction: Prediction) -> dict[str, Any]:
        """What programs get: the prediction, and whether the model may be too sure."""
        return prediction.to_dict() | (
            {} if self.card.speakers_known else {"speakers_known": False}
        )

    def predict_clip(
        self, clip: Clip, options: PredictOptions = UNBIASED, observer: Observer | None = None
    ) -> tuple[Prediction, Embedding, Inspection]:
        """Answer or abstain, and give what that rests on."""
        with single_threaded_blas():
            embedding, inspection = self.embedder.embed(clip, observer)
            if inspection.status != "ok":
                return self.abstain(clip.path, inspection), embedding, inspection
            prediction = self.answer(clip.path, embedding, inspection.speech_s, options)
        return prediction, embedding, inspection

    def abstain(self, path: str | None, inspection: Inspection) -> Prediction:
        nothing = dict.fromkeys(self.heads)
        return Prediction(
            path, inspection.status, inspection.speech_s, nothing, message=inspection.cause
        )

    def answer(
        self, path: str | None, embedding: Embedding, speech_s: float, options: PredictOptions
    ) -> Prediction:
        gist = self.embedder.gist(embedding.stats)
        stranger = self.familiarity.share_stranger(gist, embedding.seconds)
        return replace(
            answer(self.heads, embedding, stranger, options), path=path, speech_s=speech_s
        )

    @property
    def _nothing(self) -> Array:
        return np.full(self.embedder.size, np.nan, np.float32)

    def text_windows(self, text: str) -> list[WindowFeatures]:
        text = typed_items(text, self.card.items) if self.card.items else text
        return text_windows(self.embedder.as_learned(text))

    def _of_text(self, text: str) -> Embedding:
        if self.card.recipe.hears != "text":
            raise InputError("This model needs audio. Train one with `--recipe text`.")
        return Embedding(self.embedder, self.text_windows(text))

    def _predict(
        self,
        given: Iterable[Any],
        rate: int | None,
        channel: int | str | None,
        options: PredictOptions,
        interviewers: Paths,
    ) -> Iterator[Prediction]:
        model, items = self._informants(given, rate, channel, interviewers)

        def predict(item: Item) -> Prediction:
            one, clip, left_out = item
            prediction = replace(model.predict_clip(clip, options)[0], left_out=left_out)
            typed = isinstance(one, str | os.PathLike)  # the disk may spell it otherwise
            return replace(prediction, path=str(Path(one))) if typed else prediction

        return parallel(predict, items, ahead=32)

    def _informants(
        self, given: Iterable[Any], rate: int | None, channel: int | str | None, interviewers: Paths
    ) -> tuple[Model, Iterator[Item]]:
        """The clips without their other voices, and a model that leaves them so."""
        pairs = ((one, as_clip(one, rate, channel)) for one in given)
        if INTERVIEWER not in self.embedder.cleaning and not interviewers:
            return self, ((one, clip, []) for one, clip in pairs)
        from isogloss.diarization.voices import main_informants

        def muted(batch: tuple[tuple[Any, Clip], ...]) -> Iterator[Item]:
            found = main_informants([clip for _, clip in batch], interviewers, segmentation)
            return ((one, *informant) for (one, _), informant in zip(batch, found, strict=True))

        segmentation = self.embedder.require_extractor().segmentation
        steps = tuple(step for step in self.embedder.cleaning if step != INTERVIEWER)
        model = replace(self, embedder=replace(self.embedder, cleaning=steps))
        return model, chain.from_iterable(map(muted, batched(pairs, TOGETHER, strict=False)))

    def _speaker(
        self, features: FeatureSet, rows: Array, options: PredictOptions
    ) -> list[Prediction]:
        entries, usable = [features.entries[row] for row in rows], rows[features.usable[rows]]
        found = [self.abstain(e.clip.path, e.inspection) for e in entries if e.inspection.error]
        if not (readable := [entry for entry in entries if not entry.inspection.error]):
            return found
        paths = {entry.clip.path for entry in readable}
        path = paths.pop() if len(paths) == 1 and features.cache else None
        if not len(usable):
            longest = max((e.inspection for e in readable), key=lambda i: i.conditions.duration_s)
            return [
                *found,
                self.abstain(path, longest) if features.cache else self.predict_text(""),
            ]
        speech_s = sum(features.entries[row].inspection.speech_s for row in usable)
        embedding = Embedding(self.embedder, features.windows_of(usable))
        return [*found, self.answer(path, embedding, speech_s, options)]


def load(folder: PathLike) -> Model:
    """Open a model that `Model.save` or `isogloss train` wrote. A folder needs no network.

    Where there is none of that name, `owner/name` is fetched from Hugging Face.
    """
    return Model(*read_model(hub.folder_of(folder)))
