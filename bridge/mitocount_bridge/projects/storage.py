"""Replacing a project's files so that neither a kill nor another writer can cost any work."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from mitocount.base.errors import MitocountError
from mitocount.base.files import write_files

LOCK_SECONDS = 120


class ChangedError(MitocountError):
    """Another program saved a file after we had read it."""


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps our other writers off the file. The system frees the lock when its holder dies."""
    # Open to all, since colleagues share a project.
    lock = FileLock(path.with_name(f".{path.name}.lock"), timeout=LOCK_SECONDS, mode=0o666)
    with ExitStack() as stack:
        try:
            stack.enter_context(lock)
        except Timeout as error:
            raise MitocountError(path, "another mitocount is still writing it", "Try again later") from error
        except (OSError, NotImplementedError) as error:
            raise MitocountError(
                path, f"it cannot be locked ({error})", "Use a folder that you may write to, with file locks"
            ) from error
        yield


def read_if_there(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise MitocountError(
            path, f"it cannot be read ({error.strerror})", "Check its permissions"
        ) from error


def replace_unchanged(path: Path, before: bytes | None, after: bytes) -> None:
    """In one step, under `locked`. QuPath takes no lock, so we look again at the last moment."""
    drafts = path.with_name(".mitocount")
    for left_by_a_kill in drafts.glob(".*.part"):
        left_by_a_kill.unlink()
    draft = drafts / f"{path.name}.new"
    write_files({draft: after})
    try:
        if read_if_there(path) != before:
            raise ChangedError(path, "it changed after it was read, and is left so", "Run the command again")
        if before is not None:
            shutil.copymode(path, draft)
        draft.replace(path)
    except OSError as error:
        raise MitocountError(
            path, f"it cannot be replaced ({error.strerror})", "Close it in QuPath"
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink(missing_ok=True)
            drafts.rmdir()
