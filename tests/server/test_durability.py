import re
import resource
import signal
import sqlite3
from pathlib import Path

import psutil
import pytest

import mitocount_server
from mitocount import MitocountError
from mitocount_server.database import Database
from served import Server, until


def uncached(server, slide, number):
    return server.submit(slide, pixel_size={"x_um": 0.5 + number / 1000, "y_um": 0.5})


def test_a_kill_loses_no_job_and_no_verdict(tmp_path, root, slide):
    with Server(tmp_path, "--slide-root", root) as server:
        reviewed, jobs = server.finished(server.submit(slide)).id, []
        for turn in range(1, 3):
            jobs.append(uncached(server, slide, turn))
            until(lambda: server.client.job(jobs[-1]).state == "running")
            server.client.review(reviewed, turn, added_px=[(700 + 40 * turn, 300)])
            server.kill()
            server.start()
            assert server.client.result(reviewed).bounds.lower == turn
        assert [server.finished(job).state for job in jobs] == ["done"] * 2


def test_a_crash_fails_only_its_own_job(tmp_path, root, slide):
    with Server(tmp_path, "--slide-root", root) as server:
        crashing, other = uncached(server, slide, 1), uncached(server, slide, 2)
        for _ in range(2):
            worker = server.worker()
            until(lambda: server.client.job(crashing).state == "running")
            worker.send_signal(signal.SIGSEGV)
            until(lambda: server.client.job(crashing).state != "running")
        assert server.finished(crashing).error.code == "crashed"
        assert server.finished(other).state == "done"


def test_a_full_disk_gives_an_error_and_damages_nothing(tmp_path, root, slide):
    with Server(tmp_path, "--slide-root", root) as server:
        job = server.finished(server.submit(slide)).id
        before, process = server.client.result(job), psutil.Process(server.process.pid)
        process.rlimit(resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
        with pytest.raises(MitocountError, match="disk is full"):
            server.client.review(job, 1, added_px=[(700, 300)])
        assert server.client.result(job) == before
        process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert server.client.review(job, 1, added_px=[(700, 300)]).bounds.lower == 1


def test_a_newer_database_is_refused(tmp_path):
    sqlite3.connect(tmp_path / "jobs.sqlite").executescript("PRAGMA user_version = 3")
    with pytest.raises(MitocountError, match="newer mitocount"):
        Database(tmp_path)


def test_no_query_needs_more_than_sqlite_3_26():
    for path in Path(mitocount_server.__file__).parent.glob("*.py"):
        code = path.read_text("utf-8").partition("\nimport ")[2]
        assert not re.findall(r"RETURNING|ON CONFLICT DO|DROP COLUMN|\bSTRICT\b|->>", code), path.name
