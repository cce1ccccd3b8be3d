"""Work on every core, in order and in bounded memory."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
from typing import Any

from threadpoolctl import ThreadpoolController

CORES = os.process_cpu_count() or 1

_thread = threading.local()
_lock = threading.Lock()
_limits: list[Any] = []
_controller = cache(ThreadpoolController)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Keep BLAS from competing with our threads. The last user to leave restores the setting."""
    with _lock:
        _limits.append(_limits[0] if _limits else _controller().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            limit = _limits.pop()
            if not _limits:
                limit.restore_original_limits()


@contextmanager
def as_worker() -> Iterator[None]:
    """For a thread of someone else's pool: it starts no threads of its own."""
    was, _thread.is_worker = getattr(_thread, "is_worker", False), True
    try:
        with single_threaded_blas():
            yield
    finally:
        _thread.is_worker = was


def parallel[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], ahead: int = 4, threads: int = CORES
) -> Iterator[Result]:
    """Like `map`, with `ahead` items a thread under way.

    Only the outermost call that has several items starts threads. So many recordings are shared
    out by recording, and one long recording by window.
    """
    items = iter(items)
    first = list(islice(items, 2))
    if min(len(first), threads) < 2 or getattr(_thread, "is_worker", False):
        yield from map(function, chain(first, items))
        return
    pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_thread, "is_worker", True))
    with single_threaded_blas():
        try:
            yield from pool.map(function, chain(first, items), buffersize=ahead * threads)
        finally:
            pool.shutdown(cancel_futures=True)
