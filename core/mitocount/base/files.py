"""Reading users' text, and writing so that no half-written file is ever seen."""

import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from mitocount.base.errors import MitocountError

MAX_TEXT_BYTES = 256 * 2**20
TEXT_ENCODING = "utf-8-sig"
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Refuses a file that is too large, and names whatever keeps the block from reading it."""
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise MitocountError(path, f"it is over the limit of {MAX_TEXT_BYTES >> 20} MB", "Split the file")
        yield
    except UnicodeDecodeError as error:
        raise MitocountError(
            path, "it is not UTF-8 text", "Save it as UTF-8 (in Excel: CSV UTF-8)"
        ) from error
    except OSError as error:
        raise MitocountError(path, f"it cannot be read ({error.strerror})", "Check the path") from error
    except MemoryError:
        raise MitocountError(path, "it does not fit in memory", "Split the file") from None


def read_text(path: Path) -> str:
    with reading(path):
        return path.read_text(encoding=TEXT_ENCODING)


def names_a_device(name: str) -> bool:
    """On Windows, what is written to NUL.csv or aux.geojson is lost."""
    return os.name == "nt" and bool(_DEVICE.fullmatch(name))


def first_among(paths: Iterable[Path], others: Iterable[Path]) -> Path | None:
    """The first that is the same file as one of the others, even through a link or in another letter case."""
    known = {_identity(each) for each in others if each.exists()}
    return next((each for each in paths if each.exists() and _identity(each) in known), None)


def _identity(path: Path) -> object:
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()  # some shares number no files


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """For a file too large for `write_files`: where to stream it. It takes its name once the block ends."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft_of(path)
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}.part")


def write_files(contents: Mapping[Path, str | bytes], *, mode: int = 0o666) -> None:
    """Put each file in place only once all of them are whole on disk."""
    drafts = {path: _draft_of(path) for path in contents}
    try:
        for path, content in contents.items():
            if path.is_dir() or names_a_device(path.name):
                raise MitocountError(path, "a folder or a device has this name", "Choose another")
            path.parent.mkdir(parents=True, exist_ok=True)
            # A file that was kept private stays so.
            _write(drafts[path], content, mode & (path.stat().st_mode | 0o600) if path.exists() else mode)
        if os.name == "nt" and len(drafts) > 1:
            for path in filter(Path.exists, drafts):
                path.replace(path)  # fails now, and not halfway, if another program has it open
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        remedy = "Close it in other programs" if isinstance(error, PermissionError) else "Free some space"
        raise MitocountError(
            path, f"it cannot be written ({error.strerror})", f"{remedy} or choose another place"
        ) from error
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def _write(path: Path, content: str | bytes, mode: int) -> None:
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        # A file's name, or a JSON escape, can hold what is no character.
        file.write(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())
