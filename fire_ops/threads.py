"""The one thread pool. Scoring, compressing and waiting for the store all let other threads run."""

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
    """Like `in_threads`, for work that computes: a thread for each core."""
    # BLAS's own threads would spin against these, and their number would decide the rounding.
    with threadpool_limits(1, "blas"):
        remaining = iter(items)
        yield from map(work, islice(remaining, 1))  # alone, so that what they share is loaded once
        yield from in_threads(work, remaining, min(cpu_count(), MOST_THREADS))


def in_threads(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Iterator[Result]:
    """Like `map`, in order and only a few items ahead, so that memory does not grow with their number."""
    running = deque[Future[Result]]()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > threads:
                yield running.popleft().result()
        yield from (future.result() for future in running)
