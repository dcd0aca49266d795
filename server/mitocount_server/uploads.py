"""A slide that was uploaded: one file, or a ZIP of a slide that is several."""

import shutil
import zipfile
from pathlib import Path, PurePosixPath
from typing import IO

from mitocount.base.errors import MitocountError
from mitocount.base.files import drafting
from mitocount.protocol import Pixels

_MOST_MEMBERS = 1_000_000
_UNPACKED = "files"


def uploaded_path(folder: Path, pixels: Pixels) -> Path:
    if pixels.upload_member:
        return folder / _UNPACKED / _inside(pixels.upload_member)
    return folder / f"slide{pixels.upload_suffix.lower()}"


def store_upload(folder: Path, pixels: Pixels, stream: IO[bytes]) -> None:
    path = folder / "upload.zip" if pixels.upload_member else uploaded_path(folder, pixels)
    with drafting(path) as draft, draft.open("wb") as file:
        shutil.copyfileobj(stream, file, 2**20)
    if pixels.upload_member:
        try:
            _unpack(path, folder / _UNPACKED)
        finally:
            path.unlink()
        if not uploaded_path(folder, pixels).exists():
            raise MitocountError(
                "upload_member", "the ZIP holds nothing of this name", "Name the slide in it"
            )


def _unpack(path: Path, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)  # of an upload that broke off
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            if len(members) > _MOST_MEMBERS:
                raise MitocountError("the ZIP", f"it holds over {_MOST_MEMBERS:,} files", "Send tiles")
            # So that it takes no more room than was announced.
            if sum(each.file_size for each in members) > path.stat().st_size:
                raise MitocountError("the ZIP", "it is compressed", "Store its files as they are (zip -0)")
            for each in members:
                _inside(each.filename)
            archive.extractall(folder)
    except (zipfile.BadZipFile, RuntimeError, EOFError, NotADirectoryError, FileExistsError) as error:
        raise MitocountError("the upload", "it is no sound, unencrypted ZIP", "Pack it again") from error


def _inside(name: str) -> PurePosixPath:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or "\\" in name or ":" in name:
        raise MitocountError("the ZIP", "a name in it leads out of its folder", "Use names such as a/b.dcm")
    return path
