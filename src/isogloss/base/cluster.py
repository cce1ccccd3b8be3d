"""Work on a Dask cluster, in order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from isogloss.base.errors import InputError, needs_extra

TASKS_AHEAD = 4096  # enough for a thousand cores, and for more that join later
CONNECT_S = 15


def connect(address: str) -> Any:
    with needs_extra("--cluster", "cluster"):
        from distributed import Client
    try:
        return Client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and give "
            "the address that it prints."
        ) from error


def on_cluster[Task, Result](
    client: Any, function: Callable[..., Result], tasks: Iterable[Task], *shared: Any
) -> Iterator[tuple[Task, Result]]:
    """`function(task, *shared)` for each. Dask gives a dead worker's tasks to another."""
    tasks, pending = iter(tasks), deque[Any]()
    while True:
        for task in islice(tasks, TASKS_AHEAD - len(pending)):
            pending.append((task, client.submit(function, task, *shared, pure=False)))
        if not pending:
            return
        task, future = pending.popleft()
        yield task, future.result()


def unreadable_there(name: object) -> InputError:
    return InputError(
        f"A worker cannot read {name}, though this machine can. Keep the audio on storage that "
        "all workers see at the same path."
    )
