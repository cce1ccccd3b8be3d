"""The whole job, on the bundled synthetic corpus."""

from dataclasses import replace
from pathlib import Path

from isogloss.base.files import require_replaceable
from isogloss.corpus.corpus import Corpus
from isogloss.corpus.reading import read_corpus
from isogloss.model.prediction import Prediction
from isogloss.model.training import train
from isogloss.tasks.evaluate import Evaluation, evaluate

TABLE = Path(__file__).parents[1] / "demo" / "synthetic.csv"


def demo_corpus() -> Corpus:
    """Six synthetic English accents from espeak-ng, with twelve voices and one place each."""
    return replace(read_corpus(TABLE), name="Synthetic accents")


def run_demo(out: Path) -> tuple[Evaluation, list[Prediction]]:
    require_replaceable(out / "model", "model")
    corpus = demo_corpus()
    evaluation = evaluate(corpus, folds=4, out=out / "evaluation")
    unheard = corpus.table["speaker"].isin(corpus.table.drop_duplicates("dialect")["speaker"])
    model = train(corpus.select(~unheard))
    model.save(out / "model")
    return evaluation, model.predict_speakers(corpus.select(unheard))
