"""isogloss as a scikit-learn classifier."""

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from isogloss.audio.clip import RATE
from isogloss.audio.inputs import as_clip
from isogloss.base.arrays import Array
from isogloss.base.errors import InputError, abridged
from isogloss.base.files import PathLike
from isogloss.corpus.corpus import ORIGIN, Corpus
from isogloss.corpus.reading import NO_SPEAKERS
from isogloss.model.fitting import read_rows
from isogloss.model.training import train
from isogloss.recipe.reading import RecipeLike

TARGET = "dialect"


class DialectClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """`X` is a list of whatever `Model.predict` takes. Bare samples are at `rate` hertz.

    It never abstains: unfamiliar speech gets the best guess, and silence even odds. Clips are
    encoded once, since all clones share the cache. After `fit`, `model_` is the `Model`.
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        recipe: RecipeLike = None,
        *,
        encoder: PathLike | None = None,
        rate: int = RATE,
        device: str = "auto",
    ) -> None:
        self.recipe, self.encoder, self.rate, self.device = recipe, encoder, rate, device

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """`groups` are the speakers. Without them, the probabilities may be far too sure."""
        corpus, labels = self._corpus(X), column_or_1d(y)
        speakers = corpus.table["speaker"] if groups is None else column_or_1d(groups)
        if not len(corpus) == len(labels) == len(speakers):
            raise InputError(
                f"X has {len(corpus):,} clips, y {len(labels):,} labels and groups "
                f"{len(speakers):,} speakers. Give one label and one speaker for each clip."
            )
        if len(lacking := np.flatnonzero(pd.isna(labels) | pd.isna(speakers) | (labels == ""))):
            raise InputError(
                f"X[{lacking[0]}] has no label or no speaker. Give it both, or drop it."
            )
        check_classification_targets(labels)
        table = corpus.table.assign(
            speaker=list(map(str, speakers)), dialect=list(map(str, labels))
        )
        corpus = replace(corpus, table=table, findings=(NO_SPEAKERS,) if groups is None else ())
        self.model_ = train(
            corpus, self.recipe, targets=TARGET, encoder=self.encoder, device=self.device
        )
        self.classes_ = np.unique(labels)
        return self

    def predict_proba(self, X: Any) -> Array:
        """(clips, `classes_`), with all classes equally likely beforehand."""
        check_is_fitted(self)
        embedder, head = self.model_.embedder, self.model_.heads[TARGET]
        # First in whole windows, as training has them, so that other folds find them in the cache.
        whole = replace(self.model_, embedder=replace(embedder, window_s=math.inf))
        with whole.features(self._corpus(X)) as features:
            if faults := [found for found in features.findings() if found.kind == "unreadable"]:
                raise InputError("\n".join(abridged(faults)))
            rows = np.arange(len(features.table))
            _, found = read_rows(features.cut_to(embedder.window_s), rows, embedder, head)
        table = pd.DataFrame(found, columns=head.names)  # a class may have had no usable clip
        return np.asarray(table.reindex(columns=list(map(str, self.classes_)), fill_value=0.0))

    def predict(self, X: Any) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _corpus(self, X: Any) -> Corpus:
        if isinstance(X, pd.DataFrame | np.ndarray):  # a row is a clip: its samples, or one cell
            X = np.asarray(X)
            X = X[:, 0] if X.shape[1:] == (1,) else X
        if isinstance(X, str | bytes | os.PathLike | Mapping) or not len(X):
            raise InputError("X must list one clip or more. Give a list of paths or of arrays.")
        clips = [as_clip(one, self.rate) for one in X]
        audio = [clip.audio for clip in clips]
        places = [f"X[{at}]" for at in range(len(audio))]
        names = [str(a) if isinstance(a, Path) else p for a, p in zip(audio, places, strict=True)]
        in_memory = {n: a for n, a in zip(names, audio, strict=True) if not isinstance(a, Path)}
        table = pd.DataFrame({"path": names, "speaker": places, ORIGIN: places})
        table[["start", "end", "channel"]] = np.array(
            [(clip.start_s, clip.end_s, clip.channel) for clip in clips], float
        )
        return Corpus(table, "X", in_memory=in_memory)
