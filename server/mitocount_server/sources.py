"""Opening a job's pixels, whichever way they came."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from mitocount.base.frames import slide_pixel_size
from mitocount.detection.tiles import Lattice
from mitocount.models.folder import Model, installed_models, named_model
from mitocount.pipeline import open_to_count
from mitocount.protocol import JobRequest
from mitocount.results.history import OtherSlideError
from mitocount.results.recounting import choices
from mitocount.results.result import Result
from mitocount.slides.files import files_of
from mitocount.slides.source import PixelSource
from mitocount_server.faults import RefusedError
from mitocount_server.sent_tiles import SentTiles, pixels_gone
from mitocount_server.settings import Settings
from mitocount_server.slide_files import check_self_contained, locate
from mitocount_server.uploads import uploaded_path

NO_NAME = "slide"


def slide_name(request: JobRequest) -> str:
    return request.name or (PureWindowsPath(request.path).name if request.path else NO_NAME)


def slide_files(settings: Settings, job_id: str, request: JobRequest) -> list[Path]:
    """Empty for a job of tiles."""
    if request.source != "upload":
        return locate(settings, request.path or "") if request.source == "path" else []
    if not (path := uploaded_path(settings.pixels_of(job_id), request)).exists():
        raise pixels_gone()
    check_self_contained(files := files_of(path))
    return files


def sent_tiles(settings: Settings, job_id: str, request: JobRequest) -> SentTiles:
    assert request.size_px and request.pixel_size
    name, lattice = slide_name(request), Lattice.of(model_of(request).config)
    pixel_size = slide_pixel_size(name, None, request.pixel_size)
    return SentTiles(name, request.size_px, pixel_size, settings.pixels_of(job_id), lattice)


def model_of(request: JobRequest) -> Model:
    """The one that will count. If the earlier one is not here, nothing will be detected."""
    name = choices(request.wishes, request.earlier).model
    return named_model(name if name in installed_models() else None)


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
    path = slide_files(settings, job_id, request)[0]
    with open_to_count(
        path, request.pixel_size, request.mpp_rule, request.earlier, slide_name(request)
    ) as slide:
        check_frame(request, slide.size_px)
        yield slide


@contextmanager
def open_counted(
    settings: Settings, job_id: str, request: JobRequest, result: Result | None
) -> Iterator[PixelSource]:
    """The pixels of a result, and never those of a slide that took its file's place."""
    with open_source(settings, job_id, request) as source:
        if result and not result.is_of(source):
            cause = "its file has changed since it was counted, and now shows other pixels"
            raise OtherSlideError("the slide", cause, "Put the counted slide back, or submit a new job")
        yield source
