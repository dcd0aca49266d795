"""The job queue, and each job's request and result."""

import sqlite3
import threading
import time
import uuid
from collections.abc import Iterable

from cachetools import LRUCache

from mitocount.protocol import Fault, Job, JobRequest, State
from mitocount.results.result import Result
from mitocount_server.database import Database
from mitocount_server.faults import RefusedError, conflict, log
from mitocount_server.settings import MAX_OPEN_JOBS

OPEN = "('waiting', 'queued', 'running')"
_MOST_CRASHES = 2  # the first may have been caused by a paused job's last tiles
_CRASHED = Fault(
    code="crashed", subject="the slide", cause="reading it crashed the decoder", remedy="Export it again"
)


class Jobs:
    def __init__(self, database: Database) -> None:
        self.db, self._lock = database, threading.Lock()
        self._parsed: LRUCache[str, tuple[int, Result]] = LRUCache(32)

    def add(self, request: JobRequest, name: str, state: State) -> str:
        count = self.db.read(
            f"SELECT count(*) FROM jobs WHERE state IN {OPEN} AND background = ?", request.background
        )
        if count[0][0] >= MAX_OPEN_JOBS:
            raise RefusedError(
                429, "queue_full", "the queue", f"it holds {MAX_OPEN_JOBS} jobs", "Try again later"
            )
        job_id, now = uuid.uuid4().hex, time.time()
        with self.db.connection as transaction:
            transaction.execute(
                "INSERT INTO jobs (id, state, background, created, changed, name) VALUES (?, ?, ?, ?, ?, ?)",
                (job_id, state, request.background, now, now, name),
            )
            transaction.execute("INSERT INTO requests VALUES (?, ?)", (job_id, request.model_dump_json()))
        log.info("job %s accepted", job_id)
        return job_id

    def row(self, job_id: str) -> sqlite3.Row:
        if not (rows := self.db.read("SELECT * FROM jobs WHERE id = ?", job_id)):
            raise RefusedError(404, "no_job", "the job", "it is unknown, or was deleted", "Submit it again")
        return rows[0]

    def get(self, job_id: str) -> Job:
        return _job(self.row(job_id))

    def newest(self, limit: int, offset: int) -> list[Job]:
        return [
            _job(row)
            for row in self.db.read(
                "SELECT * FROM jobs ORDER BY created DESC LIMIT ? OFFSET ?", limit, offset
            )
        ]

    def request(self, job_id: str) -> JobRequest:
        return JobRequest.model_validate_json(self._document("requests", job_id))

    def result(self, job_id: str) -> Result:
        revision = self.row(job_id)["revision"]
        with self._lock:
            known = self._parsed.get(job_id)
        if known is None or known[0] != revision:
            known = revision, Result.model_validate_json(self._document("results", job_id))
            self.remember(job_id, *known)
        return known[1]

    def remember(self, job_id: str, revision: int, result: Result) -> None:
        with self._lock:
            self._parsed[job_id] = revision, result

    def result_json(self, job_id: str) -> str:
        """In today's format, whichever it was stored in."""
        return self.result(job_id).model_dump_json()

    def _document(self, table: str, job_id: str) -> str:
        if not (rows := self.db.read(f"SELECT document FROM {table} WHERE id = ?", job_id)):
            raise conflict(f"it is {self.row(job_id)['state']} and has no result", "Wait until it is done")
        return rows[0][0]

    def move(
        self,
        job_id: str,
        before: str,
        state: State,
        *,
        error: Fault | None = None,
        request: JobRequest | None = None,
    ) -> None:
        """`before` is an SQL list of the states that the job may be in. In any other, it stays."""
        with self.db.connection as transaction:
            moved = transaction.execute(
                f"UPDATE jobs SET state = ?, changed = ?, error = ? WHERE id = ? AND state IN {before}",
                (state, time.time(), error.model_dump_json() if error else None, job_id),
            ).rowcount
            if moved and request:
                self.db.read(
                    "UPDATE requests SET document = ? WHERE id = ?", request.model_dump_json(), job_id
                )
        if moved:
            log.info("job %s %s", job_id, state)

    def keep(self, job_id: str, before: str, result: Result, judged: Iterable[str] = ()) -> None:
        """Store the next revision of the result, and note which figures it judged."""
        document = result.model_dump_json()
        with self.db.connection as transaction:
            if transaction.execute(
                "UPDATE jobs SET state = 'done', error = NULL, revision = revision + 1, changed = ?,"
                f" reviewed = ? WHERE id = ? AND state IN {before}",
                (time.time(), result.holds_peoples_work, job_id),
            ).rowcount:
                revision = self.row(job_id)["revision"]
                transaction.execute("REPLACE INTO results VALUES (?, ?)", (job_id, document))
                transaction.executemany(
                    "REPLACE INTO verdicts VALUES (?, ?, ?)", [(job_id, f, revision) for f in judged]
                )

    def note_files(self, job_id: str, signature: str, content: str | None) -> None:
        """Only once their pixels were seen to be the job's slide."""
        self.db.write("UPDATE jobs SET signature = ?, content = ? WHERE id = ?", signature, content, job_id)

    def of_same_content(self, job_id: str) -> list[str]:
        query = "SELECT id FROM jobs WHERE content = ? AND id != ? ORDER BY created DESC LIMIT 20"
        return [row[0] for row in self.db.read(query, self.row(job_id)["content"], job_id)]

    def judged_since(self, job_id: str, revision: int) -> set[str]:
        return {
            row[0]
            for row in self.db.read(
                "SELECT figure FROM verdicts WHERE id = ? AND revision > ?", job_id, revision
            )
        }

    def claim(self, *, background_too: bool) -> str | None:
        """Start the next job. People's go first."""
        queued = "SELECT id FROM jobs WHERE state = 'queued' AND background <= ?"
        start = "UPDATE jobs SET state = 'running', started = ?, done = 0 WHERE id = ? AND state = 'queued'"
        for (job_id,) in self.db.read(f"{queued} ORDER BY background, created LIMIT 1", background_too):
            if self.db.write(start, time.time(), job_id):
                return job_id
        return None

    def note_progress(self, job_id: str, done: int, total: int) -> bool:
        """False once the job is no longer wanted."""
        query = "UPDATE jobs SET done = ?, total = ? WHERE id = ? AND state = 'running'"
        return bool(self.db.write(query, done, total, job_id))

    def requeue_running(self, *, after_crash: bool) -> None:
        """A crash counts against the job that started last, since any other was paused for it."""
        latest = "SELECT id, crashes FROM jobs WHERE state = 'running' ORDER BY started DESC LIMIT 1"
        if after_crash:
            for job_id, crashes in self.db.read(latest):
                self.db.write("UPDATE jobs SET crashes = crashes + 1 WHERE id = ?", job_id)
                if crashes + 1 >= _MOST_CRASHES:
                    self.move(job_id, OPEN, "failed", error=_CRASHED)
        self.db.write("UPDATE jobs SET state = 'queued' WHERE state = 'running'")


def _job(row: sqlite3.Row) -> Job:
    is_timed = row["state"] == "running" and row["done"]
    left = (time.time() - row["started"]) * (row["total"] / row["done"] - 1) if is_timed else None
    error = Fault.model_validate_json(row["error"]) if row["error"] else None
    plain = {key: row[key] for key in (Job.model_fields.keys() - {"error"}) & {*row.keys()}}
    return Job(**plain, seconds_left=None if left is None else round(left, 1), error=error)
