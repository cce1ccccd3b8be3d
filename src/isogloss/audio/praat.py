"""Runs Praat in processes of its own, since it holds Python's lock and may never return."""

import atexit
import queue
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from isogloss.audio.clip import AudioError
from isogloss.base.errors import needs_extra

TIMEOUT_S = 30.0  # for a block of audio, which usually takes under a second

_idle: queue.SimpleQueue[Any] = queue.SimpleQueue()


def has_praat() -> bool:
    return bool(find_spec("parselmouth") and find_spec("loky"))  # only its workers load Praat


def require_praat(feature: str) -> None:
    with needs_extra(feature, "praat"):
        if not has_praat():
            raise ImportError("Praat is not installed")


def praat(job: str, *arguments: Any) -> Any:
    """Call a function of `praat_jobs`. Each thread that calls at once gets its own process."""
    from loky import BrokenProcessPool, ProcessPoolExecutor

    try:
        worker = _idle.get_nowait()
    except queue.Empty:
        worker = ProcessPoolExecutor(1, env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"})
    try:
        result, cause = worker.submit(_run, job, arguments).result(TIMEOUT_S)
    except (TimeoutError, BrokenProcessPool) as error:
        worker.shutdown(wait=False, kill_workers=True)
        raise AudioError(
            "Praat hung or crashed on it. Listen to the clip, or remove it."
        ) from error
    _idle.put(worker)
    if cause:
        raise AudioError(f"Praat cannot work on it ({cause}). Listen to the clip, or remove it.")
    return result


@atexit.register
def _stop_workers() -> None:
    while not _idle.empty():
        _idle.get().shutdown()


def _run(job: str, arguments: tuple[Any, ...]) -> tuple[Any, str]:
    jobs = import_module("isogloss.audio.praat_jobs")
    try:
        return getattr(jobs, job)(*arguments), ""
    except jobs.PraatError as error:
        return None, str(error).splitlines()[0].rstrip(".")
