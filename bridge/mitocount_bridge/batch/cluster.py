"""Running jobs on Dask workers: this machine's own, or those of a scheduler."""

import logging
import queue
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import resource_tracker
from pathlib import Path

import dask
from distributed import Client, Future, KilledWorker, LocalCluster

from mitocount.base.documents import read_json
from mitocount.base.errors import MitocountError
from mitocount_bridge.batch.jobs import Setup, SlideJob
from mitocount_bridge.batch.receipts import Outcome
from mitocount_bridge.batch.work import count_job

_LOCAL_SETTINGS = {
    "distributed.nanny.pre-spawn-environ": {},  # Dask would hold torch to one core
    "distributed.scheduler.allowed-failures": 0,  # `run_jobs` tries again by itself
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
}
_IGNORE_CTRL_C = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"


@contextmanager
def connect(scheduler: str | None, workers: int) -> Iterator[Client]:
    """`scheduler` is an address or a scheduler file. With none, workers are started here."""
    with ExitStack() as stack:
        if scheduler:
            yield stack.enter_context(_remote(scheduler))
            return
        stack.enter_context(dask.config.set(_LOCAL_SETTINGS))
        with _deaf_to_ctrl_c():
            cluster = stack.enter_context(
                LocalCluster(
                    n_workers=workers,
                    threads_per_worker=1,
                    host="127.0.0.1",
                    dashboard_address=None,
                    scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # it is off, but takes a port
                    security=True,  # or any user of this machine could run code as us
                    memory_limit=0,
                    silence_logs=logging.CRITICAL,
                    preload=[_IGNORE_CTRL_C],
                )
            )
            client = stack.enter_context(Client(cluster, set_as_default=False))
        stack.callback(_stop_workers, cluster)
        yield client


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """A terminal interrupts the workers too, and they would print tracebacks. They inherit this block."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    resource_tracker.ensure_running()  # or its start would lift the block
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _stop_workers(cluster: LocalCluster) -> None:
    """Without waiting for a slide in hand. Its files are whole or absent."""
    for nanny in list(cluster.workers.values()):
        with suppress(Exception):  # closing the cluster ends what is left
            cluster.sync(nanny.close, timeout=0.2)


def _remote(scheduler: str) -> Client:
    try:
        if scheduler.lower().endswith(".json"):
            scheduler = read_json(Path(scheduler))["address"]
        return Client(scheduler, set_as_default=False)
    except (OSError, ValueError, TypeError, KeyError, RuntimeError) as error:
        raise MitocountError(
            scheduler, f"no Dask scheduler answers there ({error})", "Check --scheduler, and its TLS settings"
        ) from error


def run_jobs(
    client: Client, jobs: Sequence[SlideJob], setup: Setup, wait_s: float, tick: Callable[[], None]
) -> Iterator[tuple[SlideJob, Outcome]]:
    """Each job with its outcome, as they finish. `tick` is called every second of waiting."""
    suspects = []
    for job, outcome in _finished(client, jobs, setup, wait_s, tick):
        if outcome is None:
            suspects.append(job)
        else:
            yield job, outcome
    # Dask blames every job that a dying worker held. Run alone, only the guilty one fails.
    for suspect in suspects:
        for job, outcome in _finished(client, [suspect], setup, wait_s, tick):
            remedy = "Check the slide, and the workers' memory"
            yield job, outcome or MitocountError(job.name, "the workers die while counting it", remedy)


def _finished(
    client: Client, jobs: Sequence[SlideJob], setup: Setup, wait_s: float, tick: Callable[[], None]
) -> Iterator[tuple[SlideJob, Outcome | None]]:
    """None where the job's workers died."""
    finished: queue.SimpleQueue[Future] = queue.SimpleQueue()
    pending, staffed_at = {}, time.monotonic()
    # The largest first, so that no worker is left with one when the others are done.
    for job in sorted(jobs, key=_bytes, reverse=True):
        if client.status != "running":
            yield job, _cut_off(job)
            continue
        future = client.submit(count_job, job, setup, pure=False)
        pending[future] = job
        future.add_done_callback(finished.put)
    while pending and client.status == "running":
        try:
            future = finished.get(timeout=1)
        except queue.Empty:
            tick()
            if _has_workers(client):
                staffed_at = time.monotonic()
            elif time.monotonic() - staffed_at > wait_s:
                break
        else:
            job, staffed_at = pending.pop(future), time.monotonic()
            yield job, _outcome(job, future)
    for job in pending.values():
        idle = MitocountError(
            job.name, f"the cluster had no worker for {wait_s:g} s", "Start one and run again"
        )
        yield job, idle if client.status == "running" else _cut_off(job)


def _bytes(job: SlideJob) -> int:
    with suppress(OSError):
        return job.slide.stat().st_size
    return 0


def _has_workers(client: Client) -> bool:
    try:
        return bool(client.nthreads())
    except Exception:  # a client that is losing its scheduler raises several kinds
        return False


def _outcome(job: SlideJob, future: Future) -> Outcome | None:
    try:
        return future.result()
    except KilledWorker:
        return None
    except CancelledError:
        return _cut_off(job)
    except Exception as error:  # no slide may stop the others
        return MitocountError(
            job.name, f"counting it failed ({error!r})", "Try it alone with 'mitocount count'"
        )


def _cut_off(job: SlideJob) -> MitocountError:
    return MitocountError(job.name, "the scheduler was lost", "Start it and run again")
