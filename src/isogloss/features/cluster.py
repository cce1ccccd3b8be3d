"""Fills the cache on a Dask cluster, whose workers see the same audio and the same cache."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import batched, islice
from pathlib import Path
from typing import Any

from isogloss.audio.clip import Clip
from isogloss.base.errors import InputError, needs_extra
from isogloss.base.threads import as_worker
from isogloss.features.cache import ClipCache, Entry
from isogloss.features.extractor import FeatureExtractor

TASK_CLIPS = 16
TASKS_AHEAD = 4096  # enough for a thousand cores, and for more that join later
CONNECT_S = 15

type Maker = Callable[[], FeatureExtractor]  # it travels to the workers, so it must pickle

_lock = threading.Lock()
_extractors: dict[str, FeatureExtractor] = {}


class ClusterCache(ClipCache):
    def __init__(self, make: Maker, address: str) -> None:
        with needs_extra("--cluster", "cluster"):
            from distributed import Client
        try:
            self._client = Client(address, timeout=CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and "
                "give the address that it prints."
            ) from error
        super().__init__(make())
        self._make, self.folder = make, self.folder.resolve()

    def close(self) -> None:
        self._client.close()

    def add_all(self, clips: Iterable[Clip]) -> Iterator[Entry]:
        """Dask gives a dead worker's tasks to another, which finds what was done in the cache."""
        tasks, pending = batched(clips, TASK_CLIPS, strict=False), deque[Any]()
        while True:
            for task in islice(tasks, TASKS_AHEAD - len(pending)):
                sent = [replace(clip, audio=Path(str(clip.audio)).absolute()) for clip in task]
                future = self._client.submit(_add, self._make, self.folder, sent, pure=False)
                pending.append((task, future))
            if not pending:
                return
            task, future = pending.popleft()
            for clip, entry in zip(task, future.result(), strict=True):
                # A failure may be the worker's alone, and must not drop a clip that is fine.
                if entry.inspection.error and not (entry := self.add(clip)).inspection.error:
                    raise InputError(
                        f"A worker cannot read {clip.audio}, though this machine can. Keep the "
                        "audio on storage that all workers see at the same path."
                    )
                yield replace(entry, clip=clip)


def _add(make: Maker, folder: Path, clips: list[Clip]) -> list[Entry]:
    if not folder.is_dir():
        raise InputError(
            f"A worker does not see the cache, {folder.parent}. Set ISOGLOSS_CACHE to a folder "
            "that all workers see at the same path."
        )
    with _lock:
        if repr(make) not in _extractors:
            _extractors.clear()
            _extractors[repr(make)] = make()
        cache = ClipCache(_extractors[repr(make)], folder)
    with as_worker():
        return [cache.add(clip) for clip in clips]
