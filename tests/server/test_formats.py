"""Slides of several files, the forms of a tile, and pixel sizes."""

import io
import json
import struct
import zipfile
import zlib

import numpy as np
import pytest
import shapely

import mitocount
from mitocount import MitocountError
from mitocount.base.files import write_files
from mitocount.base.frames import PixelSize
from mitocount.detection.tiles import Lattice
from mitocount.protocol import WantedTile
from mitocount.slides.opening import open_slide
from mitocount_bridge.sending import tile_bytes
from mitocount_server.sent_tiles import SentTiles
from mitocount_server.tile_formats import check_header, decode
from mitocount_server.tile_orders import _on_lattice


def packed(pixels):
    """As docs/server.md describes it."""
    red, green, blue = pixels.transpose(2, 0, 1)
    planes, zero = np.stack([green, red - green, blue - green]), np.uint8(0)
    steps = np.diff(np.diff(planes, axis=1, prepend=zero), axis=2, prepend=zero)
    return struct.pack(">4sii", b"MTP1", *pixels.shape[1::-1]) + zlib.compress(steps.tobytes())


def test_every_form_of_tile_gives_the_same_pixels_and_a_broken_one_is_named(slide):
    tile = WantedTile(name="1-1", x_um=100, y_um=120, mpp=0.5, width=90, height=70)
    with open_slide(slide) as source:
        pixels = source.read((100, 120), (90, 70), 0.5)
        forms = [tile_bytes(source, tile, compressed=each) for each in (False, True)]
    for content in (*forms, packed(pixels)):
        check_header(content, (90, 70))
        assert (decode("1-1", content, (90, 70)) == pixels).all()
        with pytest.raises(MitocountError, match="damaged"):
            decode("1-1", content[: len(content) // 2], (90, 70))
        with pytest.raises(MitocountError, match="70 × 90"):
            check_header(content, (70, 90))
            decode("1-1", content, (70, 90))


def test_tiles_that_come_without_their_margins_read_as_the_slide_does(slide, tmp_path):
    lattice = Lattice(0.5, 96, 16)
    tiles = lattice.touching(shapely.Point(300, 300).buffer(150), shapely.MultiPolygon())
    with open_slide(slide) as source:
        wanted = _on_lattice(tiles, lattice)
        for each in wanted:
            (tmp_path / each.name).write_bytes(tile_bytes(source, each, compressed=False))
        sent = SentTiles("slide", source.size_px, source.pixel_size, tmp_path, lattice)
        for tile in tiles:
            box = lattice.corner_um(tile), lattice.size, lattice.mpp
            assert (sent.read(*box) == source.read(*box)).all()
    assert {each.width for each in wanted} == {96, 128}


@pytest.mark.parametrize(
    ("name", "compression", "cause"),
    [
        ("../a.tif", 0, "leads out"),
        ("a.tif", zipfile.ZIP_DEFLATED, "compressed"),
        ("b.tif", 0, "holds nothing"),
    ],
)
def test_a_bad_zip_is_refused(server, name, compression, cause):
    with zipfile.ZipFile(content := io.BytesIO(), "w", compression) as archive:
        archive.writestr(name, bytes(10_000))
    request = {"source": "upload", "upload_bytes": content.tell(), "upload_member": "a.tif"}
    job = server.http.post("jobs", json=request).json()["id"]
    assert cause in server.http.put(f"jobs/{job}/slide", content=content.getvalue()).json()["error"]["cause"]


@pytest.mark.parametrize("send", ["path", "upload"])
def test_a_slide_that_is_a_folder_is_counted(server, root, drawn, send):
    store, (height, width, _) = root / f"{send}.ome.zarr", drawn.pixels.shape
    axes = [
        {"name": "c", "type": "channel"},
        *({"name": n, "type": "space", "unit": "micrometer"} for n in "yx"),
    ]
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [1, 0.5, 0.5]}]}
    array = {"zarr_format": 2, "dtype": "|u1", "compressor": None, "filters": None, "order": "C"}
    array |= {"shape": [3, height, width], "chunks": [3, height, width], "fill_value": 0}
    write_files(
        {
            store / ".zgroup": json.dumps({"zarr_format": 2}),
            store / ".zattrs": json.dumps(
                {"multiscales": [{"version": "0.4", "axes": axes, "datasets": [level]}]}
            ),
            store / "0/.zarray": json.dumps(array),
            store / "0/0.0.0": drawn.pixels.transpose(2, 0, 1).tobytes(),
        }
    )
    result = server.client.count(store, send=send)
    assert result.count > 0
    assert result == mitocount.count(store)


def test_a_sound_file_that_we_do_not_read_is_told_from_a_damaged_one(server, root):
    for name, code in (("olympus.vsi", "not_read"), ("damaged.svs", "invalid")):
        (root / name).write_bytes(b"II*\0" + bytes(100))
        assert server.finished(server.submit(root / name)).error.code == code


def test_a_pixel_size_that_contradicts_the_slide_needs_overriding_by_name(server, slide):
    size = PixelSize.given(0.4).model_dump()
    assert "states a pixel size" in server.finished(server.submit(slide, pixel_size=size)).error.cause
    used = {}
    for rule in ("fill", "override", "override"):  # the second time from the cache
        job = server.finished(server.submit(slide, pixel_size=size, mpp_rule=rule))
        used[rule] = server.client.result(job.id).pixel_size
    assert (used["fill"].x_um, used["override"].x_um, used["override"].stated_um) == (0.5, 0.4, (0.5, 0.5))
    assert "in place of the 0.5 µm that the file states" in server.client.report(job.id)
    again = server.http.post("jobs", json={"source": "path", "path": str(slide), "pixel_size": size})
    assert "states a pixel size" in again.json()["error"]["cause"]
