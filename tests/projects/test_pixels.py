"""An image is counted from the pixels that QuPath shows, at the size that QuPath shows, or not at all."""

import json

import numpy as np
import pytest
import tifffile

from batch_support import dot_slide
from mitocount.slides.opening import open_slide
from mitocount_bridge.projects import create_project, open_project, read_results

pytestmark = [pytest.mark.qupath, pytest.mark.usefixtures("qupath")]

OME = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}


def pixels_of(tmp_path, dots):
    with open_slide(dot_slide(tmp_path / "scratch.tif", dots)) as slide:
        return slide.read((0, 0), (256, 256), 0.5)


def builders(project):
    return [each["serverBuilder"] for each in json.loads(project.file.read_bytes())["images"]]


def with_builders(project, changed):
    document = json.loads(project.file.read_bytes())
    for image, builder in zip(document["images"], changed, strict=True):
        image["serverBuilder"] = builder
    project.file.write_text(json.dumps(document))
    return open_project(project.file)


def test_openslide_reads_a_large_tiff_and_bio_formats_an_ome_tiff(tmp_path, count):
    pixels, folder = pixels_of(tmp_path, 4), tmp_path / "slides"
    folder.mkdir()
    size = {"resolution": (2e4, 2e4), "resolutionunit": "CENTIMETER", "metadata": None}
    tifffile.imwrite(folder / "a.tif", pixels, tile=(128, 128), bigtiff=True, **size)
    tifffile.imwrite(folder / "b.ome.tif", pixels, tile=(128, 128), metadata=OME)
    project = create_project(tmp_path / "p", [folder])
    readers = [each["providerClassName"].split(".")[-1] for each in builders(project)]
    assert readers == ["OpenslideServerBuilder", "BioFormatsServerBuilder"]
    assert [each.result.count for each in count(project)] == [4, 4]


def test_each_series_is_counted_from_its_own_pixels(tmp_path, count, batch):
    with tifffile.TiffWriter(tmp_path / "two.ome.tif") as file:
        for dots in (3, 9):
            file.write(pixels_of(tmp_path, dots), tile=(128, 128), metadata=OME)
    project = create_project(tmp_path / "p", [tmp_path / "two.ome.tif"])
    assert [each.result.count for each in count(project)] == [3, 9]
    assert [each.result.count for each in read_results(project)] == [3, 9]
    assert ["project count" in str(each) for each in batch(project).failures.values()] == [True, True]


def test_several_planes_are_refused(tmp_path, count):
    stack = np.stack([pixels_of(tmp_path, dots) for dots in (0, 9)])
    tifffile.imwrite(tmp_path / "z.ome.tif", stack, tile=(128, 128), metadata={"axes": "ZYXS", **OME})
    [outcome] = count(create_project(tmp_path / "p", [tmp_path / "z.ome.tif"]))
    assert "2 focal planes" in str(outcome.error)


def test_a_turned_image_is_counted_as_qupath_shows_it(tmp_path, count, batch):
    project = create_project(tmp_path / "p", [dot_slide(tmp_path / "a.tif", 2)])
    turned = {"builderType": "rotated", "builder": builders(project)[0], "rotation": "ROTATE_180"}
    project = with_builders(project, [turned])
    places = sorted((each.x_px, each.y_px) for each in count(project)[0].result.figures)
    assert np.allclose(places, [(164, 196), (196, 196)], atol=1)
    assert "QuPath rotates" in str(batch(project).failures["a.tif"])


def test_an_image_whose_colours_qupath_changes_is_not_read_from_its_file(tmp_path, batch):
    from PIL import ImageCms

    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    size = {"resolution": (2e4, 2e4), "resolutionunit": "CENTIMETER", "metadata": None}
    tifffile.imwrite(
        tmp_path / "a.tif", pixels := pixels_of(tmp_path, 2), tile=(128, 128), iccprofile=profile, **size
    )
    project = create_project(tmp_path / "p", [tmp_path / "a.tif"])
    project = with_builders(project, [builders(project)[0] | {"args": ["--icc-profile"]}])
    with project.images[0].open(None, "fill") as (source, path):
        assert path is None
        assert np.abs(source.read((0, 0), (256, 256), 0.5) - pixels.astype(int)).max() <= 2
    assert "ICC" in str(batch(project).failures["a.tif"])


def test_one_pixel_size_for_many_images_only_fills_gaps(tmp_path, count):
    slides = [dot_slide(tmp_path / "a.tif", 2), dot_slide(tmp_path / "b.tif", 2, mpp=352.8)]
    assert [e.pixel_size.x_um for e in create_project(tmp_path / "q", slides, mpp=0.45).images] == [0.5, 0.45]
    project = create_project(tmp_path / "p", slides)

    def sizes(**options):
        return [
            each.result.pixel_size.x_um if each.result else str(each.error)
            for each in count(project, **options)
        ]

    assert sizes(mpp=0.45) == sizes() == [0.5, 0.45]
    assert "--override-mpp" in sizes(images=["a"], mpp=0.4)[0]
    assert sizes(images=["a"], mpp=0.4, override_mpp=True) == [0.4]
    assert sizes(mpp=0.45) == [0.4, 0.45]


def test_a_count_follows_the_pixel_size_that_is_set_in_qupath(tmp_path, count):
    project = create_project(tmp_path / "p", [dot_slide(tmp_path / "a.tif", 2)])
    count(project)
    [builder] = builders(project)
    for size in (0.45, 0.5):
        for side in ("pixelWidth", "pixelHeight"):
            builder["metadata"]["pixelCalibration"][side]["value"] = size
        project = with_builders(project, [builder])
        assert "pixel size in QuPath changed" in str(read_results(project)[0].error)
        assert count(project)[0].result.pixel_size.x_um == size
