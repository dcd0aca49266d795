"""A slide as QuPath's images, with the reader and the pixel size that suit a count."""

from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from mitocount.base.errors import MitocountError
from mitocount.base.frames import MppRule, PixelSize, is_plausible, slide_pixel_size
from mitocount.slides.files import ENDINGS
from mitocount_bridge.projects.cohort import named_by
from mitocount_bridge.projects.java import java, java_faults

_UNOPENED = "QuPath cannot open it", "Check that it was copied completely, or try 'mitocount batch' on it"


def add_images(project: Any, slide: Path, mpp: PixelSize | None, rule: MppRule) -> list[Any]:
    """An entry for each image in the file. Left to itself, QuPath gives every large TIFF to Bio-Formats."""
    if _suits_openslide(slide):
        with suppress(_UnopenedError):
            return _add(project, slide, mpp, rule, "--classname", "OpenslideServerBuilder")
    return _add(project, slide, mpp, rule)


class _UnopenedError(MitocountError):
    pass


def _suits_openslide(slide: Path) -> bool:
    """It takes an OME-TIFF for a plain one, and sees neither its pyramid nor its pixel size."""
    import openslide
    import tifffile

    if (vendor := openslide.OpenSlide.detect_format(slide)) != "generic-tiff":
        return vendor is not None
    with suppress(ValueError, OSError), tifffile.TiffFile(slide) as tiff:
        return not (tiff.is_ome or tiff.is_imagej or tiff.is_qpi) and len(tiff.series) == 1
    return False


def _add(project: Any, slide: Path, mpp: PixelSize | None, rule: MppRule, *arguments: str) -> list[Any]:
    choose = java("qupath.lib.images.servers.ImageServerProvider").getPreferredUriImageSupport
    stained, entries = java("qupath.lib.images.ImageData$ImageType").BRIGHTFIELD_H_E, []
    with java_faults(slide, *_UNOPENED, kind=_UnopenedError):
        support = choose(java("java.awt.image.BufferedImage"), slide.as_uri(), *arguments)
        for builder in support.getBuilders() if support else ():
            with closing(builder.build()) as server:
                name = str(java("qupath.lib.images.servers.ServerTools").getDisplayableImageName(server))
                name = name.replace(slide.name, named_by(slide).name, 1)
                thumbnail = java("qupath.lib.gui.commands.ProjectImportImagesCommand").getThumbnailRGB(
                    server, None
                )
                data = java("qupath.lib.images.ImageData")(server, stained)
                _calibrate(data, slide, mpp, rule)
                entries.append(entry := project.addImage(data.getServerBuilder()))
                entry.setImageName(name)
                entry.setThumbnail(thumbnail)
                entry.saveImageData(data)
    if not entries:
        raise _UnopenedError(slide, *_UNOPENED)
    return entries


def _calibrate(data: Any, slide: Path, mpp: PixelSize | None, rule: MppRule) -> None:
    sizes = data.getServerMetadata().getPixelCalibration()
    shown = (
        (sizes.getPixelWidthMicrons(), sizes.getPixelHeightMicrons()) if sizes.hasPixelSizeMicrons() else None
    )
    if is_plausible(shown):
        size = slide_pixel_size(slide.name, shown, mpp, rule) if mpp and rule != "fill" else None
    else:
        size = _from_file(slide, mpp, rule)
    if size:
        builder = java("qupath.lib.images.servers.ImageServerMetadata$Builder")(data.getServerMetadata())
        sides = map(java("java.lang.Double"), (size.x_um, size.y_um))
        data.updateServerMetadata(builder.pixelSizeMicrons(*sides).build())


def _from_file(slide: Path, mpp: PixelSize | None, rule: MppRule) -> PixelSize | None:
    """We read some pixel sizes that QuPath misses, and --mpp must not take their place."""
    from mitocount.slides.opening import UnsupportedSlideError, open_slide

    try:
        with open_slide(slide, mpp, mpp_rule=rule) as opened:
            return opened.pixel_size
    except MitocountError as error:
        if isinstance(error, UnsupportedSlideError) or slide.suffix.lower() not in ENDINGS:
            return mpp
        if mpp and rule != "fill":
            raise
        return None  # its count will say what is wrong
