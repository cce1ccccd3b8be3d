"""The whole job, on the bundled synthetic corpus."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from isogloss.base.files import require_replaceable
from isogloss.corpus.corpus import Corpus
from isogloss.corpus.reading import read_corpus
from isogloss.model.model import Model
from isogloss.model.prediction import Prediction
from isogloss.model.training import digests_of, train
from isogloss.tasks.evaluate import Evaluation, evaluate

TABLE = Path(__file__).parents[1] / "demo" / "synthetic.csv"


def demo_corpus() -> Corpus:
    """Six synthetic English accents from espeak-ng, with twelve voices and one place each."""
    return replace(read_corpus(TABLE), name="Synthetic accents")


def demo_samples(model: Model) -> dict[str, Path]:
    """If the model learned from the demo's voices: a clip of each accent, in a voice held back."""
    if model.digests is None or not model.embedder.extractor:
        return {}
    corpus = demo_corpus()
    if not np.isin(model.digests, digests_of(corpus, listens=True)).all():
        return {}
    clips = corpus.table[_unheard(corpus)].drop_duplicates("dialect")
    return dict(zip(clips["dialect"], map(Path, clips["path"]), strict=True))


def _unheard(corpus: Corpus) -> pd.Series:
    return corpus.table["speaker"].isin(corpus.table.drop_duplicates("dialect")["speaker"])


def run_demo(out: Path) -> tuple[Evaluation, list[Prediction]]:
    require_replaceable(out / "model", "model")
    corpus = demo_corpus()
    evaluation = evaluate(corpus, folds=4, out=out / "evaluation")
    unheard = _unheard(corpus)
    model = train(corpus.select(~unheard))
    model.save(out / "model")
    return evaluation, model.predict_speakers(corpus.select(unheard))
