"""The server beside the library: python benchmarks/serving.py DATA. It needs `web` and httpx."""

import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path

import httpx
import numpy as np
from common import main, show

import isogloss

CLIENTS, LOAD_S = 8, 120


def load(data):
    model = isogloss.train(data / "vispeech/train.csv")
    paths = [
        Path(path) for path in isogloss.read_corpus(data / "vispeech/test.csv").table["path"][::5]
    ]
    with tempfile.TemporaryDirectory() as scratch:
        model.save(Path(scratch, "model"))
        command = [sys.executable, "-m", "isogloss", "serve", Path(scratch, "model"), "--port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                measure(
                    model,
                    paths,
                    re.search(r"http://[\d.:]+", server.stderr.readline())[0],
                    server.pid,
                )
            finally:
                server.terminate()


def measure(model, paths, address, pid):
    def post(client, path, route="predict"):
        return client.post(f"{address}/{route}", files={"audio": path.read_bytes()}).status_code

    def took(job, *arguments):
        start = time.perf_counter()
        job(*arguments)
        return time.perf_counter() - start

    def memory():
        return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) // 1024

    def hammer(first):
        with httpx.Client(timeout=60, trust_env=False) as client:
            statuses, end = [], time.perf_counter() + LOAD_S
            for path in cycle(np.roll(paths, first)):
                if time.perf_counter() > end:
                    return statuses
                statuses.append(post(client, path))
        return statuses

    with httpx.Client(timeout=60, trust_env=False) as client:
        served, direct = np.median(
            [(took(post, client, p), took(model.predict, p)) for p in paths[:100]], axis=0
        )
        page = np.median([took(post, client, path, "page/answer") for path in paths[:20]])
    show(
        "One client: median latency",
        f"{1000 * served:.1f} ms",
        f"model.predict {1000 * direct:.1f} ms: {served / direct:.2f} times",
    )
    show("The page's answer, with its sounds", f"{1000 * page:.0f} ms")
    batch = len(paths) / took(lambda: list(model.predict_files(paths)))
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients, memories = pool.map(hammer, np.arange(CLIENTS) * len(paths) // CLIENTS), []
        for _ in range(4):
            time.sleep(LOAD_S / 4)
            memories.append(memory())
        statuses = np.concatenate(list(clients))
    rate = len(statuses) / LOAD_S
    show(
        f"{CLIENTS} clients: clips a second",
        f"{rate:.1f}, {(statuses != 200).sum()} errors",
        f"predict_files {batch:.1f}: {rate / batch:.0%}",
    )
    show("The server's memory, each half minute", f"{memories} MiB")


main(load)
