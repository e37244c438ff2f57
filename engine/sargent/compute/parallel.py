"""A thread pool over deterministic chunks.

numba's `parallel=True` aborts the process when two threads use it at once, and merges sums in completion order.
Chunks that depend only on the data give identical results for any thread count, and provide cancellation points.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from itertools import count
from typing import Any

from sargent.compute.progress import raise_if_cancelled

DEFAULT_CHUNK_SIZE = 32_768
_CPU_COUNT = os.process_cpu_count() or 1


def get_thread_count() -> int:
    """Return the CPU count, unless `NUMBA_NUM_THREADS` overrides it, as joblib does for its workers."""
    return max(1, int(os.environ.get("NUMBA_NUM_THREADS") or _CPU_COUNT))


@cache
def _get_thread_pool(worker_count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(worker_count, thread_name_prefix="sargent-pool")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_get_thread_pool.cache_clear)


def map_items[Item, Output](function: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
    """Compute ``[function(item) for item in items]`` in parallel. Reentrant and thread-safe."""
    if len(items) == 1:
        raise_if_cancelled()
        return [function(items[0])]
    results: list[Any] = [None] * len(items)
    index_counter = count()
    errors: list[BaseException] = []

    def process_pending_items() -> None:
        try:
            while not errors and (index := next(index_counter)) < len(items):
                raise_if_cancelled()
                results[index] = function(items[index])
        except BaseException as error:
            errors.append(error)

    worker_count = get_thread_count() - 1
    futures = [
        _get_thread_pool(worker_count).submit(copy_context().run, process_pending_items)
        for _ in range(min(worker_count, len(items) - 1))
    ]
    process_pending_items()
    for future in futures:
        # A task that is still queued behind another caller's tasks is cancelled, not awaited.
        if not future.cancel():
            future.result()
    if errors:
        raise errors[0]
    return results


def map_chunks[Output](
    function: Callable[[int, int], Output], row_count: int, chunk_size: int = DEFAULT_CHUNK_SIZE
) -> list[Output]:
    """Call ``function(start, stop)`` for each chunk of `chunk_size` rows, and return the results in row order."""
    return map_items(lambda start: function(start, min(start + chunk_size, row_count)), range(0, row_count, chunk_size))
