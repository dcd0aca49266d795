"""Running work on every core, in order, with little of it in memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Job = TypeVar("Job")
Done = TypeVar("Done")


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(
    work: Callable[[Job], Done], jobs: Iterable[Job], workers: int | None = None
) -> Iterator[Done]:
    """Like `map`. It runs only a little ahead, so a caller that stops or pauses frees the cores."""
    workers = workers or min(cores(), 8)
    pool = ThreadPoolExecutor(workers)
    running: deque[Future[Done]] = deque()
    try:
        for job in jobs:
            running.append(pool.submit(work, job))
            if len(running) > 2 * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
