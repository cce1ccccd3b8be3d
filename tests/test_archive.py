"""Many recordings at once, long ones, and models that travel."""

import errno
import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import httpx
import huggingface_hub
import numpy as np
import pandas as pd
import pytest
from helpers import spelled_accents, voice, wait_until, write_audio
from huggingface_hub import errors

import isogloss
from isogloss.corpus.annotations import read_tiers
from isogloss.model.model import Model


@pytest.fixture
def archive(unheard, tmp_path):
    """No speakers, a missing file, a faulty row, and a column that we would also write."""
    paths = [os.path.relpath(path, tmp_path) for path in unheard.table["path"][::3]]
    table = pd.DataFrame(
        {"File": [*paths, "gone.wav", paths[0]], "Shelf Mark": "007", "Status": "=old"}
    )
    table.assign(start=[""] * (len(table) - 1) + ["soon"]).to_csv(
        tmp_path / "archive.csv", sep=";", index=False
    )
    return tmp_path / "archive.csv"


def test_each_row_keeps_its_columns_and_gets_its_answer(archive, model, model_folder, unheard, cli):
    out = archive.with_name("answers.csv")
    status, _, said = cli("predict", model_folder, archive, "--out", out)
    table, given = pd.read_csv(out, dtype=str), pd.read_csv(archive, sep=";", dtype=str)
    assert (status, "8 ok, 2 error" in said) == (1, True)
    assert list(table)[:5] == [*given, "isogloss_status"]
    assert table[["File", "Shelf Mark"]].equals(given[["File", "Shelf Mark"]])
    assert set(table["Status"]) == {"'=old"}
    assert list(table["dialect_predicted"][:8]) == list(unheard.table["dialect"][::3])
    assert "row 11" in table["message"].iat[-1]
    chances = model.predict(unheard.table["path"][0])["dialect"].probabilities
    assert float(table["dialect_p_Scottish"][0]) == pytest.approx(chances["Scottish"], abs=1e-5)

    assert "Wrote 10 rows" in cli("predict", model_folder, archive, "--out", out)[2]
    out.write_text("edited")
    assert "would be lost" in cli("predict", model_folder, archive, "--out", out)[2]
    assert "would be lost" in cli("predict", model_folder, archive, "--out", archive)[2]


def test_a_stopped_run_goes_on_where_it_was(model, unheard, tmp_path, monkeypatch):
    predict, calls, out = Model.predict_clip, [], tmp_path / "answers.csv"

    def stopping(self, clip, *more):
        calls.append(clip)
        if clip == unheard.clips()[16] and calls.count(clip) == 1:
            raise KeyboardInterrupt
        return predict(self, clip, *more)

    monkeypatch.setattr(Model, "predict_clip", stopping)
    with pytest.raises(KeyboardInterrupt):
        isogloss.save_predictions(model, unheard, out)
    before = len(calls)
    assert not out.exists()
    assert isogloss.save_predictions(model, unheard, out).total() == len(unheard)
    assert len(calls) - before == len(unheard) - 16
    assert list(pd.read_csv(out)["path"]) == list(unheard.table["path"])


def test_transcripts_get_a_table_too(tmp_path):
    new = spelled_accents(6, 1, seed=1).table[["dialect", "text"]]
    new.to_csv(tmp_path / "new.csv", index=False)
    isogloss.save_predictions(
        isogloss.train(spelled_accents()),
        tmp_path / "new.csv",
        tmp_path / "out.csv",
        min_familiarity=0,
    )
    table = pd.read_csv(tmp_path / "out.csv")
    assert table["dialect_predicted"].equals(table["dialect"])


