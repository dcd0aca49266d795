"""Slides on the server's disks: where clients' paths lead, and whether the content changed."""

import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from mitocount.annotations.beside import outline_beside
from mitocount.base.errors import MitocountError
from mitocount.slides.files import files_of, is_slide
from mitocount_server.faults import RefusedError
from mitocount_server.settings import Settings

_INDEX_BYTES = 4 * 2**20


def unreachable() -> RefusedError:
    """The same for a missing file as for a forbidden one, so that it tells nothing of the disk."""
    return RefusedError(
        403,
        "unreachable",
        "the path",
        "it is no slide under the server's slide roots",
        "Send tiles, or add --slide-root",
    )


def _local(settings: Settings, client_path: str) -> Path:
    theirs = PureWindowsPath(client_path)  # either slash, and any letter case
    for prefix, folder in sorted(settings.maps, key=lambda pair: -len(pair[0])):
        if theirs.is_relative_to(prefix):
            return folder.resolve().joinpath(*theirs.relative_to(prefix).parts)
    return Path(client_path)


def locate(settings: Settings, client_path: str) -> list[Path]:
    """The slide and the other files that belong to it, all under a slide root."""
    path, roots = _local(settings, client_path), settings.slide_roots
    named = [*roots, *(root.absolute() for root in (*settings.roots, *settings.watch))]
    try:
        # By name first: on Windows, merely looking at a network path connects to its host.
        if not any(Path(os.path.normpath(path)).is_relative_to(root) for root in named):
            raise unreachable()
        if not (_is_under(path, roots) and is_slide(path)):
            raise unreachable()
        files = files_of(path.resolve(strict=True))
        # The index of a MRXS may name any file in its folder.
        parts = files[0].with_suffix("").glob("*") if files[0].suffix.lower() == ".mrxs" else ()
        if not all(_is_under(each, roots) for each in (*files, *parts)):
            raise unreachable()
        check_self_contained(files)
    except (OSError, ValueError, RuntimeError) as error:
        raise unreachable() from error
    return files


def outline_file(settings: Settings, client_path: str, *, all_tumor: bool) -> Path | None:
    """The outline beside a slide, which like the slide must be no link out of the roots."""
    slide = _local(settings, client_path)
    path = outline_beside(slide, all_tumor=all_tumor) or outline_beside(slide.resolve(), all_tumor=True)
    if path and not _is_under(path, settings.slide_roots):
        raise MitocountError(
            path.name, "this outline lies outside the slide roots", "Copy it beside the slide"
        )
    return path


def _is_under(path: Path, roots: Sequence[Path]) -> bool:
    return any(map(path.resolve().is_relative_to, roots))


def check_self_contained(files: Sequence[Path]) -> None:
    """Some formats are a text index of other files, which must not lead out of their folder."""
    for path in files:
        if path.is_file():
            with path.open("rb") as file:
                start = file.read(16)
                if b"\0" not in start and re.search(
                    rb"=[^\n\0]{0,1000}\.\.[/\\]", file.read(_INDEX_BYTES).partition(b"\0")[0]
                ):
                    raise MitocountError(
                        "the slide", "its index names a file in another folder", "Export it again"
                    )


def signature(files: Sequence[Path]) -> str:
    """Changes whenever any of the files does, and costs no reading."""
    stats = [(str(path), path.stat()) for path in files]
    parts = [(path, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for path, s in stats]
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def content_hash(files: Sequence[Path]) -> str:
    digest = hashlib.sha256()
    for path in filter(Path.is_file, files):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
