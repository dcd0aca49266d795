"""Starting the server: the web threads, the worker process and the timers."""

import gc
import multiprocessing
import shutil
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial

import filelock
import numpy as np
import shapely
import waitress

from mitocount.access import access_file, publish_access
from mitocount.base.errors import MitocountError
from mitocount.hotspots.search import Search
from mitocount.hotspots.settings import SearchSettings
from mitocount.models.devices import choose_device
from mitocount.protocol import MAX_UPLOAD_BYTES
from mitocount_server.app import create_app
from mitocount_server.cache import Cache
from mitocount_server.database import Database
from mitocount_server.faults import explain, log, start_logging
from mitocount_server.gate import Gate
from mitocount_server.intake import Intake
from mitocount_server.jobs import Jobs
from mitocount_server.reports import Reports
from mitocount_server.reviews import Reviews
from mitocount_server.settings import Settings
from mitocount_server.upkeep import delete_old
from mitocount_server.watching import Watcher
from mitocount_server.worker import work

_THREADS = 24


def serve(settings: Settings) -> None:
    for root in settings.slide_roots:
        if not root.is_dir():
            raise MitocountError(root, "there is no such folder", "Check --slide-root, --map and --watch")
    if settings.device:
        choose_device(settings.device)
    try:
        settings.data.mkdir(0o700, parents=True, exist_ok=True)
        with filelock.FileLock(settings.data / "lock", timeout=0), _listen(settings) as listener:
            _serve(settings, listener)
    except filelock.Timeout as error:
        raise MitocountError(
            settings.data, "another server is using it", "Stop that one, or give --data"
        ) from error
    except OSError as error:
        raise MitocountError(
            settings.data, f"it cannot be used ({error.strerror})", "Choose another --data"
        ) from error


def _listen(settings: Settings) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        return socket.create_server((settings.host, settings.port), family=family, backlog=1024)
    except OSError as error:
        subject = f"{settings.host}:{settings.port}"
        raise MitocountError(
            subject, f"it cannot be listened on ({error.strerror})", "Choose another --port"
        ) from error


def _serve(settings: Settings, listener: socket.socket) -> None:
    start_logging()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    # Large bodies are spooled, and may show a patient.
    spool = settings.data / "spool"
    shutil.rmtree(spool, ignore_errors=True)
    spool.mkdir()
    tempfile.tempdir = str(spool)

    database = Database(settings.data)
    intake = Intake(settings, jobs := Jobs(database), Cache(database))
    reports = Reports(settings, jobs)
    jobs.requeue_running(after_crash=False)
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    access = publish_access(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
    gate = Gate(access.token, intake.check_room)
    _repeat(partial(_run_worker, settings, jobs), 0.2)
    _repeat(partial(delete_old, settings, jobs, reports), min(600, max(1, settings.keep_pixels_hours * 360)))
    _repeat(Watcher(intake).look, max(0.1, settings.settle_seconds / 4))
    threading.Thread(target=_warm_up, daemon=True).start()
    server = waitress.create_server(
        create_app(intake, Reviews(jobs), reports, gate),
        sockets=[listener],
        threads=_THREADS,
        connection_limit=400,
        max_request_body_size=MAX_UPLOAD_BYTES + 1,
        recv_bytes=2**20,
        inbuf_overflow=4 * 2**20,
        ident="mitocount",
    )
    server.channel_class = gate.channel()
    log.info("serving on %s; the token is in %s", access.url, access_file())
    gc.freeze()  # or each full collection walks all that the imports made
    sys.setswitchinterval(0.001)
    server.run()


def _warm_up() -> None:
    """Compiling or loading the search takes seconds, which the first verdict should not wait for."""
    Search(SearchSettings(), 1e4, shapely.box(0, 0, 300, 300)).hotspots(np.full((1, 2), 20.0), np.ones(1))


def _run_worker(settings: Settings, jobs: Jobs) -> None:
    worker = multiprocessing.get_context("spawn").Process(target=work, args=(settings,), daemon=True)
    worker.start()
    worker.join()
    # Being told to stop is no fault of the slide.
    jobs.requeue_running(after_crash=worker.exitcode not in (0, -signal.SIGTERM))


def _repeat(task: Callable[[], None], seconds: float) -> None:
    def loop() -> None:
        while threading.main_thread().is_alive():
            try:
                task()
            except Exception as error:
                log.error("upkeep failed: %s", explain(error)[1].code)
            time.sleep(seconds)

    threading.Thread(target=loop, daemon=True).start()
