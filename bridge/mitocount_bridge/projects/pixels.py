"""An image's pixels as QuPath shows them: from its file where that is the same, else through QuPath."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mitocount.base.errors import MitocountError
from mitocount.base.frames import MppRule, PixelSize, slide_pixel_size
from mitocount.slides.files import ENDINGS, is_slide
from mitocount_bridge.projects.java import java, java_faults

if TYPE_CHECKING:
    from mitocount.slides.levels import Pixels
    from mitocount.slides.slide import Slide

_ANY_MPP = 0.25  # will do where only the frame matters
_AS_IT_IS = "Only 'mitocount project count' and the menu read such an image. Else export it as OME-TIFF"


class OtherPixelsError(MitocountError):
    """Only QuPath can give this image's pixels."""

    def __init__(self, subject: object, cause: str, remedy: str = _AS_IT_IS) -> None:
        super().__init__(subject, cause, remedy)


class UnreachableError(MitocountError):
    """The slide is not where the project says."""


@dataclass(frozen=True)
class Reader:
    """How QuPath reads an image."""

    builder: Any = field(repr=False, compare=False)
    file: Path | None  # None unless QuPath shows one local file, neither turned nor cut
    size_px: tuple[int, int] | None
    pixel_size: PixelSize | None
    planes: int
    arguments: tuple[str, ...]

    @classmethod
    def of(cls, builder: Any) -> "Reader":
        as_type = java("qupath.lib.images.servers.ImageServerBuilder$ServerBuilder").class_
        described = json.loads(str(java("qupath.lib.io.GsonTools").getInstance().toJson(builder, as_type)))
        facts = described.get("metadata", {})
        while described["builderType"] == "pyramidize":
            described = described["builder"]
        file = None
        if described["builderType"] == "uri" and described["uri"].startswith("file:"):
            uri = java("java.net.URI")(described["uri"])
            file = Path(str(java("qupath.lib.common.GeneralTools").toPath(uri)))
        sides = [facts.get("pixelCalibration", {}).get(side, {}) for side in ("pixelWidth", "pixelHeight")]
        known = all(side.get("unit") == "µm" and 0.001 <= side["value"] <= 1000 for side in sides)
        return cls(
            builder,
            file,
            (facts["width"], facts["height"]) if facts else None,
            PixelSize(x_um=sides[0]["value"], y_um=sides[1]["value"], source="slide") if known else None,
            facts.get("sizeZ", 1) * facts.get("sizeT", 1),
            tuple(part for each in described.get("args", ()) for part in each.split("=")),
        )

    @property
    def is_recoloured(self) -> bool:
        return any(each.startswith(("--icc-profile", "--order", "--dims")) for each in self.arguments)

    @property
    def _may_be_another_series(self) -> bool:
        values = dict(zip(self.arguments, self.arguments[1:], strict=False))
        return "--name" in values or values.get("--series", values.get("-s", "0")) != "0"

    def checked_file(self, name: str) -> tuple[Path, tuple[int, int]]:
        """The slide's file and its `offset_px`, if each of its cells lies where QuPath shows it."""
        from mitocount.figures.scan import SlideInfo
        from mitocount.slides.opening import UnsupportedSlideError, open_slide

        _check_one_plane(name, self.planes)
        if self.file is None:
            raise OtherPixelsError(name, "QuPath rotates, crops or downloads it")
        path = self.file.parent if names_a_zarr(self.file) else self.file
        if not is_slide(path):
            raise UnreachableError(
                name, f"its slide is not at {path}", "Connect its drive, or update the path in QuPath"
            )
        try:
            with open_slide(path, _ANY_MPP, mpp_rule="override") as slide:
                is_same = self.size_px in (None, slide.size_px)
                if is_same and self._may_be_another_series:
                    with self.through_qupath(name, _ANY_MPP, "override") as shown:
                        is_same = bool(SlideInfo.of(slide).has_pixels_of(SlideInfo.of(shown)))
        except MitocountError as error:
            # QuPath fills a damaged file's gaps in silence, so it stands in only for what we never read.
            if path.suffix.lower() in ENDINGS and not isinstance(error, UnsupportedSlideError):
                raise
            raise OtherPixelsError(name, error.cause) from error
        if not is_same:
            raise OtherPixelsError(name, f"QuPath shows another part or series of {path.name}")
        return path, slide.offset_px

    @contextmanager
    def through_qupath(self, name: str, mpp: float | PixelSize | None, rule: MppRule) -> Iterator["Slide"]:
        from mitocount.slides.slide import Slide
        from mitocount.slides.stain import not_brightfield

        with self._server(name) as server:
            _check_one_plane(name, server.nZSlices() * server.nTimepoints())
            if server.nChannels() != 3 or server.getPixelType().getBitsPerPixel() != 8:
                raise not_brightfield(name)
            sizes = server.getPixelCalibration()
            stated = sizes.getPixelWidthMicrons(), sizes.getPixelHeightMicrons()
            pixel_size = slide_pixel_size(name, stated if sizes.hasPixelSizeMicrons() else None, mpp, rule)
            levels = [_Level(name, server, float(each)) for each in server.getPreferredDownsamples()]
            yield Slide(name, (int(server.getWidth()), int(server.getHeight())), pixel_size, levels)

    @contextmanager
    def _server(self, name: str) -> Iterator[Any]:
        fault = "QuPath cannot open its slide", "Check that it opens in QuPath"
        with java_faults(name, *fault, kind=UnreachableError):
            server = self.builder.build()
        if server is None:
            raise UnreachableError(name, *fault)
        try:
            yield server
        finally:
            server.close()


def names_a_zarr(file: Path) -> bool:
    """Bio-Formats names an OME-Zarr folder by a file in it."""
    return file.name in (".zattrs", ".zgroup", "zarr.json")


def _check_one_plane(name: str, planes: int) -> None:
    if planes > 1:
        raise MitocountError(
            name,
            f"it has {planes} focal planes or time points, and a count is of one",
            "Export the sharpest plane from QuPath as OME-TIFF, and add that",
        )


@dataclass(frozen=True)
class _Level:
    name: str
    server: Any
    downsample: float

    def read(self, x: int, y: int, width: int, height: int) -> "Pixels":
        from mitocount.slides.levels import on_white

        box = (round(each * self.downsample) for each in (x, y, width, height))
        with java_faults(self.name, "QuPath cannot read a part of it", "Copy or scan the slide again"):
            image = self.server.readRegion(self.downsample, *box)
            w, h = int(image.getWidth()), int(image.getHeight())
            rgba = np.full((h, w, 4), 255, np.uint8)
            if self.server.isRGB():
                packed = np.asarray(image.getRGB(0, 0, w, h, None, 0, w), "<i4")
                rgba[:] = packed.view(np.uint8).reshape(h, w, 4)[..., [2, 1, 0, 3]]
            else:
                rgba[..., :3] = np.reshape(
                    image.getRaster().getPixels(0, 0, w, h, _ints(w * h * 3)), (h, w, 3)
                )
        # QuPath rounds the size of a reduced region in its own way.
        padded = np.pad(
            rgba[:height, :width], ((0, max(0, height - h)), (0, max(0, width - w)), (0, 0)), "edge"
        )
        return on_white(np.ascontiguousarray(padded))


def _ints(length: int) -> Any:
    import jpype

    return jpype.JArray(jpype.JInt)(length)
