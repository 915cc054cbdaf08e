"""Make days side by side. Scoring, compressing and waiting for the store all let other threads run."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from joblib import cpu_count
from threadpoolctl import threadpool_limits

MOST_THREADS = 4
"""Beyond this they mostly wait for the interpreter."""

Item = TypeVar("Item")
Result = TypeVar("Result")


def side_by_side(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, in order and only a few items ahead, so that memory does not grow with their number."""
    threads, pending = min(cpu_count(), MOST_THREADS), deque[Future[Result]]()
    # BLAS's own threads would spin against these, and their number would decide the rounding.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        remaining = iter(items)
        yield from map(work, islice(remaining, 1))  # alone, so that what they share is loaded once
        for item in remaining:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
