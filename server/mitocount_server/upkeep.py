"""Deleting what has been kept long enough. A job with verdicts or a signature is kept for good."""

import shutil
import time

from mitocount.protocol import Fault
from mitocount_server.jobs import OPEN, Jobs
from mitocount_server.reports import Reports
from mitocount_server.settings import Settings

_ABANDONED = Fault(
    code="abandoned", subject="the job", cause="its pixels never came", remedy="Submit it again"
)


def delete_old(settings: Settings, jobs: Jobs, reports: Reports) -> None:
    database, now = jobs.db, time.time()
    pixels_before, jobs_before = now - settings.keep_pixels_hours * 3600, now - settings.keep_days * 86400
    for (job_id,) in database.read(
        "SELECT id FROM jobs WHERE state = 'waiting' AND changed < ?", min(pixels_before, now - 3600)
    ):
        jobs.move(job_id, "('waiting')", "failed", error=_ABANDONED)
    # Folders first: one that appears meanwhile belongs to a job that the query would miss.
    folders = list((settings.data / "pixels").glob("*"))
    kept = {
        row[0]
        for row in database.read(
            f"SELECT id FROM jobs WHERE state IN {OPEN} OR changed >= ?", max(pixels_before, jobs_before)
        )
    }
    for folder in folders:
        if folder.name not in kept:
            if database.read("SELECT 1 FROM jobs WHERE id = ? AND reviewed", folder.name):
                reports.preserve(folder.name)
            shutil.rmtree(folder, ignore_errors=True)
    database.write(
        f"DELETE FROM jobs WHERE state NOT IN {OPEN} AND NOT reviewed AND changed < ?", jobs_before
    )
    for table in ("scans", "contents"):
        database.write(f"DELETE FROM {table} WHERE changed < ?", jobs_before)
    database.read("PRAGMA wal_checkpoint(TRUNCATE)")  # the log still holds what was deleted
