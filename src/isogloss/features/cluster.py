"""Fills the cache on a Dask cluster, whose workers see the same audio and the same cache."""

import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import batched, tee
from pathlib import Path

from isogloss.audio.clip import Clip
from isogloss.base.cluster import connect, on_cluster, unreadable_there
from isogloss.base.errors import InputError
from isogloss.base.threads import as_worker
from isogloss.features.cache import ClipCache, Entry
from isogloss.features.extractor import FeatureExtractor

TASK_CLIPS = 16

type Maker = Callable[[], FeatureExtractor]  # it travels to the workers, so it must pickle

_lock = threading.Lock()
_extractors: dict[str, FeatureExtractor] = {}


class ClusterCache(ClipCache):
    def __init__(self, make: Maker, address: str) -> None:
        self._client = connect(address)
        super().__init__(make())
        self._make, self.folder = make, self.folder.resolve()

    def close(self) -> None:
        self._client.close()

    def add_all(self, clips: Iterable[Clip]) -> Iterator[Entry]:
        given, sent = tee(clips)
        tasks = batched(map(absolute, sent), TASK_CLIPS, strict=False)
        done = on_cluster(self._client, _add, tasks, self._make, self.folder)
        for clip, entry in zip(given, (e for _, entries in done for e in entries), strict=True):
            # A failure may be the worker's alone, and must not drop a clip that is fine.
            if entry.inspection.error and not (entry := self.add(clip)).inspection.error:
                raise unreadable_there(clip.audio)
            yield replace(entry, clip=clip)


def absolute(clip: Clip) -> Clip:
    return replace(clip, audio=Path(str(clip.audio)).absolute())


def _add(clips: Iterable[Clip], make: Maker, folder: Path) -> list[Entry]:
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
