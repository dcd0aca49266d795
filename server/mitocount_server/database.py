"""The SQLite file that the web process and the worker share. What it acknowledges is on disk.

Queries keep to SQLite 3.26, which RHEL 8 has: no RETURNING, and no ON CONFLICT without a target.
"""

import json
import sqlite3
import threading
from pathlib import Path
from typing import Any

from mitocount.base.errors import MitocountError

FORMAT_VERSION = 2
_VERSION_1 = """
BEGIN;
CREATE TABLE jobs (
    id TEXT PRIMARY KEY, state TEXT NOT NULL, background INTEGER NOT NULL, created REAL NOT NULL,
    changed REAL NOT NULL, started REAL, done INTEGER NOT NULL DEFAULT 0, total INTEGER NOT NULL DEFAULT 0,
    crashes INTEGER NOT NULL DEFAULT 0, revision INTEGER NOT NULL DEFAULT 0, error TEXT, signature TEXT
);
CREATE INDEX jobs_in_order ON jobs (state, background, created);
-- Apart from jobs, so that polling and progress never touch the large documents.
CREATE TABLE requests (id TEXT PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, document TEXT NOT NULL);
CREATE TABLE results (id TEXT PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, document TEXT NOT NULL);
CREATE TABLE verdicts (
    id TEXT REFERENCES jobs ON DELETE CASCADE, figure TEXT, revision INTEGER NOT NULL,
    PRIMARY KEY (id, figure)
);
CREATE TABLE contents (signature TEXT PRIMARY KEY, content TEXT NOT NULL, changed REAL NOT NULL);
CREATE TABLE scans (
    content TEXT, model TEXT, x_um REAL, y_um REAL, stated INTEGER NOT NULL, changed REAL NOT NULL,
    document TEXT NOT NULL, PRIMARY KEY (content, model, x_um, y_um)
);
CREATE TABLE watched (signature TEXT, model TEXT, PRIMARY KEY (signature, model));
PRAGMA user_version = 1;
COMMIT;
"""
_TO_VERSION_2 = """
BEGIN;
ALTER TABLE jobs ADD COLUMN name TEXT NOT NULL DEFAULT '';
-- The hash of the files that were counted, by which a moved slide is found again.
ALTER TABLE jobs ADD COLUMN content TEXT;
-- Its result holds verdicts or signatures, so no clean-up deletes it.
ALTER TABLE jobs ADD COLUMN reviewed INTEGER NOT NULL DEFAULT 0;
UPDATE jobs SET
    name = coalesce((SELECT name_in(document) FROM results WHERE results.id = jobs.id), ''),
    reviewed = coalesce((SELECT is_reviewed(document) FROM results WHERE results.id = jobs.id), 0),
    content = (SELECT content FROM contents WHERE contents.signature = jobs.signature);
CREATE INDEX jobs_by_content ON jobs (content);
-- What the report of each signed version shows of the slide.
CREATE TABLE pictures (
    id TEXT REFERENCES jobs ON DELETE CASCADE, version INTEGER, document TEXT NOT NULL,
    PRIMARY KEY (id, version)
);
PRAGMA user_version = 2;
COMMIT;
"""


class Database:
    def __init__(self, folder: Path) -> None:
        self._path, self._local = folder / "jobs.sqlite", threading.local()
        version = self.connection.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT_VERSION:
            raise MitocountError(
                self._path, f"format version {version} needs a newer mitocount", "Upgrade it"
            )
        if version == 0:
            self.connection.executescript("PRAGMA journal_mode = WAL;" + _VERSION_1)
        if version < 2:
            self.connection.create_function("name_in", 1, lambda text: json.loads(text)["slide"]["name"])
            self.connection.create_function("is_reviewed", 1, _is_reviewed)
            self.connection.executescript(_TO_VERSION_2)

    @property
    def connection(self) -> sqlite3.Connection:
        """This thread's own. Use it in a `with` block for a transaction."""
        if not hasattr(self._local, "connection"):
            connection = sqlite3.connect(self._path, timeout=60, isolation_level="IMMEDIATE")
            connection.row_factory = sqlite3.Row
            connection.executescript(
                "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = FULL"
            )
            self._local.connection = connection
        return self._local.connection

    def read(self, query: str, *values: Any) -> list[sqlite3.Row]:
        return self.connection.execute(query, values).fetchall()

    def write(self, query: str, *values: Any) -> int:
        """A transaction of its own. Gives the number of rows that it changed."""
        with self.connection as transaction:
            return transaction.execute(query, values).rowcount


def _is_reviewed(document: str) -> bool:
    """Of a result as version 1 stored it."""
    result = json.loads(document)
    figures = (*result["figures"], *result["figures_outside"])
    return bool(result["submission"] or result["earlier_submissions"]) or any(
        each["verdict"] or each["origin"] != "detector" for each in figures
    )
