"""Work that decodes slides runs in a process of its own, so that a crash fails only one request."""

import multiprocessing
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from mitocount.base.errors import MitocountError
from mitocount_server.worker import become_child

Done = TypeVar("Done")


class Apart:
    def __init__(self) -> None:
        self._lock, self._pool = threading.Lock(), _new_pool()

    def run(self, work: Callable[..., Done], *arguments: Any) -> Done:
        with self._lock:
            try:
                return self._pool.submit(work, *arguments).result()
            except BrokenProcessPool as error:
                self._pool = _new_pool()
                raise MitocountError(
                    "the slide", "reading it crashed the decoder", "Export it again"
                ) from error

    def close(self) -> None:
        self._pool.shutdown(wait=False)


def _new_pool() -> ProcessPoolExecutor:
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), become_child)
    pool.submit(int)  # starts it, so that nobody waits for its imports
    return pool
