"""With real worker processes. benchmarks/batch.py does the same with 200 slides."""

import os
import signal
import socket
import subprocess
import sys
import time
from functools import partial

import dask
import psutil
import pytest

from batch_support import cluster, dot_slide, kill_midway, rows_of
from mitocount.base.errors import MitocountError
from mitocount_bridge.batch import cluster as running_on
from mitocount_bridge.batch import run_batch


@pytest.fixture(scope="module")
def local(tmp_path_factory, recipe):
    """A run on this machine, of twenty slides and one that crashes its worker."""

    def count_or_crash(job, setup):
        from mitocount_bridge.batch.work import count_job

        return os._exit(1) if job.name == "-crash.tif" else count_job(job, setup)

    folder = tmp_path_factory.mktemp("local")
    for dots in range(20):
        dot_slide(folder / "slides" / f"{dots:02}.tif", dots)
    dot_slide(folder / "slides" / "-crash.tif", 1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(running_on, "count_job", count_or_crash)
        return folder, run_batch(folder / "slides", folder / "out", **recipe)


def test_a_slide_that_crashes_its_worker_fails_alone(local):
    causes = {name: error.cause for name, error in local[1].failures.items()}
    assert causes == {"-crash.tif": "the workers die while counting it"}


def test_a_cluster_that_loses_a_worker_gives_the_tables_of_a_local_run(local, tmp_path, recipe):
    slides = local[0] / "slides"
    (slides / "-crash.tif").unlink()
    here = run_batch(slides, local[0] / "out", **recipe)
    with cluster(2) as (scheduler, workers):
        options = {"scheduler": scheduler.scheduler_address, "progress": kill_midway(workers[0])}
        there = run_batch(slides, tmp_path, **options, **recipe)
        assert [worker.poll() is None for worker in workers] == [False, True]
    assert [int(row["count"]) for row in rows_of(there.case_table, "case").values()] == list(range(20))
    assert there.case_table.read_text() == here.case_table.read_text()
    assert there.slide_table.read_text() == here.slide_table.read_text()


@pytest.mark.parametrize(("is_lost", "cause"), [(False, "had no worker"), (True, "scheduler was lost")])
def test_a_cluster_that_cannot_work_ends_the_run(tmp_path, recipe, is_lost, cause):
    slides = dot_slide(tmp_path / "slides" / "a.tif", 1).parent
    with cluster(0) as (scheduler, _), dask.config.set({"distributed.comm.timeouts.connect": "1s"}):

        def progress(stage, done, total):
            if is_lost and stage.startswith("Counting"):
                scheduler.close()

        options = {"scheduler": scheduler.scheduler_address, "wait_s": 60 if is_lost else 0.5}
        done = run_batch(slides, tmp_path / "out", progress=progress, **options, **recipe)
    assert cause in str(done.failures["a.tif"])
    assert rows_of(done.case_table, "case")["a"]["status"] == "incomplete"


@pytest.mark.skipif(os.name == "nt", reason="it has no process groups")
def test_ctrl_c_stops_the_workers_without_a_word_from_dask(local, tmp_path, recipe):
    options = [f"--{name}={value}" for name, value in recipe.items()]
    command = [
        sys.executable,
        "-m",
        "mitocount_bridge",
        "batch",
        local[0] / "slides",
        "--out",
        tmp_path,
        *options,
    ]
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background job would not
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, start_new_session=True, preexec_fn=heed
    ) as batch:
        while batch.poll() is None and len(psutil.Process(batch.pid).children()) < 2:
            time.sleep(0.05)
        os.killpg(batch.pid, signal.SIGINT)
        told = batch.communicate(timeout=60)[1]  # which ends only once no worker holds the pipe
    assert (batch.returncode, told.split()) == (130, ["Stopped."])


def test_importing_us_leaves_the_hosts_logging_alone():
    code = """
import logging, sys
import mitocount_bridge.batch, mitocount_bridge.projects
loggers = [logging.root, *map(logging.getLogger, list(logging.root.manager.loggerDict))]
print([each.name for each in loggers if any(type(one) is not logging.NullHandler for one in each.handlers)])
print([name for name in ("distributed", "jpype", "torch") if name in sys.modules])
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["[]", "[]"]


def test_a_scheduler_that_does_not_answer_is_named(tmp_path, recipe):
    slides = dot_slide(tmp_path / "slides" / "a.tif", 1).parent
    with socket.socket() as ours, dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}):
        ours.bind(("127.0.0.1", 0))
        (tmp_path / "dask.json").write_text(f'{{"address": "tcp://127.0.0.1:{ours.getsockname()[1]}"}}')
        with pytest.raises(MitocountError, match="no Dask scheduler answers"):
            run_batch(slides, tmp_path / "out", scheduler=str(tmp_path / "dask.json"), **recipe)
