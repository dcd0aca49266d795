"""OME-Zarr folders, versions 0.4 and 0.5, with or without the layer that bioformats2raw adds."""

import math
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from mitocount.slides.files import is_zarr
from mitocount.slides.formats import TO_OME_TIFF, NotReadError, not_colour, several
from mitocount.slides.formats.ome import image_names, is_extra, rgb_order, um_per
from mitocount.slides.levels import Contents, Grid, downsample_of, tiled_levels

_CODECS = {"blosc", "bz2", "delta", "gzip", "lz4", "lzma", "shuffle", "zlib", "zstd"}


def read(path: Path, stack: ExitStack) -> Contents | None:
    if not is_zarr(path):
        return None
    group, metadata = _image(path)
    pyramid = metadata["multiscales"][0]
    arrays = [group[each["path"]] for each in pyramid["datasets"]]
    described = [each if isinstance(each, dict) else {"name": each} for each in pyramid.get("axes", "tczyx")]
    axes = [each["name"].lower() for each in described]
    sides = dict(zip(axes, arrays[0].shape, strict=True))
    if sides.get("c") != 3 or arrays[0].dtype != np.uint8:
        raise not_colour()
    if (planes := math.prod(size for axis, size in sides.items() if axis not in "cyx")) > 1:
        raise several(planes, "focal planes or time points")
    channels = metadata.get("omero", {}).get("channels", [])
    order = rgb_order([int(each.get("color", "0")[:6], 16) for each in channels]) or [0, 1, 2]
    size_px = sides["x"], sides["y"]

    scale = np.ones(len(axes))
    for holder in (pyramid, pyramid["datasets"][0]):
        for each in holder.get("coordinateTransformations", []):
            scale *= each.get("scale", 1)
    x, y = (float(scale[at]) * (um_per(described[at].get("unit", "")) or 0) for at in map(axes.index, "xy"))
    levels = tiled_levels([_grid(each, axes, order, size_px) for each in arrays])
    return Contents(size_px, levels, (x, y) if x and y else None)


def _image(path: Path) -> tuple[Any, dict[str, Any]]:
    import zarr

    def metadata(group: Any) -> dict[str, Any]:
        return dict(group.attrs.get("ome", group.attrs))

    root = zarr.open(path, mode="r")
    groups = [root]
    if isinstance(root, zarr.Group) and "multiscales" not in metadata(root):
        xml = path / "OME" / "METADATA.ome.xml"
        names = image_names(xml.read_text("utf-8")) if xml.is_file() else []
        extras = {str(index) for index, name in enumerate(names) if is_extra(name, names[0])}
        groups = [group for name, group in root.groups() if name not in extras]
    images = [each for each in groups if "multiscales" in metadata(each)]
    if not images:
        raise NotReadError("it is a Zarr folder without an OME image", TO_OME_TIFF)
    if len(images) > 1:
        raise several(len(images), "images")
    return images[0], metadata(images[0])


def _grid(array: Any, axes: list[str], order: list[int], full_px: tuple[int, int]) -> Grid:
    # Version 2 lets a file name any codec, and one of them runs the code that it is given.
    codecs = [*array.filters, *array.compressors] if array.metadata.zarr_format == 2 else []
    if unknown := {each.codec_id for each in codecs} - _CODECS:
        raise NotReadError(
            f"it is an OME-Zarr whose compression ({min(unknown)}) we do not read", TO_OME_TIFF
        )
    size_px = array.shape[axes.index("x")], array.shape[axes.index("y")]
    across, down = (max(256, array.chunks[axes.index(axis)]) for axis in "xy")
    kept = [axis for axis in axes if axis in "cyx"]

    def decode(column: int, row: int, _: int) -> np.ndarray:
        box = {
            "c": slice(3),
            "x": slice(column * across, (column + 1) * across),
            "y": slice(row * down, (row + 1) * down),
        }
        tile = array[tuple(box.get(axis, 0) for axis in axes)].transpose([kept.index(axis) for axis in "yxc"])
        # A chunk that was never written reads as black.
        return (
            np.ascontiguousarray(tile[..., order]) if tile.any() else np.zeros((*tile.shape[:2], 4), np.uint8)
        )

    stored = np.broadcast_to(True, (-(-size_px[1] // down), -(-size_px[0] // across)))
    return Grid(size_px, (across, down), downsample_of(size_px, full_px), stored, decode)
