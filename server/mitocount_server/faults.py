"""Turning whatever went wrong into a reply, and into a log line that names no slide."""

import errno
import logging
import sqlite3
import traceback

from mitocount.annotations.roles import UnknownClassError
from mitocount.base.errors import MitocountError
from mitocount.protocol import Fault
from mitocount.results.assessing import UnscannedError
from mitocount.results.history import OtherSlideError, SignedError
from mitocount.slides.opening import UnsupportedSlideError

log = logging.getLogger("mitocount.server")

_CODES: dict[type, tuple[int, str]] = {
    UnscannedError: (422, "unscanned"),
    UnknownClassError: (422, "unknown_class"),
    UnsupportedSlideError: (422, "not_read"),
    SignedError: (409, "signed"),
    OtherSlideError: (409, "other_slide"),
}


class RefusedError(MitocountError):
    def __init__(self, status: int, code: str, subject: object, cause: str, remedy: str) -> None:
        super().__init__(subject, cause, remedy)
        self.status, self.code = status, code

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.status, self.code, *self.args)


def disk_full() -> RefusedError:
    return RefusedError(
        507, "disk_full", "the server", "its disk is full or failing", "Ask its operator to free space"
    )


def conflict(cause: str, remedy: str) -> RefusedError:
    return RefusedError(409, "conflict", "the job", cause, remedy)


def explain(error: BaseException) -> tuple[int, Fault]:
    if any(map(_is_disk_full, (error, error.__cause__))):
        error = disk_full()
    if not isinstance(error, MitocountError):
        # The message may quote a path, so only the type and the place are logged.
        log.error("%s in\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
        error = RefusedError(500, "internal", "the server", "it met a fault of its own", "Send us its log")
    status, code = _CODES.get(type(error), (422, "invalid"))
    if isinstance(error, RefusedError):
        status, code = error.status, error.code
    texts = (error.subject, error.cause, error.remedy, *getattr(error, "labels", ()))
    subject, cause, remedy, *labels = (text.encode(errors="replace").decode() for text in texts)
    return status, Fault(code=code, subject=subject, cause=cause, remedy=remedy, labels=tuple(labels))


def _is_disk_full(error: BaseException | None) -> bool:
    if isinstance(error, sqlite3.OperationalError):
        return error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def start_logging() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(message)s")
    log.setLevel(logging.INFO)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
