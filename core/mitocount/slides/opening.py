"""Opening a slide, whatever holds it."""

import logging
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path

import cv2
import numpy as np
import openslide
from PIL import Image

from mitocount.base.errors import MitocountError
from mitocount.base.frames import MppRule, PixelSize, slide_pixel_size
from mitocount.slides.files import FORMATS, NOT_READ
from mitocount.slides.formats import NotReadError, plain
from mitocount.slides.levels import Contents
from mitocount.slides.slide import Slide
from mitocount.slides.stain import check_brightfield, check_h_and_e, glass_color, stained

SlideLike = str | Path | np.ndarray | Image.Image | openslide.OpenSlide

_QUIET = threading.RLock()


class UnsupportedSlideError(MitocountError):
    """The file is sound, but we cannot count it as it is. QuPath's reader may do."""


@contextmanager
def open_slide(
    slide: SlideLike,
    mpp: float | PixelSize | None = None,
    name: str | None = None,
    *,
    mpp_rule: MppRule = "agree",
) -> Iterator[Slide]:
    """Open a file or folder, an RGB array, a PIL image or an OpenSlide object, which is left open."""
    if isinstance(slide, openslide.ImageSlide):
        slide = slide.read_region((0, 0), 0, slide.dimensions)
    if isinstance(slide, openslide.OpenSlide):
        slide = os.fsdecode(slide._filename)  # opened anew, so that it gives the figures of its file
    if not isinstance(slide, str | os.PathLike | np.ndarray | Image.Image):
        raise MitocountError(
            name or "the slide",
            f"it is a {type(slide).__name__}",
            "Give a path, an RGB array, a PIL image or an OpenSlide object",
        )
    path = Path(slide) if isinstance(slide, str | os.PathLike) else None
    name = name or (os.fsencode(path.absolute().name).decode(errors="replace") if path else "image")
    if path and not (path.is_file() or path.is_dir()):
        raise MitocountError(path, "there is no such file", "Check the path")
    with ExitStack() as stack:
        with _explaining(name, path), _quiet():
            contents = _read(path, stack) if path else plain.of_pixels(slide)  # type: ignore[arg-type]
            # Asking for a pixel size would mislead if the image is of the wrong kind anyway.
            if contents.is_region or not (mpp or contents.stated_um):
                _check_kind(name, contents)
        pixel_size = slide_pixel_size(name, contents.stated_um, mpp, mpp_rule)
        yield Slide(
            name, contents.size_px, pixel_size, contents.levels, contents.offset_px, contents.is_region, path
        )


def _read(path: Path, stack: ExitStack) -> Contents:
    if known := NOT_READ.get(path.suffix.lower()):
        raise NotReadError(f"it is {known[0]}, which we do not read", known[1])
    for module in FORMATS:
        if contents := import_module(f"mitocount.slides.formats.{module}").read(path, stack):
            return contents
    if path.is_dir():
        raise NotReadError(
            "it is a folder, but not of DICOM files or OME-Zarr", "Name a slide, or use 'batch'"
        )
    raise ValueError("its format is unknown")


def _check_kind(name: str, contents: Contents) -> None:
    smallest = max(contents.levels, key=lambda level: level.downsample)
    size = np.maximum(1, np.divide(contents.size_px, smallest.downsample)).astype(int).tolist()
    if contents.is_region or max(size) <= 4096:
        check_brightfield(name, pixels := smallest.read(0, 0, *size)[0])
        if not stained(
            cv2.resize(
                pixels, np.maximum(1, np.floor_divide(size, 32)).tolist(), interpolation=cv2.INTER_AREA
            )
        ).any():  # else it is judged inside the region
            check_h_and_e(name, pixels, glass_color(pixels))


@contextmanager
def _explaining(name: str, path: Path | None) -> Iterator[None]:
    try:
        yield
    except NotReadError as error:
        raise UnsupportedSlideError(name, *error.args) from error
    except PermissionError as error:
        raise MitocountError(name, "you have no permission to read it", "Check its permissions") from error
    except (MitocountError, MemoryError, ImportError):
        raise
    except Exception as error:  # a broken file can make a reader raise nearly anything
        detail = str(error).replace(str(path), name)[:200] or type(error).__name__
        raise MitocountError(
            name, f"it is truncated, damaged or not a slide ({detail})", "Copy or export it again"
        ) from error


@contextmanager
def _quiet() -> Iterator[None]:
    """The readers' warnings quote tags, which can name a patient. Outside this block nothing is hushed."""
    thread, loggers = threading.get_ident(), [logging.getLogger(name) for name in ("tifffile", "pydicom")]

    def is_elsewhere(record: logging.LogRecord) -> bool:
        return record.thread != thread

    with _QUIET, warnings.catch_warnings(), ExitStack() as stack:
        warnings.filterwarnings("ignore", module=r"(PIL|pydicom|tifffile|zarr)\b")
        for logger in loggers:
            logger.addFilter(is_elsewhere)
            stack.callback(logger.removeFilter, is_elsewhere)
        yield
