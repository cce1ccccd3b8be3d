"""Learn from recordings where speakers come from."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from isogloss.asr.saving import save_transcripts as save_transcripts
    from isogloss.base.errors import InputError as InputError
    from isogloss.corpus.corpus import Corpus as Corpus
    from isogloss.corpus.reading import read_corpus as read_corpus
    from isogloss.model.estimator import DialectClassifier as DialectClassifier
    from isogloss.model.model import Model as Model
    from isogloss.model.model import load as load
    from isogloss.model.prediction import Prediction as Prediction
    from isogloss.model.training import train as train
    from isogloss.recipe.settings import Recipe as Recipe
    from isogloss.report.geojson import geojson as geojson
    from isogloss.tasks.archive import save_predictions as save_predictions
    from isogloss.tasks.check import check as check
    from isogloss.tasks.compare import compare as compare
    from isogloss.tasks.demo import demo_corpus as demo_corpus
    from isogloss.tasks.distances import distances as distances
    from isogloss.tasks.embed import save_embeddings as save_embeddings
    from isogloss.tasks.evaluate import Evaluation as Evaluation
    from isogloss.tasks.evaluate import evaluate as evaluate
    from isogloss.tasks.explain import explain as explain
    from isogloss.tasks.finetune import finetune as finetune
    from isogloss.tasks.locate import locate as locate
    from isogloss.tasks.prepare import prepare as prepare
    from isogloss.tasks.probe import probe as probe
    from isogloss.tasks.timeline import timeline as timeline
    from isogloss.tasks.transcribe import transcribe as transcribe
    from isogloss.tasks.word_errors import fit_votes as fit_votes
    from isogloss.tasks.word_errors import word_errors as word_errors
    from isogloss.web.server import serve as serve

# Each name is imported when first used, so that a prediction does not load what training needs.
_HOMES = {
    "Corpus": "corpus.corpus",
    "DialectClassifier": "model.estimator",
    "Evaluation": "tasks.evaluate",
    "InputError": "base.errors",
    "Model": "model.model",
    "Prediction": "model.prediction",
    "Recipe": "recipe.settings",
    "check": "tasks.check",
    "compare": "tasks.compare",
    "demo_corpus": "tasks.demo",
    "geojson": "report.geojson",
    "distances": "tasks.distances",
    "evaluate": "tasks.evaluate",
    "load": "model.model",
    "locate": "tasks.locate",
    "prepare": "tasks.prepare",
    "probe": "tasks.probe",
    "read_corpus": "corpus.reading",
    "transcribe": "tasks.transcribe",
    "save_embeddings": "tasks.embed",
    "save_transcripts": "asr.saving",
    "word_errors": "tasks.word_errors",
    "fit_votes": "tasks.word_errors",
    "finetune": "tasks.finetune",
    "explain": "tasks.explain",
    "serve": "web.server",
    "save_predictions": "tasks.archive",
    "timeline": "tasks.timeline",
    "train": "model.training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'isogloss' has no attribute '{name}'")
    return getattr(import_module(f"isogloss.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
