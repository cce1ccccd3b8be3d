"""Runs Praat in processes of its own, since it holds Python's lock and may never return."""

import atexit
import os
import pickle
import queue
import subprocess
import sys
import threading
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

from isogloss.audio.clip import AudioError
from isogloss.base.errors import needs_extra

TIMEOUT_S = 30.0  # for a block of audio, which usually takes under a second

_idle: queue.SimpleQueue[subprocess.Popen[bytes]] = queue.SimpleQueue()


def has_praat() -> bool:
    return bool(find_spec("parselmouth"))  # only its workers load it


def require_praat(feature: str) -> None:
    with needs_extra(feature, "praat"):
        if not has_praat():
            raise ImportError("Praat is not installed")


def praat(job: str, *arguments: Any) -> Any:
    """Call a function of `praat_jobs`. Each thread that calls at once gets its own process."""
    try:
        worker = _idle.get_nowait()
    except queue.Empty:
        worker = _start()
    assert worker.stdin
    assert worker.stdout
    (timer := threading.Timer(TIMEOUT_S, worker.kill)).start()
    try:
        worker.stdin.write(pickle.dumps((job, arguments)))
        worker.stdin.flush()
        result, cause = pickle.load(worker.stdout)
    except (OSError, EOFError, pickle.UnpicklingError) as error:
        _stop(worker)
        raise AudioError(
            "Praat hung or crashed on it. Listen to the clip, or remove it."
        ) from error
    finally:
        timer.cancel()
    _idle.put(worker)
    if cause:
        raise AudioError(f"Praat cannot work on it ({cause}). Listen to the clip, or remove it.")
    return result


def _start() -> subprocess.Popen[bytes]:
    """Not by multiprocessing, which a daemon such as Dask's worker may not use."""
    one_thread = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, env=os.environ | one_thread)


def _stop(worker: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), worker:
        worker.kill()


@atexit.register
def _stop_workers() -> None:
    while not _idle.empty():
        _stop(_idle.get())


def _serve() -> None:
    """Until the caller is gone. What Praat prints must not get among the answers."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    from isogloss.audio import praat_jobs

    with suppress(EOFError, OSError, KeyboardInterrupt):
        while True:
            job, arguments = pickle.load(sys.stdin.buffer)
            try:
                answer = getattr(praat_jobs, job)(*arguments), ""
            except praat_jobs.PraatError as error:
                answer = None, str(error).splitlines()[0].rstrip(".")
            answers.write(pickle.dumps(answer))
            answers.flush()


if __name__ == "__main__":
    _serve()