def test_dasks_own_workers_predict_and_run_praat(archive, model_folder, training, cli, tmp_path):
    """As the manual starts them, they are daemons."""
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    local += ["--scheduler-file", file := tmp_path / "scheduler.json"]
    with ExitStack() as stack:
        for arguments in (["scheduler", "--port", "0"], ["worker", "--nthreads", "2"]):
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *local], cwd=tmp_path
            )
            stack.enter_context(process)
            stack.callback(process.terminate)
            wait_until(lambda: file.exists() and file.stat().st_size)
        address = json.loads(file.read_text())["address"]
        cli("predict", model_folder, archive, "--out", tmp_path / "there.csv", "--cluster", address)
        few = training.select(np.arange(0, len(training), 20))
        trained = isogloss.train(
            few, {"augment": {"voices": 1.0}}, targets="dialect", cluster=address
        )
    cli("predict", model_folder, archive, "--out", tmp_path / "here.csv")
    assert (tmp_path / "there.csv").read_text() == (tmp_path / "here.csv").read_text()
    assert "no-copy" not in {finding.kind for finding in trained.card.findings}


def test_a_timeline_finds_the_change_and_leaves_one_speaker_whole(
    model, model_folder, unheard, cli, tmp_path
):
    first, second = (voice(unheard, f"synthetic-{name}") for name in ("edinburgh-00", "omaha-01"))
    both = write_audio(tmp_path / "both.wav", np.concatenate([first, second]))
    spans = isogloss.timeline(model, both, out=tmp_path / "spans.csv")
    assert list(spans["dialect"]) == ["Scottish", "General American"]
    assert spans["end"][0] == spans["start"][1] == pytest.approx(len(first) / 16_000, abs=1.5)
    assert list(pd.read_csv(tmp_path / "spans.csv")["dialect"]) == list(spans["dialect"])
    assert (
        cli("predict", model_folder, both, "--timeline", "--out", tmp_path / "a.TextGrid")[0] == 0
    )
    assert [turn.text for turn in read_tiers(tmp_path / "a.TextGrid")[0].turns] == list(
        spans["dialect"]
    )
    twice = cli("predict", model_folder, both, both, "--timeline", "--out", tmp_path / "b.TextGrid")
    assert "overlap" in twice[2]
    alone = write_audio(tmp_path / "alone.wav", np.tile(first, 3))
    assert cli("predict", model_folder, alone, "--timeline")[1].count("Scottish") == 1


def test_a_saved_model_has_a_card_and_loads_by_its_name_on_the_hub(
    model, model_folder, speech, tmp_path, monkeypatch
):
    folder = shutil.copytree(model_folder, tmp_path / "snapshot")
    card = huggingface_hub.ModelCard.load(folder / "README.md")
    assert (card.data.library_name, card.data.base_model) == ("isogloss", ["openai/whisper-base"])
    assert "Scottish" in card.text
    (folder / "README.md").write_text("Its owner may edit this.")
    asked = []
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_, **__: folder / "model.json")
    monkeypatch.setattr(
        huggingface_hub, "snapshot_download", lambda name: asked.append(name) or folder
    )
    monkeypatch.chdir(tmp_path)
    assert isogloss.load("someone/accents").predict(speech, 16_000) == model.predict(speech, 16_000)
    with pytest.raises(isogloss.InputError, match="no model"):
        isogloss.load("snapshot/typo")
    assert asked == ["someone/accents"]


def refusal(kind, status):
    return kind(
        "refused",
        response=httpx.Response(status, request=httpx.Request("GET", "http://hub.invalid")),
    )


@pytest.mark.parametrize(
    ("error", "remedy"),
    [
        (errors.LocalEntryNotFoundError("offline"), "Check the network"),
        (refusal(errors.RepositoryNotFoundError, 401), "Check the spelling"),
        (refusal(errors.GatedRepoError, 403), "Accept its terms"),
        (OSError(errno.ENOSPC, "full"), "set HF_HOME"),
    ],
)
def test_each_failure_of_the_hub_has_its_remedy(error, remedy, monkeypatch):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", fail)
    with pytest.raises(isogloss.InputError, match=remedy):
        isogloss.load("someone/accents")
