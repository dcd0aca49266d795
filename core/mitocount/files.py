"""Reading users' text, and writing so that no half-written file is ever seen."""

import os
import uuid
from collections.abc import Mapping
from pathlib import Path

from mitocount.errors import MitocountError

MAX_TEXT_BYTES = 256 * 2**20


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise MitocountError(path, f"it is over the limit of {MAX_TEXT_BYTES >> 20} MB", "Split the file")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise MitocountError(path, "it is not UTF-8 text", "Save it as UTF-8") from error
    except OSError as error:
        raise MitocountError(path, f"it cannot be read ({error.strerror})", "Check the path") from error


def write_files(contents: Mapping[Path, str | bytes], *, mode: int = 0o666) -> None:
    """Put each file in place only once all of them are whole on disk."""
    drafts = {path: path.with_name(f".{uuid.uuid4().hex}.part") for path in contents}
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(drafts[path], "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise MitocountError(
            path, f"it cannot be written ({error.strerror})", "Free some space or choose another place"
        ) from error
    finally:
        for draft in drafts.values():
            if draft.exists():
                draft.unlink()
