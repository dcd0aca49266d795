"""The same pixels in every format. Each writer takes a path, RGB pixels and their size in µm."""

import re
import struct
from functools import partial
from itertools import product

import cv2
import imagecodecs
import numpy as np
import pydicom
import pytest
import simplejpeg
import tifffile
import zarr
from PIL import Image

from mitocount.slides.pyramid import write_image

TILE = 256


def reduced(pixels, by):
    return cv2.resize(pixels, (pixels.shape[1] // by, len(pixels) // by), interpolation=cv2.INTER_AREA)


def tiles_of(pixels):
    whole = np.pad(pixels, [(0, -len(pixels) % TILE), (0, -pixels.shape[1] % TILE), (0, 0)], "edge")
    places = product(range(0, len(pixels), TILE), range(0, pixels.shape[1], TILE))
    return {(x // TILE, y // TILE): whole[y : y + TILE, x : x + TILE].copy() for y, x in places}


def jpeg(tile):
    return simplejpeg.encode_jpeg(tile, 88, colorsubsampling="420")


def jpeg_2000(tile, **options):
    return imagecodecs.jpeg2k_encode(tile, 40, codecformat="j2k", reversible=False, **options)


def ycbcr(tile):
    return cv2.cvtColor(tile, cv2.COLOR_RGB2YCrCb)[..., [0, 2, 1]].copy()


def tiff(path, pixels, mpp, encode=None, levels=(1, 4), left_out=(), marked=True, **options):
    """A page for each level. `left_out` holds the level, column and row of tiles that the file lacks."""
    with tifffile.TiffWriter(path) as file:
        for by in levels:
            level = reduced(pixels, by)
            tiles = tiles_of(level).items()
            file.write(
                (b"" if (by, *place) in left_out else encode(each) for place, each in tiles)
                if encode
                else level,
                **{"shape": level.shape, "dtype": "uint8", "tile": (TILE, TILE), "metadata": None},
                **{"resolution": (1e4 / mpp / by,) * 2, "resolutionunit": "centimeter"},
                **{"subfiletype": int(marked and by > 1), "photometric": "rgb", **options},
            )


jpeg_tiff = partial(tiff, encode=jpeg, compression="jpeg", photometric="ycbcr", subsampling=(2, 2))


def svs(path, pixels, mpp, write=jpeg_tiff, **options):
    write(path, pixels, mpp, description=f"Aperio Image Library|MPP = {mpp}", **options)


def mistagged(path, pixels, mpp):
    jpeg_tiff(path, pixels, mpp)
    with tifffile.TiffFile(path, mode="r+b") as file:
        for page in file.pages:
            page.aspage().tags["PhotometricInterpretation"].overwrite(2)


def ome_tiff(path, pixels, mpp, axes="YXS", byteorder="<", names=None, **options):
    metadata = {"axes": axes, **({"Channel": {"Name": names}} if names else {})}
    for axis in "XY":
        metadata |= {f"PhysicalSize{axis}": mpp * 1000, f"PhysicalSize{axis}Unit": "nm"}
    options |= {"tile": (TILE, TILE), "photometric": "minisblack" if axes == "CYX" else "rgb"}
    order = ["RGB".index(name[0]) for name in names or "RGB"]
    full, small = (
        each if axes == "YXS" else np.moveaxis(each, 2, 0)[order] for each in (pixels, reduced(pixels, 4))
    )
    with tifffile.TiffWriter(path, ome=True, byteorder=byteorder) as file:
        file.write(full, subifds=1, metadata=metadata, **options)
        file.write(small, subfiletype=1, **options)
        file.write(pixels[:200, :200], metadata={"Name": "label image"})


def imagej(path, pixels, mpp):
    tifffile.imwrite(path, pixels, imagej=True, resolution=(1 / mpp,) * 2, metadata={"unit": "\\u00B5m"})


def png(path, pixels, mpp):
    Image.fromarray(pixels).save(path, dpi=(25_400 / mpp,) * 2, compress_level=1)


def dicom(
    folder,
    pixels,
    mpp,
    encode=jpeg,
    syntax=pydicom.uid.JPEGBaseline8Bit,
    sparse=False,
    ending=".dcm",
    left_out=(),
    levels=(1, 4),
):
    def dataset(**elements):
        made = pydicom.Dataset()
        made.update(elements)
        return made

    folder.mkdir(exist_ok=True)
    series = pydicom.uid.generate_uid()
    for by in levels:
        level = reduced(pixels, by)
        tiles = {place: each for place, each in tiles_of(level).items() if (by, *place) not in left_out}
        tiles = dict(reversed(tiles.items())) if sparse else tiles
        measures = dataset(PixelSpacing=[round(mpp * by / 1000, 9)] * 2)
        image = dataset(
            SOPClassUID=pydicom.uid.VLWholeSlideMicroscopyImageStorage,
            SOPInstanceUID=pydicom.uid.generate_uid(),
            SeriesInstanceUID=series,
            ImageType=["ORIGINAL", "PRIMARY", "VOLUME", "NONE"],
            DimensionOrganizationType="TILED_SPARSE" if sparse else "TILED_FULL",
            SharedFunctionalGroupsSequence=[dataset(PixelMeasuresSequence=[measures])],
            PhotometricInterpretation="YBR_FULL_422" if encode is jpeg else "YBR_ICT",
            NumberOfFrames=len(tiles),
            PixelData=pydicom.encaps.encapsulate(
                [encode(each) for each in tiles.values()], has_bot=not sparse
            ),
            **{"TotalPixelMatrixColumns": level.shape[1], "TotalPixelMatrixRows": len(level)},
            **{"Rows": TILE, "Columns": TILE, "SamplesPerPixel": 3, "PlanarConfiguration": 0},
            **{"BitsAllocated": 8, "BitsStored": 8, "HighBit": 7, "PixelRepresentation": 0},
        )
        if sparse:
            names = [f"{each}PositionInTotalImagePixelMatrix" for each in ("Column", "Row")]
            image.PerFrameFunctionalGroupsSequence = [
                dataset(
                    PlanePositionSlideSequence=[dataset(**{names[0]: x * TILE + 1, names[1]: y * TILE + 1})]
                )
                for x, y in tiles
            ]
        image.file_meta = pydicom.dataset.FileMetaDataset()
        image.file_meta.TransferSyntaxUID = syntax
        image.save_as(folder / f"{series[-6:]}-{by}{ending}", enforce_file_format=True)


def ndpi(path, pixels, mpp):
    """The width must be a multiple of 512. Offsets have 64 bits, in a file that is otherwise a plain TIFF."""
    content, link = bytearray(b"II*\0" + bytes(8)), 4

    def put(data):
        content.extend(data + bytes(len(data) % 2))
        return len(content) - len(data) - len(data) % 2

    for by in (1, 4):
        level = reduced(pixels, by)
        height, width = level.shape[:2]
        interval = max(each for each in (16, 32, 64, 128, 256) if width % (8 * each) == 0)
        options = [cv2.IMWRITE_JPEG_QUALITY, 88, cv2.IMWRITE_JPEG_RST_INTERVAL, interval]
        options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
        data = cv2.imencode(".jpg", level[..., ::-1], options)[1].tobytes()
        starts = [
            data.index(b"\xff\xda") + 14,
            *(each.end() for each in re.finditer(b"\xff[\xd0-\xd7]", data)),
        ]
        per_cm = put(struct.pack("<II", round(1e7 / mpp / by), 1000))
        tags = [(256, 4, 1, width), (257, 4, 1, height), (258, 3, 3, put(struct.pack("<3H", 8, 8, 8)))]
        tags += [(259, 3, 1, 7), (262, 3, 1, 6), (271, 2, 10, put(b"Hamamatsu\0")), (273, 4, 1, put(data))]
        tags += [(277, 3, 1, 3), (278, 4, 1, height), (279, 4, 1, len(data)), (282, 5, 1, per_cm)]
        tags += [(283, 5, 1, per_cm), (296, 3, 1, 3), (65420, 4, 1, 1)]
        tags += [(65421, 11, 1, *struct.unpack("<I", struct.pack("<f", 40 / by))), (65424, 9, 1, 0)]
        tags += [(65426, 4, len(starts), put(np.array(starts, "<u4").tobytes()))]
        at = put(struct.pack("<H", len(tags)) + b"".join(struct.pack("<HHII", *each) for each in tags))
        content[link : link + 8] = struct.pack("<Q", at)
        link = put(bytes(8 + 4 * len(tags)))
    path.write_bytes(content)


def mrxs(path, pixels, mpp, levels=4):
    """With a margin that was not scanned, which QuPath crops."""
    margin, folder = 2 ** (levels - 1), path.with_suffix("")
    across, down = (-(-side // TILE) + margin for side in pixels.shape[1::-1])
    ini = f"[GENERAL]\nSLIDE_ID={'0' * 32}\nIMAGENUMBER_X={across}\nIMAGENUMBER_Y={down}\n"
    ini += "OBJECTIVE_MAGNIFICATION=40\n[DATAFILE]\nFILE_COUNT=1\nFILE_0=Data0000.dat\n[HIERARCHICAL]\n"
    ini += "HIER_COUNT=1\nNONHIER_COUNT=0\nINDEXFILE=Index.dat\n"
    ini += f"HIER_0_NAME=Slide zoom level\nHIER_0_COUNT={levels}\n"
    ini += "".join(f"HIER_0_VAL_{level}_SECTION=L{level}\n" for level in range(levels))
    data, lists, roots = bytearray(), b"", []
    for level in range(levels):
        ini += f"[L{level}]\nOVERLAP_X=0\nOVERLAP_Y=0\nIMAGE_FORMAT=JPEG\nIMAGE_FILL_COLOR_BGR=16777215\n"
        ini += f"DIGITIZER_WIDTH={TILE}\nDIGITIZER_HEIGHT={TILE}\nIMAGE_CONCAT_FACTOR={min(level, 1)}\n"
        ini += "".join(f"MICROMETER_PER_PIXEL_{axis}={mpp * 2**level}\n" for axis in "XY")
        tiles = tiles_of(reduced(pixels, 2**level))
        roots.append(45 + 4 * levels + len(lists))
        lists += struct.pack("<4i", 0, roots[-1] + 8, len(tiles), 0)
        for (x, y), tile in tiles.items():
            place, coded = ((y << level) + margin) * across + (x << level) + margin, jpeg(tile)
            lists += struct.pack("<4i", place, len(data), len(coded), 0)
            data += coded
    folder.mkdir()
    path.write_bytes(jpeg(reduced(pixels, 8)))
    (folder / "Slidedat.ini").write_text(ini)
    (folder / "Data0000.dat").write_bytes(data)
    (folder / "Index.dat").write_bytes(
        b"01.02" + b"0" * 32 + struct.pack(f"<{levels + 2}i", 45, 0, *roots) + lists
    )


def ome_zarr(path, pixels, mpp, version=3, inner=""):
    group = (
        zarr.open_group(path, mode="a", zarr_format=version).require_group(inner)
        if inner
        else zarr.open_group(path, mode="a", zarr_format=version)
    )
    datasets = []
    for by in (1, 4):
        data = np.moveaxis(reduced(pixels, by), 2, 0)[None, :, None]
        group.create_array(str(by), data=data, chunks=(1, 1, 1, 512, 512))
        scale = {"type": "scale", "scale": [1, 1, 1, mpp * by, mpp * by]}
        datasets.append({"path": str(by), "coordinateTransformations": [scale]})
    axes = [{"name": name} for name in "tc"] + [{"name": name, "unit": "micrometer"} for name in "zyx"]
    metadata = {"multiscales": [{"axes": axes, "datasets": datasets}]}
    group.attrs.update({"ome": metadata} if version == 3 else metadata)


def czi(path, pixels, mpp):
    with pytest.importorskip("pylibCZIrw.czi").create_czi(str(path)) as file:
        file.write(pixels[..., ::-1].copy(), location=(-500, 300), scene=0)
        file.write_metadata(scale_x=mpp * 1e-6, scale_y=mpp * 1e-6)


WRITERS = {
    "pyramid.tif": write_image,
    "unmarked-levels.tif": partial(tiff, marked=False),
    "ycbcr-tagged-rgb.tif": mistagged,
    "webp.tif": partial(
        tiff, compression="webp", compressionargs={"level": 90, "lossless": False, "method": 0}
    ),
    "imagej.tif": imagej,
    "big-endian.ome.tif": partial(ome_tiff, byteorder=">", compression="jpeg"),
    "planar.ome.tif": partial(ome_tiff, axes="SYX", planarconfig="separate", compression="zstd"),
    "grey-planes.ome.tif": partial(ome_tiff, axes="CYX", names=["Blue", "Green", "Red"], compression="jpeg"),
    "jpeg.svs": svs,
    "jpeg-2000.svs": partial(svs, write=tiff, encode=jpeg_2000, compression="aperio_jp2000_rgb"),
    "a.ndpi": ndpi,
    "a.mrxs": mrxs,
    "dicom": dicom,
    "dicom-sparse-ycbcr": partial(
        dicom,
        encode=lambda tile: jpeg_2000(ycbcr(tile), mct=False),
        syntax=pydicom.uid.JPEG2000,
        sparse=True,
        ending="",
    ),
    "a.ome.zarr": ome_zarr,
    "nested.ome.zarr": partial(ome_zarr, version=2, inner="0"),
    "a.czi": czi,
    "a.png": png,
}
