import logging
import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

import isogloss
from isogloss.features.extractor import FeatureExtractor

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# The workers inherit this. Else their libraries' idle threads spin, and cost a third of the time.
os.environ.setdefault("OMP_NUM_THREADS", "1")

collect_ignore = [] if find_spec("lightning_fabric") else ["neural"]

SHARED = Path(__file__).parents[2] / "shared" / "data"


def pytest_itemcollected(item):
    if item.path.parent.name == "neural":
        item.add_marker("neural")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """One for each run, which its workers share."""
    own = tmp_path_factory.getbasetemp()
    run = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    os.environ["ISOGLOSS_CACHE"] = str(run / "cache")


@pytest.fixture(autouse=True)
def _plain_logging():
    yield
    logger = logging.getLogger("isogloss")
    logger.handlers, logger.propagate = [], True


@pytest.fixture(scope="session")
def data():
    if not SHARED.is_dir():
        pytest.skip("the real corpora are not here")
    return SHARED


@pytest.fixture(scope="session")
def accents():
    """Three synthetic accents, with twelve speakers of four clips each."""
    demo = isogloss.demo_corpus()
    return demo.select(demo.table["site"].isin(["London", "Edinburgh", "Omaha"]))


@pytest.fixture(scope="session")
def unheard(accents):
    return accents.select(accents.table["speaker"].str.endswith(("00", "01")))


@pytest.fixture(scope="session")
def training(accents):
    return accents.select(~accents.table["speaker"].str.endswith(("00", "01")))


@pytest.fixture(scope="session")
def model(training):
    return isogloss.train(training)


@pytest.fixture(scope="session")
def model_folder(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "model"
    model.save(folder)
    return folder


@pytest.fixture(scope="session")
def speech(unheard):
    """A few seconds of a Scottish voice that the model has not heard."""
    from helpers import voice

    return voice(unheard, "synthetic-edinburgh-00")[: 6 * 16_000]


@pytest.fixture(scope="session")
def cued(accents, tmp_path_factory):
    """Training and test clips of 2 s. Half of the speakers have a warble, at the time in `cue`."""
    from helpers import with_cue

    corpus = with_cue(accents, tmp_path_factory.mktemp("cued"))
    unheard = corpus.table["speaker"].str.endswith(("00", "01"))
    return corpus.select(~unheard), corpus.select(unheard)


@pytest.fixture(scope="session")
def tuned(cued):
    recipe = {
        "base": "gutscher",
        "encoder": {"name": "openai/whisper-tiny", "layers": [1]},
        "training": {"epochs": 5, "learning_rate": 1e-3, "batch": 8},
        "augment": {"noise": 0, "masks": 0},
    }
    return isogloss.train(cued[0], recipe)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs the command, and gives its exit status, standard output and standard error."""
    from isogloss.cli.app import main

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["isogloss", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def encoded(monkeypatch):
    """The windows that are encoded from now on."""
    windows, hear = [], FeatureExtractor.extract_window
    monkeypatch.setattr(
        FeatureExtractor,
        "extract_window",
        lambda self, w, *more: windows.append(w) or hear(self, w, *more),
    )
    return windows


@pytest.fixture
def cache(model, tmp_path, monkeypatch):
    """An empty one, but for the encoder."""
    shutil.copytree(Path(os.environ["ISOGLOSS_CACHE"], "graphs"), tmp_path / "cache/graphs")
    monkeypatch.setenv("ISOGLOSS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def few(training):
    """A clip of each training speaker."""
    return training.select(~training.table["speaker"].duplicated())
