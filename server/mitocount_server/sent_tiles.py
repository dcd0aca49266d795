"""A slide that the server knows only from the tiles that a client sent."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import shapely
from PIL import Image

from mitocount.annotations.regions import check_on_slide, tumor_tissue
from mitocount.base.errors import MitocountError
from mitocount.base.files import write_files
from mitocount.base.frames import PixelSize
from mitocount.detection.scanning import start_scan, tiles_left
from mitocount.detection.tiles import Lattice, Tile
from mitocount.models.folder import named_model
from mitocount.protocol import OVERVIEW, JobRequest, WantedTile
from mitocount.slides.tissue import OVERVIEW_MPP, overview_size
from mitocount_server.faults import RefusedError

_FORMATS = ("BMP", "PNG", "JPEG")


def pixels_gone() -> RefusedError:
    return RefusedError(
        410,
        "no_pixels",
        "the job",
        "the server does not hold these pixels",
        "Submit its result as `earlier` of a new job",
    )


@dataclass(frozen=True)
class SentTiles:
    name: str
    size_px: tuple[int, int]
    pixel_size: PixelSize
    folder: Path
    lattice: Lattice

    @cached_property
    def overview(self) -> np.ndarray:
        return self._load(OVERVIEW)

    def read(self, corner_um: Sequence[float] | np.ndarray, size: Sequence[int], mpp: float) -> np.ndarray:
        lattice, low = self.lattice, np.asarray(corner_um)
        high = low + np.multiply(size, mpp)
        middle = _tile((low + high) / 2 // lattice.step_um)
        pixels = self._load(_name(middle))
        if (mpp, tuple(size)) == (lattice.mpp, lattice.size) and (low == lattice.corner_um(middle)).all():
            return pixels
        canvas, step = np.full((size[1], size[0], 3), 255, np.uint8), mpp / lattice.mpp
        (left, top), (right, bottom) = _tile(low // lattice.step_um), _tile(high // lattice.step_um)
        for tile in product(range(left, right + 1), range(top, bottom + 1)):
            if (self.folder / _name(tile)).exists():
                start = (low - lattice.corner_um(tile)) / lattice.mpp + step / 2 - 0.5
                to_source = np.column_stack([np.eye(2) * step, start])
                flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
                source = pixels if tile == middle else self._load(_name(tile))
                cv2.warpAffine(source, to_source, tuple(size), canvas, flags, cv2.BORDER_TRANSPARENT)
        return canvas

    def wanted(self, request: JobRequest) -> list[WantedTile]:
        """First the overview, which shows the tissue. Then the tiles that counting or the report lacks."""
        outline, earlier, stored = request.outline, request.earlier, request.stored
        if outline:
            check_on_slide(self.name, outline, self.size_px)
        if not (self.folder / OVERVIEW).exists():
            return [self._spec(OVERVIEW)]
        scan = stored or start_scan(self, named_model(request.model), earlier)
        tumor_px = tumor_tissue(self.name, scan.tissue_px, stored.region.outline if stored else outline)
        tiles = [] if stored else tiles_left(scan, tumor_px, self.lattice)
        if earlier and not tiles:
            hotspot_px = shapely.make_valid(earlier.hotspot.polygon_px).buffer(1)
            if shown_px := tumor_px.intersection(hotspot_px):
                tiles = self.lattice.touching(self.pixel_size.to_um(shown_px), shapely.MultiPolygon())
        return [self._spec(name) for name in map(_name, tiles) if not (self.folder / name).exists()]

    def receive(self, name: str, content: bytes) -> None:
        spec = self._spec(name)
        try:
            size = Image.open(io.BytesIO(content), formats=_FORMATS).size  # from the header alone
        except (OSError, ValueError, Image.DecompressionBombError) as error:
            raise MitocountError(
                "the tile", "it is not a PNG, BMP or JPEG image", "Send one of those"
            ) from error
        if size != (spec.width, spec.height):
            raise MitocountError(
                "the tile", f"it is {size[0]} × {size[1]} px", f"Send {spec.width} × {spec.height} px"
            )
        write_files({self.folder / name: content})

    def _spec(self, name: str) -> WantedTile:
        if name == OVERVIEW:
            width, height = overview_size(self.name, self.size_px, self.pixel_size)
            return WantedTile(name=name, x_um=0, y_um=0, mpp=OVERVIEW_MPP, width=width, height=height)
        place = re.fullmatch(r"([0-9]{1,6})-([0-9]{1,6})", name)
        tile = _tile(np.array(place.groups(), int)) if place else None
        if (
            tile is None
            or (np.multiply(tile, self.lattice.step_um) > self.pixel_size.um * self.size_px).any()
        ):
            raise MitocountError("the tile", "the slide has none of this name", "Use a name from `wanted`")
        (x, y), (width, height) = self.lattice.corner_um(tile).tolist(), self.lattice.size
        return WantedTile(name=name, x_um=x, y_um=y, mpp=self.lattice.mpp, width=width, height=height)

    def _load(self, name: str) -> np.ndarray:
        try:
            with Image.open(self.folder / name, formats=_FORMATS) as image:
                return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
        except FileNotFoundError as error:
            raise pixels_gone() from error
        except (OSError, ValueError, SyntaxError) as error:
            raise MitocountError(f"tile {name}", "it is truncated or damaged", "Send it again") from error


def _tile(place: np.ndarray) -> Tile:
    return int(place[0]), int(place[1])


def _name(tile: Tile) -> str:
    return f"{tile[0]}-{tile[1]}"
