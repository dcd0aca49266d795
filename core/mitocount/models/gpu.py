"""One thread that does all of a process's GPU work, in batches that never change shape.

CUDA sets itself up again for each new thread and each new shape, which costs more than a small network does.
"""

import os
import threading
from concurrent.futures import Future
from functools import cache
from typing import NamedTuple

import numpy as np

from mitocount.models.peaks import Network

_STARTING = threading.Lock()


class _Request(NamedTuple):
    network: Network
    batch: int
    pixels: np.ndarray
    maps: Future[np.ndarray]


class GpuThread:
    def __init__(self) -> None:
        self._waiting: list[_Request] = []
        self._changed = threading.Condition()
        threading.Thread(target=self._serve, name="gpu", daemon=True).start()

    def run(self, network: Network, batch: int, pixels: np.ndarray) -> np.ndarray:
        """As `network(pixels)`, from any thread. The network is always given `batch` images."""
        request = _Request(network, batch, pixels, Future())
        with self._changed:
            self._waiting.append(request)
            self._changed.notify()
        return request.maps.result()

    def _serve(self) -> None:
        while True:
            _answer(self._next())

    def _next(self) -> list[_Request]:
        """The oldest request, and those that can share its batch."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting)
            first, *others = self._waiting
            taken, room, self._waiting = [first], -len(first.pixels) % first.batch, []
            for each in others:
                is_alike = each.network is first.network and each.pixels.shape[1:] == first.pixels.shape[1:]
                if is_alike and len(each.pixels) <= room:
                    taken.append(each)
                    room -= len(each.pixels)
                else:
                    self._waiting.append(each)
            return taken


def _answer(requests: list[_Request]) -> None:
    network, batch, first, _ = requests[0]
    ends = np.cumsum([len(each.pixels) for each in requests])
    try:
        padding = np.full((-ends[-1] % batch, *first.shape[1:]), 255, first.dtype)
        pixels = np.concatenate([*(each.pixels for each in requests), padding])
        maps = np.concatenate([network(part) for part in np.split(pixels, len(pixels) // batch)])
    except Exception as error:  # it belongs to those who asked, and the next slide still needs this thread
        for each in requests:
            each.maps.set_exception(error)
    else:
        for each, part in zip(requests, np.split(maps, ends), strict=False):
            each.maps.set_result(part)


def gpu_thread() -> GpuThread:
    with _STARTING:
        return _thread_of(os.getpid())


@cache
def _thread_of(process: int) -> GpuThread:
    """A forked process inherits no threads."""
    return GpuThread()
