"""Kills, a full disk, two commands at once, and a cluster."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from helpers import command, wait_until, write_table

import isogloss
from isogloss.features.extractor import FeatureExtractor

# It is killed just before the new model would take the old one's place.
KILLED_WHILE_SAVING = """
import os, sys, isogloss, isogloss.base.files as files
model = isogloss.load(sys.argv[1])
files.require_replaceable = lambda *_, calls=[]: calls.append(1) or len(calls) < 2 or os._exit(9)
model.save(sys.argv[1])
"""


@pytest.fixture
def train(few, tmp_path):
    return command("train", write_table(few, tmp_path / "corpus.csv"), "--out", tmp_path / "model")


def entries(cache):
    return {path: path.stat().st_ino for path in cache.glob("frames/??/[!.]*")}


def is_the_same(folder, model, speech):
    return isogloss.load(folder).predict(speech, 16_000) == model.predict(speech, 16_000)


def test_a_killed_run_resumes_and_two_runs_share_a_cache(train, cache, few, speech, tmp_path):
    with subprocess.Popen(train) as first:
        wait_until(lambda: len(entries(cache)) > 8)
        first.kill()
    done = entries(cache)
    assert not (tmp_path / "model").exists()
    both = [subprocess.Popen(one) for one in (train, [*train[:-1], tmp_path / "other"])]
    assert [one.wait() for one in both] == [0, 0]
    assert done.items() < entries(cache).items()
    model = isogloss.train(few)
    assert is_the_same(tmp_path / "model", model, speech)
    assert is_the_same(tmp_path / "other", model, speech)


def test_training_on_many_threads_gives_the_same_model_twice(train, model, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    for name in ("first", "second"):
        subprocess.run([*train[:-1], tmp_path / name], check=True)
    first, second = (path.read_bytes() for path in tmp_path.glob("*/weights.safetensors"))
    assert hash(first) == hash(second)


def test_a_kill_while_saving_keeps_the_old_model_and_its_litter_goes(model, speech, tmp_path):
    model.save(tmp_path / "model")
    assert subprocess.call([sys.executable, "-c", KILLED_WHILE_SAVING, tmp_path / "model"]) == 9
    assert is_the_same(tmp_path / "model", model, speech)
    assert list(tmp_path.glob(".*.partial"))
    model.save(tmp_path / "model")
    assert os.listdir(tmp_path) == ["model"]


@pytest.mark.parametrize("room", [50_000, 5_000_000], ids=["in the cache", "in the model"])
def test_a_write_that_fails_leaves_nothing_half_written(
    room, train, cache, model, speech, tmp_path
):
    resource = pytest.importorskip("resource")
    model.save(tmp_path / "model")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    done = subprocess.run(train, preexec_fn=limit, capture_output=True, text=True)
    assert done.returncode == 1
    assert "free space" in done.stderr
    assert not list(tmp_path.rglob("*.partial"))
    assert is_the_same(tmp_path / "model", model, speech)


def test_a_cluster_gives_the_local_model_though_a_worker_dies(
    training, cache, model, speech, tmp_path, monkeypatch
):
    local = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    local += ["--scheduler-file", tmp_path / "scheduler.json"]
    worker = ["worker", *local, "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path]
    with ExitStack() as stack:
        pool, processes = stack.enter_context(ThreadPoolExecutor(1)), []
        for arguments in (["scheduler", "--port", "0", *local], worker, worker):
            processes.append(
                stack.enter_context(subprocess.Popen([sys.executable, "-m", "dask", *arguments]))
            )
            stack.callback(processes[-1].kill)
            wait_until(
                lambda: (
                    (tmp_path / "scheduler.json").exists()
                    and (tmp_path / "scheduler.json").stat().st_size
                )
            )
        address = json.loads((tmp_path / "scheduler.json").read_text())["address"]

        def kill_one():
            wait_until(lambda: len(entries(cache)) > 40)
            processes[1].kill()
            return len(entries(cache))

        at_the_kill = pool.submit(kill_one)
        monkeypatch.setattr(FeatureExtractor, "extract_window", None)  # only the workers may encode
        trained = isogloss.train(training, cluster=address)
    monkeypatch.undo()
    assert at_the_kill.result() < len(training)
    assert trained.predict(speech, 16_000) == model.predict(speech, 16_000)


def test_check_forecasts_the_cache(few, cache, cli, tmp_path):
    forecast = isogloss.check(few).forecast
    isogloss.train(few)
    used = sum(path.stat().st_size for path in entries(cache))
    assert 0.8 < forecast.cache_gb * 1e9 / used < 1.5
    assert (forecast.download_gb, 0.4 < forecast.memory_gb < 1) == (0, True)
    assert forecast.listening_s < forecast.train_s < forecast.evaluate_s
    assert "train will take about" in cli("check", write_table(few, tmp_path / "corpus.csv"))[1]


def test_a_swap_that_fails_halfway_keeps_the_old_model(model, speech, tmp_path, monkeypatch):
    model.save(tmp_path / "model")
    rename = Path.rename
    monkeypatch.setattr(
        Path, "rename", lambda old, new: 1 / 0 if old.suffix == ".partial" else rename(old, new)
    )
    with pytest.raises(ZeroDivisionError):
        model.save(tmp_path / "model")
    assert is_the_same(tmp_path / "model", model, speech)


def test_check_forecasts_a_download_without_making_it(training, tmp_path):
    table = write_table(training.select(np.arange(0, len(training), 8)), tmp_path / "corpus.csv")
    arguments = command("check", table, "--recipe", "accurate", "--json")
    done = subprocess.run(
        arguments, env=os.environ | {"HF_HOME": str(tmp_path)}, capture_output=True
    )
    large, usual = json.loads(done.stdout)["forecast"], isogloss.check(table).forecast
    assert 2.5 < large["download_gb"] < 2.7
    assert large["memory_gb"] > usual.memory_gb + 0.5
    assert large["cache_gb"] > 4 * usual.cache_gb
    assert not list(tmp_path.rglob("*.safetensors"))
