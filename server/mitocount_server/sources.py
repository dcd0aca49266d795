"""Opening a job's pixels, whichever way they came."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from mitocount.base.frames import slide_pixel_size
from mitocount.detection.tiles import Lattice
from mitocount.models.folder import named_model
from mitocount.protocol import JobRequest
from mitocount.slides.opening import open_slide
from mitocount.slides.source import PixelSource
from mitocount_server.faults import RefusedError
from mitocount_server.sent_tiles import SentTiles, pixels_gone
from mitocount_server.settings import Settings
from mitocount_server.slide_files import check_self_contained, locate


def slide_name(request: JobRequest) -> str:
    return request.name or (PureWindowsPath(request.path).name if request.path else "slide")


def upload_path(settings: Settings, job_id: str, request: JobRequest) -> Path:
    return settings.pixels_of(job_id) / f"slide{request.upload_suffix.lower()}"


def slide_files(settings: Settings, job_id: str, request: JobRequest) -> list[Path]:
    """Empty for a job of tiles."""
    if request.source != "upload":
        return locate(settings, request.path or "") if request.source == "path" else []
    if not (path := upload_path(settings, job_id, request)).exists():
        raise pixels_gone()
    check_self_contained([path])
    return [path]


def sent_tiles(settings: Settings, job_id: str, request: JobRequest) -> SentTiles:
    assert request.size_px and request.pixel_size
    name, lattice = slide_name(request), Lattice.of(named_model(request.model).config)
    pixel_size = slide_pixel_size(name, None, request.pixel_size)
    return SentTiles(name, request.size_px, pixel_size, settings.pixels_of(job_id), lattice)


def check_frame(request: JobRequest, size_px: tuple[int, int]) -> None:
    if request.size_px not in (None, size_px):
        cause = f"the server sees it as {size_px[0]} × {size_px[1]} px, and so in another frame"
        raise RefusedError(409, "other_frame", "the slide", cause, "Send tiles")


@contextmanager
def open_source(settings: Settings, job_id: str, request: JobRequest) -> Iterator[PixelSource]:
    """Never call this in the web process for a file, since a decoder can crash."""
    if request.source == "tiles":
        yield sent_tiles(settings, job_id, request)
        return
    with open_slide(
        slide_files(settings, job_id, request)[0], request.pixel_size, slide_name(request)
    ) as slide:
        check_frame(request, slide.size_px)
        yield slide
